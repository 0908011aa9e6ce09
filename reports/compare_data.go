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
			if output = append(output, line); change.Verdict == compare.Regressed || change.Decides && change.Verdict == compare.Inconclusive {
				reasons = append(reasons, line)
			}
		}
		test := junitCase{Name: trial.Title, Class: "lockbench.compare", Output: strings.Join(append(output, trial.Notes...), "\n")}
		if message := (&junitMessage{strings.Join(reasons, "; ")}); trial.Verdict() == compare.Regressed {
			test.Failure = message
			suite.Failures++
		} else if trial.Verdict() == compare.Inconclusive {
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
	records := [][]string{changeRow(compare.Trial{}, compare.Change{}, "").names}
	for _, trial := range append(slices.Clone(c.Trials), compare.Trial{Remarks: c.Remarks}) {
		for _, change := range trial.Changes {
			records = append(records, changeRow(trial, change, "").values)
		}
		for _, remark := range listRemarks(trial.Remarks) {
			records = append(records, changeRow(trial, compare.Change{Metric: remark.kind}, remark.text).values)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func changeRow(trial compare.Trial, c compare.Change, remark string) *csvRow {
	row, measured := &csvRow{}, remark == ""
	row.text("trial", trial.Title)
	row.text("trial_verdict", string(trial.Verdict()))
	row.count("base_samples", int64(trial.BaseSamples))
	row.count("new_samples", int64(trial.NewSamples))
	row.text("metric", c.Metric)
	row.figure("base", c.Base, measured)
	row.figure("new", c.New, measured)
	row.figure("change", c.Estimate, measured)
	row.figure("low", c.Low, measured && !math.IsInf(c.Low, 0))
	row.figure("high", c.High, measured && !math.IsInf(c.High, 0))
	row.text("relative", strconv.FormatBool(measured && !c.Count))
	row.text("decides", strconv.FormatBool(c.Decides))
	row.text("verdict", string(c.Verdict))
	row.text("remark", remark)
	return row
}
