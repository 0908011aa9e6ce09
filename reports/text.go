// Package reports writes results as text, in one format a file. It only formats:
// every figure and finding comes from package result.
package reports

import (
	"io"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

const (
	// lineWidth is the width of a terminal, in columns.
	lineWidth = 80
	// narrowestLabel is how far a table's first column gives way to the others.
	narrowestLabel = 19
	// widestWords is where any other column wraps.
	widestWords = 22
	// mostCases bounds the violations told in full. The page has the rest.
	mostCases = 3
)

var (
	bold  = lipgloss.NewStyle().Bold(true)
	tones = map[tables.Tone]lipgloss.Style{
		tables.Good:     lipgloss.NewStyle().Foreground(lipgloss.Green),
		tables.Bad:      bold.Foreground(lipgloss.Red),
		tables.Doubtful: bold.Foreground(lipgloss.Yellow),
		tables.Quiet:    lipgloss.NewStyle().Faint(true),
	}
)

// Text writes the report for a terminal: the tables, then the findings, and last
// the trade-off table if there is one. It is plain unless w is a terminal.
func Text(w io.Writer, r *result.Results) error {
	if cards := r.Cards(); len(cards) > 0 {
		return textCards(w, r, cards)
	}
	s, err := result.Summarize(r)
	if err != nil {
		return err
	}
	var blocks []string
	for _, t := range tables.Load(s) {
		blocks = append(blocks, textTable(t))
	}
	for _, scenario := range s.Scenarios {
		blocks = append(blocks, textScenario(scenario))
	}
	cases, _ := s.Cases(mostCases)
	for _, c := range cases {
		if c.Group.Outcome == result.Unexpected || len(s.Groups) <= mostCases {
			blocks = append(blocks, hanging("", "A violation in "+c.Group.Title, bold)+
				hanging("  ", c.Sentence(), lipgloss.Style{})+"  "+wrapCommand(c.Command())+"\n")
		}
	}
	var notes string
	for _, note := range s.Notes {
		notes += hanging(note.Kind+": ", note.String(), lipgloss.Style{})
	}
	if notes != "" {
		blocks = append(blocks, notes)
	}
	findings := hanging("", s.Headline, tones[tables.ToneOf(s.Outcome)].Bold(true))
	for _, finding := range s.Findings {
		findings += hanging("- ", finding.Text, lipgloss.Style{})
	}
	blocks = append(blocks, findings)
	for _, t := range tables.TradeOff(s.TradeOff) {
		blocks = append(blocks, textTable(t))
	}
	_, err = lipgloss.Fprint(w, strings.Join(blocks, "\n"))
	return err
}

// hanging wraps text to the terminal, with later lines indented past the lead.
func hanging(lead, text string, style lipgloss.Style) string {
	indent := strings.Repeat(" ", lipgloss.Width(lead))
	var b strings.Builder
	for line := range strings.SplitSeq(wrap(text, lineWidth-len(indent)), "\n") {
		b.WriteString(lead + style.Render(line) + "\n")
		lead = indent
	}
	return b.String()
}

// wrap breaks lines at spaces. The library would also break at a hyphen, in the
// middle of a flag or a name, so hyphens are hidden from it.
func wrap(text string, width int) string {
	const standIn = "\uE000" // not Printable, so it is in no text; one column wide
	return strings.ReplaceAll(lipgloss.Wrap(strings.ReplaceAll(text, "-", standIn), width, ""), standIn, "-")
}

// wrapCommand continues a long command on further lines, as a shell reads them.
// It breaks only before a flag, and never inside quotes.
func wrapCommand(command string) string {
	var lines []string
	line := ""
	for i, part := range strings.Split(command, " --") {
		if i > 0 {
			quoted := strings.Count(strings.ReplaceAll(line, `\'`, ""), "'")%2 == 1 || strings.Contains(line, `"`)
			if !quoted && lipgloss.Width(line+part) > lineWidth-10 {
				lines, line = append(lines, line), ""
			}
			part = " --" + part
		}
		line += part
	}
	return strings.Join(append(lines, line), " \\\n   ")
}

func textScenario(s result.Scenario) string {
	text := hanging("", "scenario "+s.Name, bold)
	for _, v := range tables.Variants(s) {
		lead := "  " + tones[v.Verdict.Tone].Width(len("inconclusive ")).Render(v.Verdict.Text)
		indent := strings.Repeat(" ", lipgloss.Width(lead))
		text += hanging(lead, v.Name+" ("+v.Setup+"), "+v.Expectation, lipgloss.Style{})
		text += hanging(indent, v.Seen, tones[tables.Quiet])
		for _, check := range v.Checks {
			text += hanging(indent, check.Text, tones[check.Tone])
		}
	}
	return text
}

func textTable(t tables.Table) string {
	t = t.Compact()
	widths, gap := fit(t)
	grid := table.New().Border(lipgloss.NormalBorder()).BorderStyle(tones[tables.Quiet]).
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).
		StyleFunc(func(row, col int) lipgloss.Style {
			var style lipgloss.Style
			if row != table.HeaderRow {
				style = tones[t.Rows[row][col].Tone]
			}
			if t.Columns[col].Numeric {
				style = style.Align(lipgloss.Right)
			}
			if col > 0 {
				style = style.PaddingLeft(gap)
			}
			return style
		})
	var headers []string
	for _, c := range t.Columns {
		headers = append(headers, c.Name)
	}
	grid.Headers(headers...)
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = wrap(cell.Text, widths[i])
		}
		grid.Row(cells...)
	}
	text := hanging("", t.Title, bold) + grid.Render() + "\n"
	for _, note := range t.Notes {
		text += hanging("", note, tones[tables.Quiet])
	}
	return text
}

// fit chooses the columns' widths and the gap between them. To fit the terminal
// the gaps narrow first, and then the labels wrap. Figures never do.
func fit(t tables.Table) (widths []int, gap int) {
	others := 0
	for i, c := range t.Columns {
		width := lipgloss.Width(c.Name)
		for _, row := range t.Rows {
			width = max(width, lipgloss.Width(row[i].Text))
		}
		if i > 0 {
			width = min(width, widestWords)
			others += width
		}
		widths = append(widths, width)
	}
	gaps := len(widths) - 1
	if widths[0]+others+2*gaps <= lineWidth || lineWidth-others-2*gaps >= 2*narrowestLabel {
		gap = 2
	} else {
		gap = 1
	}
	widths[0] = min(widths[0], max(narrowestLabel, lineWidth-others-gap*gaps))
	return widths, gap
}
