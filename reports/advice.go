package reports

import (
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// mostOptions bounds the cheaper options that are named. The page has them all.
const mostOptions = 4

// Advice writes the adviser's short answer for a terminal.
func Advice(w io.Writer, a *advise.Advice) error {
	blocks := []string{hanging("", a.Headline, tones[tables.ToneOf(a.Outcome)].Bold(true)) + bullets(a.Next)}
	if a.Choice != nil {
		blocks = append(blocks, textFacts(a.Choice.Facts))
		if len(a.Choice.Survives) > 0 {
			blocks = append(blocks, hanging("", "It survives", bold)+textFacts(withoutRepeats(a.Choice.Survives)))
		}
		blocks = append(blocks, hanging("", "It does not cover", bold)+textFacts(a.Choice.Uncovered),
			hanging("Confirmed: ", a.Choice.Proofs[0].Seen+". "+a.Risks[0], lipgloss.Style{}))
		var cheaper []string
		for _, o := range a.Options[max(0, len(a.Options)-1-mostOptions) : len(a.Options)-1] {
			cheaper = append(cheaper, o.Design.String()+": "+string(o.Status)+". "+o.Sentence())
		}
		if more := len(a.Options) - 1 - len(cheaper); more > 0 {
			cheaper = slices.Insert(cheaper, 0, wording.Count(more, "more option")+", on the page.")
		}
		if len(cheaper) > 0 {
			blocks = append(blocks, hanging("", "Cheaper, and why not", bold)+bullets(cheaper))
		}
	}
	if len(a.Notes) > 0 {
		blocks = append(blocks, hanging("", "Notes", bold)+bullets(a.Notes))
	}
	_, err := lipgloss.Fprint(w, strings.Join(blocks, "\n"))
	return err
}

// Asked writes the demands as the adviser has read them.
func Asked(w io.Writer, facts []advise.Fact) error {
	_, err := lipgloss.Fprint(w, textFacts(facts))
	return err
}

// withoutRepeats shortens each value that is that of the fact before it.
func withoutRepeats(facts []advise.Fact) []advise.Fact {
	short := slices.Clone(facts)
	for i := 1; i < len(facts); i++ {
		if facts[i].Value == facts[i-1].Value {
			short[i].Value = "the same"
		}
	}
	return short
}

func bullets(lines []string) (text string) {
	for _, line := range lines {
		text += hanging("- ", line, lipgloss.Style{})
	}
	return text
}

func textFacts(facts []advise.Fact) (text string) {
	width := 0
	for _, f := range facts {
		width = max(width, len(f.Name))
	}
	for _, f := range facts {
		text += hanging("  "+f.Name+strings.Repeat(" ", width+2-len(f.Name)), f.Value, lipgloss.Style{})
	}
	return text
}
