package reports

import (
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/compare"
)

// CompareJUnit writes a test case for each trial, and one for the comparison as a
// whole. A regression is a failure, and what is inconclusive is an error.
func CompareJUnit(w io.Writer, c *compare.Comparison) error {
	suite := junitSuite{Name: "lockbench compare"}
	for _, trial := range append(slices.Clone(c.Trials), compare.Trial{Title: "the runs can be compared", Remarks: c.Remarks}) {
		reasons := slices.Concat(trial.Failures, trial.Doubts)
		var output []string
		for _, change := range trial.Changes {
			line := describeChange(change) + ": " + string(change.Verdict)
			output = append(output, line)
			if change.Verdict == compare.Regressed || change.Decides && change.Verdict == compare.Inconclusive {
				reasons = append(reasons, line)
			}
		}
		test := junitCase{Name: trial.Title, Class: "lockbench.compare", Output: strings.Join(append(output, trial.Notes...), "\n")}
		message := &junitMessage{strings.Join(reasons, "; ")}
		switch trial.Verdict() {
		case compare.Regressed:
			test.Failure = message
			suite.Failures++
		case compare.Inconclusive:
			test.Error = message
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, test)
	}
	return suite.write(w)
}

// CompareCSV writes a row for each metric of each trial, and one for each remark,
// whose metric is failure, doubt or note. Changes are fractions, or for a count
// differences.
func CompareCSV(w io.Writer, c *compare.Comparison) error {
	records := [][]string{changeHeader}
	for _, trial := range append(slices.Clone(c.Trials), compare.Trial{Remarks: c.Remarks}) {
		for _, change := range trial.Changes {
			records = append(records, changeRow(trial, change, ""))
		}
		for _, remark := range listRemarks(trial.Remarks) {
			records = append(records, changeRow(trial, compare.Change{Metric: remark.kind}, remark.text))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

var changeHeader = []string{
	"trial", "trial_verdict", "base_samples", "new_samples", "metric",
	"base", "new", "change", "low", "high",
	"relative", "decides", "verdict", "remark",
}

// changeRow follows changeHeader.
func changeRow(trial compare.Trial, c compare.Change, remark string) []string {
	measured := remark == ""
	figure := func(v float64) string { return csvFigure(v, measured && !math.IsInf(v, 0)) }
	return []string{
		csvText(trial.Title), string(trial.Verdict()), strconv.Itoa(trial.BaseSamples), strconv.Itoa(trial.NewSamples), csvText(c.Metric),
		figure(c.Base), figure(c.New), figure(c.Estimate), figure(c.Low), figure(c.High),
		strconv.FormatBool(measured && !c.Count), strconv.FormatBool(c.Decides), string(c.Verdict), csvText(remark),
	}
}
