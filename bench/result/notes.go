package result

import "slices"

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

func notes(groups []*Group, skipped []Skip) []Note {
	type mention struct{ text, where string }
	gather := func(texts func(*Trial) []string) (mentions []mention) {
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
		mentions = filter(mentions, func(m mention) bool { return m.text != "" })
		texts := partition(mentions, func(m mention) string { return m.text })
		for _, same := range texts[:min(len(texts), mostNotes)] {
			places := slices.Compact(each(same, func(m mention) string { return m.where }))
			where := list(places, 2)
			if kind != "skipped" && len(places) == len(groups) && len(groups) > 1 {
				where = "every combination"
			}
			all = append(all, Note{kind, Printable(same[0].text), where})
		}
		if more := len(texts) - mostNotes; more > 0 {
			all = append(all, Note{Kind: kind, Text: "results.json has " + Count(more, "other") + "."})
		}
	}
	add("error", gather(func(t *Trial) []string { return []string{t.Error} }))
	add("doubt", gather(func(t *Trial) []string { return t.Doubts }))
	add("warning", gather(func(t *Trial) []string { return t.Warnings }))
	name := Namer(each(skipped, func(s Skip) Params { return s.Params }))
	add("skipped", each(skipped, func(s Skip) mention { return mention{s.Reason, name(s.Params)} }))
	return all
}

// String gives the text and where it applies, without the kind.
func (n Note) String() string { return n.Text + when(n.Where != "", " ["+n.Where+"]") }
