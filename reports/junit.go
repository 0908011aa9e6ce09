package reports

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// JUnit writes one test case for each trial, and for each property of a card. What
// went against expectation is a failure; what could not be judged, and a run cut
// short, is an error.
func JUnit(w io.Writer, r *result.Results) error {
	suite := junitSuite{Name: "lockbench"}
	titles := label.RunTitles(r)
	for i := range r.Trials {
		t := &r.Trials[i]
		c := junitCase{
			Name: fmt.Sprintf("%s #%d", titles[t.Params], t.Repetition), Class: "lockbench.load",
			Seconds: fmt.Sprintf("%.3f", t.Seconds), Output: junitOutput(t),
		}
		if t.Params.Scripted() {
			c.Class = "lockbench.scenario"
		}
		if t.Params.OnCard() && t.Schedules != nil {
			suite.add(junitProperties(t, c)...)
			continue
		}
		switch t.Outcome() {
		case result.Unexpected:
			c.Failure = &junitMessage{t.Surprise()}
		case result.Undecided:
			c.Error = &junitMessage{t.Surprise()}
		case result.AsExpected:
		}
		suite.add(c)
	}
	for _, skip := range r.Skipped {
		suite.add(junitCase{
			Name: titles[skip.Params], Class: "lockbench.skipped", Skipped: &junitMessage{wording.Printable(skip.Reason)},
		})
	}
	for _, search := range summary.FailedSearches(r, result.Unexpected) {
		suite.add(junitCase{
			Name: "capacity of " + search.Title, Class: "lockbench.run", Failure: &junitMessage{search.Sentence()},
		})
	}
	for _, search := range summary.FailedSearches(r, result.Undecided) {
		suite.add(junitCase{
			Name: "capacity of " + search.Title, Class: "lockbench.run", Error: &junitMessage{search.Sentence()},
		})
	}
	if summary.CutShort(r) != "" || len(r.Trials) == 0 {
		suite.add(junitCase{
			Name: "every planned trial ran", Class: "lockbench.run", Error: &junitMessage{cmp.Or(summary.CutShort(r), "No trial ran.")},
		})
	}
	return suite.write(w)
}

// add appends cases, and counts those that did not pass.
func (s *junitSuite) add(cases ...junitCase) {
	for _, c := range cases {
		switch {
		case c.Failure != nil:
			s.Failures++
		case c.Error != nil:
			s.Errors++
		case c.Skipped != nil:
			s.Skipped++
		}
	}
	s.Cases = append(s.Cases, cases...)
}

func (s junitSuite) write(w io.Writer) error {
	s.Tests = len(s.Cases)
	body, err := xml.MarshalIndent(junitSuites{Suite: s}, "", "  ")
	if err != nil {
		return fmt.Errorf("encode JUnit: %w", err)
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, body)
	return err
}

func junitOutput(t *result.Trial) string {
	safety := summary.SafetyOf(t)
	lines := []string{safety.Word() + ": " + safety.Observed()}
	if trouble := summary.Trouble(t); trouble != "" {
		lines = slices.Insert(lines, 0, trouble)
	}
	if len(t.Evidence) > 0 {
		lines = append(lines, summary.Example{Violation: t.Evidence[0], Trial: t}.Sentence())
	}
	for _, check := range t.Checks {
		lines = append(lines, check.String())
	}
	for _, warning := range t.Warnings {
		lines = append(lines, "warning: "+wording.Printable(warning))
	}
	return strings.Join(append(lines, wording.Printable(t.Command)), "\n")
}
