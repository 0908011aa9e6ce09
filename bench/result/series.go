package result

import "slices"

// Kin splits a section's groups into those that differ only in fsync mode.
func Kin(groups []*Group) [][]*Group {
	return partition(groups, func(g *Group) Label { return Label{Place: g.Label.Place, Rest: g.Label.Rest} })
}

// Sets splits a section's groups into sets of at most size, to be plotted
// together. Kin part only if they must.
func Sets(groups []*Group, size int) (sets [][]*Group) {
	for _, kin := range Kin(groups) {
		for part := range slices.Chunk(kin, size) {
			if last := len(sets) - 1; last >= 0 && len(sets[last])+len(part) <= size {
				sets[last] = append(sets[last], part...)
			} else {
				sets = append(sets, part)
			}
		}
	}
	return sets
}

// Tally counts the violations of one cause.
type Tally struct {
	Where      string // the title of a group, if the count is one group's
	Cause      Cause
	Violations int64
}

// LoadTallies counts each load's violations by cause, the worst load first.
func (s *Summary) LoadTallies() (all []Tally) {
	for _, g := range worstFirst(s.Groups, func(g *Group) float64 { return float64(g.Violations) }) {
		if !g.Params.Scripted() {
			all = append(all, g.tallies(g.Title)...)
		}
	}
	return all
}

// ScriptTallies counts the violations of all scripted trials together, by cause.
func (s *Summary) ScriptTallies() []Tally {
	if all := safetyOfGroups(filter(s.Groups, func(g *Group) bool { return g.Params.Scripted() })); all != nil {
		return all.tallies("")
	}
	return nil
}

func (s Safety) tallies(where string) []Tally {
	return each(filter(Causes, func(c Cause) bool { return s.Causes[c] > 0 }), func(c Cause) Tally { return Tally{where, c, s.Causes[c]} })
}
