package reports

import (
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// Brief writes one screen for a terminal: the trade-off table and its answer, and what
// went wrong if anything did. A run that has no answer gets Text.
func Brief(w io.Writer, r *result.Results) error {
	s, err := summary.Of(r)
	if err != nil {
		return err
	}
	if s.TradeOff.Answer == nil {
		return Text(w, r)
	}
	_, err = lipgloss.Fprint(w, wording.Join("\n", textTradeOff(s.TradeOff), textAnswer(s.TradeOff.Answer)+briefTrouble(s)))
	return err
}

// briefTrouble has the first note of each kind. The page has them all.
func briefTrouble(s *summary.Summary) (text string) {
	if s.Outcome != result.AsExpected {
		text = hanging("", s.Headline, tones[tables.HeadlineTone(s)].Bold(true))
		for _, finding := range s.Findings {
			if finding.Topic == summary.TopicUnexpected || finding.Topic == summary.TopicUndecided {
				text += hanging("- ", finding.Text, lipgloss.Style{})
			}
		}
	}
	notes := lists.Filter(s.Notes, func(n summary.Note) bool { return n.Kind == "warning" || n.Kind == "skipped" })
	for _, alike := range lists.Partition(notes, func(n summary.Note) string { return n.Kind }) {
		text += hanging(alike[0].Kind+": ", alike[0].String(), lipgloss.Style{})
	}
	return text
}

func textAnswer(a *summary.Answer) string {
	if a == nil {
		return ""
	}
	var text string
	for i, choice := range a.Choices {
		faults := strings.Join(summary.FaultWords(choice.Faults), " or ")
		lead := "Fastest of these to survive " + faults
		if i > 0 {
			lead = "To survive " + faults + " too"
		}
		text += hanging("- ", lead+": "+choice.String()+".", lipgloss.Style{})
	}
	if a.TTL != "" {
		text += hanging("- ", a.TTL, lipgloss.Style{})
	}
	return text + "For your own work times, rate and faults, run:\n  " + bold.Render(a.Next) + "\n"
}

// textTradeOff gives each family of designs a heading, and the columns heads of two lines,
// which is the only way in which the table fits a terminal.
func textTradeOff(t summary.TradeOff) (text string) {
	for _, table := range tables.TradeOff(t) {
		table = table.Compact()
		grid := newDesignGrid(table)
		text = grid.heads()
		for i, row := range table.Rows {
			if i == 0 || row[0].Text != table.Rows[i-1][0].Text {
				text += hanging("", wording.Join(": ", row[0].Text, row[0].Hint), bold)
			}
			text += grid.line("  "+row[1].Text, row[2:])
		}
		for _, note := range table.Notes {
			text += hanging("", note, tones[tables.Quiet])
		}
	}
	return text
}

// designGrid lays out the columns that follow a design's name.
type designGrid struct {
	columns []tables.Column
	widths  []int
	// labelWidth is the room for the name. The head of the first column may reach into it.
	labelWidth int
}

func newDesignGrid(t tables.Table) designGrid {
	g := designGrid{columns: t.Columns[2:]}
	for i, column := range g.columns {
		texts := lists.Map(t.Rows, func(row []tables.Cell) string { return row[i+2].Text })
		if upper, lower := splitHead(column.Name); i > 0 || !column.Numeric {
			texts = append(texts, upper, lower)
		}
		g.widths = append(g.widths, lipgloss.Width(strings.Join(texts, "\n")))
	}
	g.labelWidth = 2 + slices.Max(lists.Map(t.Rows, func(row []tables.Cell) int { return lipgloss.Width(row[1].Text) }))
	g.labelWidth = max(g.labelWidth, len("  everysec + fencing"))
	return g
}

// splitHead puts the last word of a head on the lower line.
func splitHead(name string) (upper, lower string) {
	last := strings.LastIndex(name, " ")
	return name[:max(0, last)], name[last+1:]
}

func (g designGrid) heads() string {
	var uppers, lowers []tables.Cell
	for _, column := range g.columns {
		upper, lower := splitHead(column.Name)
		uppers, lowers = append(uppers, tables.Cell{Text: upper}), append(lowers, tables.Cell{Text: lower})
	}
	return g.line("", uppers) + g.line("  fsync", lowers)
}

func (g designGrid) line(label string, cells []tables.Cell) string {
	gap := 2
	if g.width(gap) > lineWidth {
		gap = 1
	}
	line, end := label, g.labelWidth
	for i, cell := range cells {
		start := end + gap
		end = start + g.widths[i]
		if g.columns[i].Numeric {
			start = end - lipgloss.Width(cell.Text)
		}
		line += strings.Repeat(" ", max(1, start-lipgloss.Width(line))) + tones[cell.Tone].Render(cell.Text)
	}
	return strings.TrimRight(line, " ") + "\n"
}

func (g designGrid) width(gap int) int {
	total := g.labelWidth
	for _, width := range g.widths {
		total += gap + width
	}
	return total
}
