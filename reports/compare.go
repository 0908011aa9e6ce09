package reports

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lockbench/lockbench/internal/compare"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// CompareText writes a comparison for a terminal, with the verdict last.
func CompareText(w io.Writer, c *compare.Comparison) error {
	var b strings.Builder
	remarks := func(r compare.Remarks) {
		for _, remark := range listRemarks(r) {
			b.WriteString(hanging(remark.kind+": ", remark.text, tones[remark.tone]))
		}
	}
	for _, trial := range c.Trials {
		if t := changeTable(c, trial); len(t.Rows) > 0 {
			b.WriteString(textTable(t))
		} else {
			b.WriteString(hanging("", t.Title, bold))
		}
		remarks(trial.Remarks)
		b.WriteString("\n")
	}
	b.WriteString(hanging("", compareLegend(c), tones[tables.Quiet]))
	remarks(c.Remarks)
	b.WriteString(hanging("", compareHeadline(c), tones[tables.ToneOf(c.Verdict().Outcome())].Bold(true)))
	_, err := lipgloss.Fprint(w, b.String())
	return err
}

// CompareMarkdown writes a comparison for a CI job's summary, with the verdict
// and the worst trials first.
func CompareMarkdown(w io.Writer, c *compare.Comparison) error {
	var b strings.Builder
	remarks := func(r compare.Remarks) {
		lead := "\n"
		for _, remark := range listRemarks(r) {
			fmt.Fprintf(&b, "%s- **%s:** %s\n", lead, remark.kind, escape(remark.text))
			lead = ""
		}
	}
	fmt.Fprintf(&b, "# lockbench comparison\n\n**%s**\n", escape(compareHeadline(c)))
	remarks(c.Remarks)
	for _, trial := range slices.SortedStableFunc(slices.Values(c.Trials), func(a, b compare.Trial) int {
		return int(b.Verdict().Outcome() - a.Verdict().Outcome())
	}) {
		if t := changeTable(c, trial); len(t.Rows) > 0 {
			markdownTable(&b, t)
		} else {
			fmt.Fprintf(&b, "\n## %s\n", escape(t.Title))
		}
		remarks(trial.Remarks)
	}
	fmt.Fprintf(&b, "\n%s\n", escape(compareLegend(c)))
	_, err := io.WriteString(w, b.String())
	return err
}

func compareHeadline(c *compare.Comparison) string {
	tally := map[compare.Verdict]int{}
	for _, trial := range c.Trials {
		tally[trial.Verdict()]++
	}
	counts := []string{wording.Count(len(c.Trials), "trial")}
	for _, verdict := range []compare.Verdict{compare.Regressed, compare.Inconclusive, compare.Improved, compare.Same} {
		if tally[verdict] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", tally[verdict], verdict))
		}
	}
	return wording.Printable(fmt.Sprintf("%s: %s against %s (%s).", c.Verdict(), c.New, c.Base, strings.Join(counts, ", ")))
}

func compareLegend(c *compare.Comparison) string {
	return fmt.Sprintf("The intervals of speeds hold together with %.4g%% confidence, and a loss of %s%% matters. Counts are for each grant, and under load a doubling matters. "+
		"A metric whose verdict is in brackets could have failed the regression check, but does not hold it up.",
		100*(1-c.Rules.Alpha), wording.Digits(100*c.Rules.MinChange)) + revisions(c)
}

func revisions(c *compare.Comparison) (text string) {
	for side, name := range []string{compare.Base: "base", compare.New: "new side"} {
		if c.Revisions[side] != "" {
			text += fmt.Sprintf(" The %s ran at commit %s.", name, wording.Printable(c.Revisions[side]))
		}
	}
	return text
}

type remark struct {
	kind, text string
	tone       tables.Tone
}

func listRemarks(r compare.Remarks) (all []remark) {
	for _, text := range r.Failures {
		all = append(all, remark{"failure", text, tables.Bad})
	}
	for _, text := range r.Doubts {
		all = append(all, remark{"doubt", text, tables.Doubtful})
	}
	for _, text := range r.Notes {
		all = append(all, remark{"note", text, ""})
	}
	return all
}

func changeTable(c *compare.Comparison, trial compare.Trial) tables.Table {
	samples := fmt.Sprintf("%d and %s", trial.BaseSamples, wording.Count(trial.NewSamples, "repetition"))
	if c.Paired {
		samples = wording.Count(trial.NewSamples, "round")
	}
	t := tables.Table{
		Title: fmt.Sprintf("%s: %s (%s)", trial.Title, trial.Verdict(), samples),
		Columns: []tables.Column{
			{Name: "metric"}, {Name: "base", Numeric: true}, {Name: "new", Numeric: true},
			{Name: "change", Numeric: true}, {Name: "interval", Numeric: true}, {Name: "verdict"},
		},
	}
	if trial.Versions != "" {
		t.Notes = []string{"The new side ran " + trial.Versions + "."}
	}
	for _, change := range trial.Changes {
		verdict := tables.Cell{Text: string(change.Verdict), Tone: tables.ToneOf(change.Verdict.Outcome())}
		if change.Verdict == compare.NotGated {
			verdict.Tone = tables.Quiet
		} else if !change.Decides && change.Verdict != compare.Regressed {
			verdict = tables.Cell{Text: "(" + verdict.Text + ")", Tone: tables.Quiet}
		}
		t.Rows = append(t.Rows, []tables.Cell{
			{Text: change.Metric}, {Text: wording.Short(change.Base)}, {Text: wording.Short(change.New)},
			{Text: signed(change, change.Estimate)}, {Text: bounds(change)}, verdict,
		})
	}
	return t
}

func signed(c compare.Change, v float64) string {
	if c.Count {
		return fmt.Sprintf("%+.2f", v)
	}
	return fmt.Sprintf("%+.1f%%", 100*v)
}

func bounds(c compare.Change) string {
	if math.IsInf(c.High, 0) {
		return "n/a"
	}
	return signed(c, c.Low) + " to " + signed(c, c.High)
}

// Standing is one line on how a trial's speed compares so far.
func Standing(trial compare.Trial) string {
	parts := []string{fmt.Sprintf("%s: %s", trial.Title, wording.Count(trial.NewSamples, "round"))}
	for _, change := range trial.Changes {
		if change.Decides {
			parts = append(parts, describeChange(change))
		}
	}
	return strings.Join(parts, ", ")
}

func describeChange(c compare.Change) string {
	return fmt.Sprintf("%s %s (%s)", c.Metric, signed(c, c.Estimate), bounds(c))
}
