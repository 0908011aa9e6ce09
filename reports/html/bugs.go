package html

import (
	"fmt"
	"html/template"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

const howToRead = "Time runs down, and not to scale. A white bar is a call to the lock, a blue bar a hold, and a grey bar a hold whose lease is over. " +
	"A solid arrow is a command, and a dashed one its reply; KEY stands for the lock's name. " +
	"The same message to or from several nodes shares a row, with a mark at each. A message is held up at ‖, and lost or refused at ✕."

// diagram draws a schedule's events, and adds the drawing to the page's Plots.
func (p *Page) diagram(title string, events []result.Event) block {
	svg := sequenceDiagram(events)
	p.Plots = append(p.Plots, Plot{fmt.Sprintf("%02d-%s.svg", len(p.Plots)+1, slug(title)), svg})
	// sequenceDiagram escapes all text.
	return block{Diagram: &figure{SVG: template.HTML(svg), Alt: title, Caption: howToRead}}
}

// bugs tells each finding of a trial so that it can be filed as it stands. lock is the
// start of each heading, and setup names the lock and the servers.
func (p *Page) bugs(t *result.Trial, lock, setup string) (blocks []block) {
	for _, bug := range summary.Bugs(t) {
		broke := tables.Cell{Text: "what broke", Tone: tables.Bad}
		blocks = append(blocks,
			block{Heading: lock + bug.Heading(), Story: bug.Story, Items: []item{
				{broke, bug.Summary}, {tables.Cell{Text: "the rule"}, bug.Rule},
				{tables.Cell{Text: "the harm"}, bug.Consequence()}, {tables.Cell{Text: "the lock"}, setup},
			}},
			p.diagram("Sequence of "+lock+string(bug.Property), bug.Events),
			block{Text: bug.Proof() + " This is its file:", Code: bug.Schedule()})
		if bug.Command != "" {
			blocks = append(blocks, block{Text: "To play it:", Code: bug.Command})
		}
	}
	return blocks
}

// findings adds the chapter of the bugs, if there are any, with the words that they use.
func (p *Page) findings(bugs []block) {
	if len(bugs) > 0 {
		p.chapter("Findings", slices.Concat([]block{{Text: summary.Preface}}, bugs, []block{{Heading: "Terms", Terms: summary.Terms}})...)
	}
}

// searches adds what the cards' searches found, and how far they went.
func (p *Page) searches(cards []summary.Card) {
	var bugs, extents []block
	for _, card := range cards {
		if card.Search == nil || card.Search.Schedules == nil {
			continue
		}
		lock := wording.When(len(cards) > 1, card.Title)
		bugs = append(bugs, p.bugs(card.Search, wording.When(lock != "", lock+": "), summary.Setup(card.Search))...)
		extents = append(extents,
			block{Heading: lock, Text: summary.Extent(card.Search), Tables: tables.Coverage(card.Search.Schedules)},
			noteList(summary.ScheduleNotes(card.Search)))
	}
	p.findings(bugs)
	p.chapter("Extent of the search", extents...)
}

// replays opens the page with their conclusions, and shows what happened in each.
func (p *Page) replays(r *result.Results, replays []summary.Replay) {
	p.Title, p.Findings = "lockbench replay", summary.CardFindings(r)
	if len(p.Findings) == 1 {
		p.Headline, p.Findings = replays[0].Conclusion, nil
	}
	var bugs, played []block
	for _, replay := range replays {
		lock := wording.When(len(replays) > 1, wording.Printable(replay.Trial.Params.Name)+": ")
		bugs = append(bugs, p.bugs(replay.Trial, lock, replay.Setup)...)
		var own []block
		if len(replay.Notes) > 0 {
			own = append(own, noteList(replay.Notes))
		}
		if len(replay.Events()) > 0 {
			own = append(own, p.diagram("Sequence of "+lock+"the replay", replay.Events()))
		}
		if len(own) > 0 {
			played = slices.Concat(played, []block{{Heading: replay.Setup}}, own)
		}
	}
	p.findings(bugs)
	p.chapter("What happened", played...)
}

// foldedSequences draws each variant of a scenario that is a schedule.
func (p *Page) foldedSequences(s summary.Scenario) (blocks []block) {
	for _, variant := range s.Variants {
		if played := variant.Trials[0].Schedules; played != nil {
			name := s.Name + ", " + wording.Printable(variant.Params.Variant)
			b := p.diagram("Sequence of "+name, played.LongestRecord())
			b.Fold = "The commands of " + name
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func noteList(notes []string) block {
	return block{Items: lists.Map(notes, func(note string) item { return item{tables.Cell{Text: "note"}, note} })}
}
