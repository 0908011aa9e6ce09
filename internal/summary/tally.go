package summary

import (
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// Tally counts the violations of one cause.
type Tally struct {
	Where      string // the title of a group, if the count is one group's
	Cause      result.Cause
	Violations int64
}

// LoadTallies counts each load's violations by cause, the worst load first.
func (s *Summary) LoadTallies() (all []Tally) {
	for _, g := range worstFirst(s.Groups, (*Group).breaches) {
		if !g.Params.Scripted() {
			all = append(all, g.tallies(g.Title)...)
		}
	}
	return all
}

// ScriptTallies counts the violations of all scripted trials together, by cause.
func (s *Summary) ScriptTallies() []Tally {
	if all := safetyOfGroups(lists.Filter(s.Groups, func(g *Group) bool { return g.Params.Scripted() })); all != nil {
		return all.tallies("")
	}
	return nil
}

func (s Safety) tallies(where string) []Tally {
	return lists.Map(lists.Filter(result.Causes, func(c result.Cause) bool { return s.Causes[c] > 0 }), func(c result.Cause) Tally { return Tally{where, c, s.Causes[c]} })
}
