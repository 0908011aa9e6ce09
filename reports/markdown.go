package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// markup matches what Markdown or GitHub could read as more than text: inline
// syntax, mentions, the start of a bare link, and the start of a list.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#$@]|://|www\\.|^[-+]|^\\d+[.)] ")

// escape puts a backslash before the last mark of each match.
func escape(text string) string {
	return markup.ReplaceAllStringFunc(text, func(match string) string {
		at := len(strings.TrimRight(match, " ")) - 1
		return match[:at] + `\` + match[at:]
	})
}

// Markdown writes the report for a CI job's summary, findings first.
func Markdown(w io.Writer, r *result.Results) error {
	if cards := summary.Cards(r); len(cards) > 0 {
		return markdownCards(w, r, cards)
	}
	if replays := summary.Replays(r); len(replays) > 0 {
		return markdownReplays(w, r, replays)
	}
	s, err := summary.Of(r)
	if err != nil {
		return err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "# lockbench report\n\n**%s**\n\n", escape(s.Headline))
	for _, finding := range s.Findings {
		fmt.Fprintf(&b, "- %s\n", escape(finding.Text))
	}
	if len(s.Notes) > 0 {
		b.WriteString("\n## Notes\n\n")
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&b, "- **%s:** %s\n", note.Kind, escape(note.String()))
	}
	tradeOff := tables.TradeOff(s.TradeOff)
	for i := range tradeOff {
		tradeOff[i].Notes = append(tradeOff[i].Notes, s.TradeOff.TimingNotes()...)
	}
	for _, t := range slices.Concat(tables.Sale(s), tradeOff, tables.Load(s)) {
		markdownTable(&b, t)
	}
	for _, scenario := range s.Scenarios {
		fmt.Fprintf(&b, "\n## Scenario %s\n\n", escape(scenario.Name))
		for _, v := range tables.Variants(scenario) {
			fmt.Fprintf(&b, "- %s (%s): **%s**, %s; %s\n", escape(v.Name), escape(v.Setup), v.Verdict, v.Expectation, escape(v.Observed))
			for _, check := range v.Checks {
				fmt.Fprintf(&b, "  - %s\n", escape(check.Text))
			}
		}
	}
	for _, c := range firstExamples(s) {
		fmt.Fprintf(&b, "\n## A violation in %s\n\n%s\n\n    %s\n", escape(c.Group.Title), escape(c.Sentence()), c.Command())
	}
	b.WriteString("\n## This run\n\n")
	for _, fact := range s.Facts {
		fmt.Fprintf(&b, "- %s: %s\n", fact.Name, escape(fact.Value))
	}
	fmt.Fprintf(&b, "\nTo repeat it:\n\n    %s\n", s.Command)
	_, err = io.WriteString(w, b.String())
	return err
}

func markdownTable(b *strings.Builder, t tables.Table) {
	if t.Title != "" {
		fmt.Fprintf(b, "\n## %s\n", escape(t.Title))
	}
	b.WriteString("\n|")
	rule := "|"
	for _, c := range t.Columns {
		fmt.Fprintf(b, " %s |", escape(c.Name))
		if c.Numeric {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	fmt.Fprintf(b, "\n%s\n", rule)
	for _, row := range t.Rows {
		b.WriteString("|")
		for _, cell := range row {
			if cell.Tone == tables.Bad || cell.Tone == tables.Doubtful {
				fmt.Fprintf(b, " **%s** |", escape(cell.String()))
			} else {
				fmt.Fprintf(b, " %s |", escape(cell.String()))
			}
		}
		b.WriteString("\n")
	}
	for _, note := range t.Notes {
		fmt.Fprintf(b, "\n%s\n", escape(note))
	}
}
