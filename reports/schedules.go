package reports

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// textSearch writes what a card's search found, and how far it went. lock is the
// start of each heading.
func textSearch(t *result.Trial, lock string) (text string) {
	if t == nil || t.Schedules == nil {
		return ""
	}
	for _, bug := range summary.Bugs(t) {
		text += textBug(bug, lock) + textSchedule(bug) + "\n"
	}
	text += hanging("", lock+"extent", bold) + hanging("", summary.Extent(t), lipgloss.Style{})
	for _, table := range tables.Coverage(t.Schedules) {
		text += textTable(table)
	}
	return text + textNotes(summary.ScheduleNotes(t)) + "\n"
}

func textBug(bug summary.Bug, lock string) string {
	text := hanging("", lock+bug.Heading(), bold) + hanging("  ", bug.Summary, lipgloss.Style{})
	for i, sentence := range bug.Story {
		text += hanging(fmt.Sprintf("%4d. ", i+1), sentence, lipgloss.Style{})
	}
	return text + hanging("  ", bug.Proof(), lipgloss.Style{})
}

func textSchedule(bug summary.Bug) string {
	text := hanging("  ", "Its steps, at a TTL of "+bug.TTL+":", lipgloss.Style{})
	for _, step := range bug.Steps {
		text += hanging("    - ", step, lipgloss.Style{})
	}
	return text + wording.When(bug.Command != "", "  To play it:\n    "+bug.Command+"\n")
}

func textNotes(notes []string) (text string) {
	for _, note := range notes {
		text += hanging("note: ", note, lipgloss.Style{})
	}
	return text
}

// textEvents writes a line for each entry, after its time.
func textEvents(events []result.Event) (text string) {
	for _, entry := range summary.Sequence(events) {
		style := lipgloss.Style{}
		switch {
		case entry.Kind == result.EventBroke:
			style = tones[tables.Bad]
		case entry.Kind == result.EventFault || entry.Fault != "" || entry.Late:
			style = tones[tables.Doubtful]
		case entry.Folds():
			style = tones[tables.Quiet]
		}
		text += hanging(fmt.Sprintf("%12s  ", entry.Time()), entry.String(), style)
	}
	return text
}

func textReplays(w io.Writer, r *result.Results, replays []summary.Replay) error {
	var text string
	for _, replay := range replays {
		text += hanging("", replay.Setup, bold) + "\n"
		for _, bug := range summary.Bugs(replay.Trial) {
			text += textBug(bug, "") + "\n" + textEvents(bug.Events) + "\n"
		}
		text += wording.When(len(replay.Events()) > 0, textEvents(replay.Events())+"\n")
		text += wording.When(len(replay.Notes) > 0, textNotes(replay.Notes)+"\n")
	}
	for _, replay := range replays {
		text += hanging("", replay.Conclusion, tones[tables.ToneOf(replay.Trial.Outcome())].Bold(true))
	}
	for _, note := range summary.CardCaveats(r) {
		text += hanging("", note, tones[tables.Doubtful])
	}
	_, err := lipgloss.Fprint(w, text)
	return err
}

func markdownSearch(b *strings.Builder, t *result.Trial, lock string) {
	if t == nil || t.Schedules == nil {
		return
	}
	markdownBugs(b, t, lock)
	fmt.Fprintf(b, "\n## %s\n\n%s\n", escape(lock+"extent"), escape(summary.Extent(t)))
	for _, table := range tables.Coverage(t.Schedules) {
		markdownTable(b, table)
	}
	markdownNotes(b, summary.ScheduleNotes(t))
}

func markdownBugs(b *strings.Builder, t *result.Trial, lock string) {
	for _, bug := range summary.Bugs(t) {
		fmt.Fprintf(b, "\n## %s\n\n%s\n\n", escape(lock+bug.Heading()), escape(wording.Join(" ", bug.Summary, bug.Rule)))
		for i, sentence := range bug.Story {
			fmt.Fprintf(b, "%d. %s\n", i+1, escape(sentence))
		}
		b.WriteString(wording.When(len(bug.Events) > 0, "\nThe calls and commands, with KEY for the lock's name:\n\n"))
		for _, entry := range summary.Sequence(bug.Events) {
			fmt.Fprintf(b, "    %12s  %s\n", entry.Time(), entry)
		}
		fmt.Fprintf(b, "\n%s\n\n    %s\n", bug.Proof(), strings.ReplaceAll(bug.Schedule(), "\n", "\n    "))
		b.WriteString(wording.When(bug.Command != "", "\nTo play it:\n\n    "+bug.Command+"\n"))
	}
}

func markdownNotes(b *strings.Builder, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(b, "\n**note:** %s\n", escape(note))
	}
}

func markdownReplays(w io.Writer, r *result.Results, replays []summary.Replay) error {
	var b strings.Builder
	b.WriteString("# lockbench replay\n\n")
	for _, finding := range summary.CardFindings(r) {
		fmt.Fprintf(&b, "- %s\n", escape(finding.Text))
	}
	var setups []string
	for _, replay := range replays {
		markdownBugs(&b, replay.Trial, wording.When(len(replays) > 1, wording.Printable(replay.Trial.Params.Name)+": "))
		markdownNotes(&b, replay.Notes)
		setups = append(setups, replay.Setup)
	}
	return endMarkdown(w, &b, r, setups)
}

// junitProperties has a test case for each property of a card's search. whole is
// the case that the trial would have.
func junitProperties(t *result.Trial, whole junitCase) (cases []junitCase) {
	for _, line := range summary.PropertyLines(t) {
		c := junitCase{Name: whole.Name + " " + string(line.Property), Class: whole.Class}
		output := []string{string(line.Mark) + ": " + line.Observed}
		if finding, found := t.Schedules.FindingOf(line.Property); found {
			output = append(output, finding.String())
		}
		extent := wording.When(line.Mark != result.MarkNotApplicable, junitExtent(t))
		c.Output = wording.Join("\n", append(output, extent, wording.Printable(t.Command))...)
		switch line.Mark {
		case result.MarkFail:
			c.Failure = &junitMessage{line.Observed}
		case result.MarkUnchecked:
			c.Error = &junitMessage{line.Observed}
		case result.MarkNotApplicable:
			c.Skipped = &junitMessage{line.Observed}
		}
		cases = append(cases, c)
	}
	return cases
}

// junitExtent says how far a card's search went.
func junitExtent(t *result.Trial) string {
	lines := []string{summary.Extent(t)}
	for _, table := range tables.Coverage(t.Schedules) {
		for _, row := range table.Rows {
			var counts []string
			for i, cell := range row[1:] {
				counts = append(counts, table.Columns[i+1].Name+" "+cell.Text)
			}
			lines = append(lines, row[0].Text+": "+strings.Join(counts, ", "))
		}
	}
	return strings.Join(append(lines, summary.ScheduleNotes(t)...), "\n")
}
