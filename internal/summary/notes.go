package summary

import (
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Note is an error, a doubt, a warning or the reason for a skip, said once for
// all the combinations that have it.
type Note struct {
	Kind  string // error, doubt, warning or skipped
	Text  string
	Where string
}

// mostNotes bounds each kind of note. Texts that hold a figure never repeat, so
// a large run could have thousands.
const mostNotes = 12

func notes(groups []*Group, skipped []result.Skip) []Note {
	type mention struct{ text, where string }
	gather := func(texts func(*result.Trial) []string) (mentions []mention) {
		for _, g := range groups {
			for _, t := range g.Trials {
				for _, text := range texts(t) {
					mentions = append(mentions, mention{text, g.Title})
				}
			}
		}
		return mentions
	}
	var all []Note
	add := func(kind string, mentions []mention) {
		mentions = lists.Filter(mentions, func(m mention) bool { return m.text != "" })
		texts := lists.Partition(mentions, func(m mention) string { return m.text })
		for _, same := range texts[:min(len(texts), mostNotes)] {
			places := slices.Compact(lists.Map(same, func(m mention) string { return m.where }))
			where := wording.List(places, 2)
			if kind != "skipped" && len(places) == len(groups) && len(groups) > 1 {
				where = "every combination"
			}
			all = append(all, Note{kind, wording.Printable(same[0].text), where})
		}
		if more := len(texts) - mostNotes; more > 0 {
			all = append(all, Note{Kind: kind, Text: "results.json has " + wording.Count(more, "other") + "."})
		}
	}
	add("error", gather(func(t *result.Trial) []string { return []string{t.Error} }))
	add("doubt", gather(func(t *result.Trial) []string { return t.Doubts }))
	add("warning", gather(func(t *result.Trial) []string { return t.Warnings }))
	name := label.Namer(lists.Map(skipped, func(s result.Skip) result.Params { return s.Params }))
	add("skipped", lists.Map(skipped, func(s result.Skip) mention { return mention{s.Reason, name(s.Params)} }))
	return all
}

// String gives the text and where it applies, without the kind.
func (n Note) String() string { return n.Text + wording.When(n.Where != "", " ["+n.Where+"]") }
