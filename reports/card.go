package reports

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// textCards writes one lock's card with all its evidence, or several as a table.
func textCards(w io.Writer, r *result.Results, cards []summary.Card) error {
	marked := func(line summary.Line, text string) string {
		mark := tables.Mark(line)
		return hanging("  "+tones[mark.Tone].Width(len(result.MarkUnchecked)+1).Render(mark.Text), text+": "+line.Observed, lipgloss.Style{})
	}
	var text string
	if card := cards[0]; len(cards) == 1 {
		text = hanging("", card.Setup, bold) + hanging("", tables.Place(card), tones[tables.Quiet]) + "\n" + hanging("", "contract", bold)
		for _, line := range card.Contract {
			text += marked(line, line.Name())
		}
		text += "\n" + hanging("", "faults", bold)
		for _, line := range card.Faults {
			text += marked(line, line.Row)
		}
		text += hanging("", tables.FaultsInform, tones[tables.Quiet])
	} else {
		text = textTable(numberLongTitles(tables.Cards(cards)[0])) + "\n"
		for _, remark := range tables.Remarks(cards) {
			text += marked(remark.Line, remark.Lock+": "+remark.Row)
		}
	}
	text = strings.TrimRight(text, "\n") + "\n\n"
	for _, card := range cards {
		text += textSearch(card.Search, wording.When(len(cards) > 1, card.Title+": "))
	}
	for _, card := range cards {
		conclusion, outcome := card.Conclusion()
		text += hanging("", conclusion, tones[tables.ToneOf(outcome)].Bold(true))
	}
	for _, note := range summary.CardCaveats(r) {
		text += hanging("", note, tones[tables.Doubtful])
	}
	_, err := lipgloss.Fprint(w, text)
	return err
}

// numberLongTitles moves to the notes each heading that a terminal would cut short.
func numberLongTitles(t tables.Table) tables.Table {
	var legend []string
	for i := range t.Columns {
		if name := t.Columns[i].Name; lipgloss.Width(name) > widestWords {
			t.Columns[i].Name = fmt.Sprintf("[%d]", len(legend)+1)
			legend = append(legend, t.Columns[i].Name+" "+name)
		}
	}
	t.Notes = append(legend, t.Notes...)
	return t
}

func markdownCards(w io.Writer, r *result.Results, cards []summary.Card) error {
	var b strings.Builder
	b.WriteString("# lockbench verify\n\n")
	for _, card := range cards {
		conclusion, _ := card.Conclusion()
		fmt.Fprintf(&b, "- %s\n", escape(conclusion))
	}
	for _, note := range summary.CardCaveats(r) {
		fmt.Fprintf(&b, "- **%s**\n", escape(note))
	}
	markdownTable(&b, tables.Cards(cards)[0])
	b.WriteString("\n")
	for _, remark := range tables.Remarks(cards) {
		fmt.Fprintf(&b, "- %s, %s, %s: %s\n", escape(remark.Lock), remark.Mark, remark.Row, escape(remark.Observed))
	}
	for _, card := range cards {
		markdownSearch(&b, card.Search, wording.When(len(cards) > 1, card.Title+": "))
	}
	return endMarkdown(w, &b, r, lists.Map(cards, func(card summary.Card) string { return card.Setup }))
}

// endMarkdown adds the locks and the command to a report, and writes it.
func endMarkdown(w io.Writer, b *strings.Builder, r *result.Results, setups []string) error {
	b.WriteString("\n## This run\n\n")
	for _, setup := range setups {
		fmt.Fprintf(b, "- %s\n", escape(setup))
	}
	fmt.Fprintf(b, "\nTo repeat it:\n\n    %s\n", wording.Printable(r.Command))
	_, err := io.WriteString(w, b.String())
	return err
}
