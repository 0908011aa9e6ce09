package reports

import (
	"fmt"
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
	if a.WayOut != nil {
		blocks = append(blocks, hanging("", advise.WayOutTitle, bold)+textFacts(a.WayOut.Facts))
	}
	if a.Choice != nil {
		blocks = append(blocks, textFacts(a.Choice.Facts))
		if len(a.Choice.Survives) > 0 {
			blocks = append(blocks, hanging("", "It survives", bold)+textFacts(withoutRepeats(a.Choice.Survives)))
		}
		blocks = append(blocks, hanging("", "It does not cover", bold)+textFacts(a.Choice.Uncovered),
			hanging("", "Confirmed", bold)+textFacts([]advise.Fact{
				{Name: "your load", Value: a.Choice.Confirmation().Seen}, {Name: "contention", Value: a.Choice.Contention().Seen},
			}))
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

// textFacts has a column for the names, one for the values, and one for any reasons.
func textFacts(facts []advise.Fact) (text string) {
	const widestValue = 12 // a longer one has its reason on the next line
	var names, values int
	for _, f := range facts {
		names = max(names, len(f.Name))
		if len(f.Value) <= widestValue {
			values = max(values, len(f.Value))
		}
	}
	for _, f := range facts {
		lead := fmt.Sprintf("  %-*s  ", names, f.Name)
		switch {
		case f.Why == "":
			text += hanging(lead, f.Value, lipgloss.Style{})
		case len(f.Value) > widestValue:
			text += hanging(lead, f.Value, lipgloss.Style{}) + hanging(strings.Repeat(" ", len(lead)+values+2), f.Why, lipgloss.Style{})
		default:
			text += hanging(fmt.Sprintf("%s%-*s  ", lead, values, f.Value), f.Why, lipgloss.Style{})
		}
	}
	return text
}
