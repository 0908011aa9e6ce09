// Package reports writes results as text, with a file for each format. It only
// formats: figures come from package result, and findings from package summary.
package reports

import (
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

const (
	// lineWidth is the width of a terminal, in columns.
	lineWidth = 80
	// mostExamples bounds the violations told in full. The HTML report has the rest.
	mostExamples = 3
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
// the trade-off table and that of the sale, if there are any. It is plain unless w is a terminal.
func Text(w io.Writer, r *result.Results) error {
	if cards := summary.Cards(r); len(cards) > 0 {
		return textCards(w, r, cards)
	}
	if replays := summary.Replays(r); len(replays) > 0 {
		return textReplays(w, r, replays)
	}
	s, err := summary.Of(r)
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
	for _, c := range firstExamples(s) {
		if c.Group.Outcome == result.Unexpected || len(s.Groups) <= mostExamples {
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
	findings := hanging("", s.Headline, tones[tables.HeadlineTone(s)].Bold(true))
	for _, finding := range s.Findings {
		findings += hanging("- ", finding.Text, lipgloss.Style{})
	}
	blocks = append(blocks, findings)
	var timings string
	for _, note := range s.TradeOff.TimingNotes() {
		timings += hanging("", note, tones[tables.Quiet])
	}
	blocks = append(blocks, timings, textTradeOff(s.TradeOff), textAnswer(s.TradeOff.Answer))
	for _, t := range tables.Sale(s) {
		blocks = append(blocks, textTable(t))
	}
	_, err = lipgloss.Fprint(w, wording.Join("\n", blocks...))
	return err
}

// firstExamples has the violations to tell in full: no two of one group and cause.
func firstExamples(s *summary.Summary) []summary.Example {
	examples, _ := s.Examples(mostExamples)
	return slices.DeleteFunc(examples, func(c summary.Example) bool { return c.Repeat })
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
				lines = append(lines, line)
				line = ""
			}
			part = " --" + part
		}
		line += part
	}
	return strings.Join(append(lines, line), " \\\n   ")
}

func textScenario(s summary.Scenario) string {
	text := hanging("", "scenario "+s.Name, bold)
	for _, v := range tables.Variants(s) {
		lead := "  " + tones[v.Verdict.Tone].Width(len("inconclusive ")).Render(v.Verdict.Text)
		indent := strings.Repeat(" ", lipgloss.Width(lead))
		text += hanging(lead, v.Name+" ("+v.Setup+"), "+wording.Join(", ", v.Verdict.Aside, v.Expectation), lipgloss.Style{})
		text += hanging(indent, v.Observed, tones[tables.Quiet])
		for _, check := range v.Checks {
			text += hanging(indent, check.Text, tones[check.Tone])
		}
	}
	return text
}
