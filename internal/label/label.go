// Package label names trials by the settings that set them apart.
package label

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Label names one row among others.
type Label struct {
	Place string // the lock and its topology: "lua/single"
	Fsync string
	// Rest has the other settings that set the row apart: "keys=1 ttl=20ms".
	Rest string
}

// String gives the whole label: "lua/single fsync=always keys=1".
func (l Label) String() string {
	return wording.Join(" ", l.Place, wording.When(l.Fsync != "", "fsync="+l.Fsync), l.Rest)
}

// Of names the lock, topology and fsync mode alone.
func Of(p result.Params) Label {
	return Label{Place: wording.Join("/", wording.Quote(p.Lock), wording.Quote(p.Topology)), Fsync: wording.Quote(p.Fsync)}
}

// Brief names a trial without regard to any other, so it may not be unique.
func Brief(p result.Params) string {
	return wording.Join(": ", heading(p), Of(p).String())
}

func heading(p result.Params) string {
	// A heading ends at a colon, so spaces alone need no quotes.
	plain := func(text string) string {
		if inner := strings.ReplaceAll(text, " ", "_"); wording.Quote(inner) == inner && !strings.Contains(text, ":") {
			return text
		}
		return strconv.Quote(text)
	}
	variant := p.Variant
	if p.OnCard() {
		variant = cardrow.Title(variant)
	}
	return wording.Join(" ", plain(p.Name), wording.Join("/", plain(p.Scenario), plain(variant)))
}

// Among tells rows apart. A setting that all rows share, or that most share
// and none lacks, is said once, in shared; the rows name the others. Different
// rows always get different labels.
func Among(rows []result.Params) (named []Label, shared []result.Setting) {
	settings := make([][]result.Setting, len(rows))
	for i, p := range rows {
		named = append(named, Of(p))
		settings[i] = p.Settings()
	}
	for column, setting := range (result.Params{}).Settings() {
		if slices.Contains([]string{"lock", "topology", "fsync"}, setting.Name) {
			continue
		}
		values := make([]string, len(rows))
		for i := range rows {
			values[i] = settings[i][column].Value
		}
		if slices.Contains(LockSettings, setting.Name) {
			fillInapplicable(values, rows)
		}
		setting.Value = usual(values)
		if setting.Value != "" {
			shared = append(shared, setting)
		}
		for i := range rows {
			if own := settings[i][column]; own.Value != "" && own.Value != setting.Value {
				named[i].Rest = wording.Join(" ", named[i].Rest, own.String())
			}
		}
	}
	return named, shared
}

// fillInapplicable lets the rows of a lock that never has a setting agree with
// the rows that do, so that it does not count as varying.
func fillInapplicable(values []string, rows []result.Params) {
	applies := map[string]bool{}
	for i, p := range rows {
		applies[p.Lock] = applies[p.Lock] || values[i] != ""
	}
	common := usual(lists.Filter(values, func(v string) bool { return v != "" }))
	for i, p := range rows {
		if !applies[p.Lock] {
			values[i] = common
		}
	}
}

// usual returns the value of over two thirds of the rows, if all have a value.
func usual(values []string) string {
	if len(values) == 0 || slices.Contains(values, "") {
		return ""
	}
	commonest := slices.MaxFunc(lists.Partition(values, func(v string) string { return v }),
		func(a, b []string) int { return cmp.Compare(len(a), len(b)) })
	return wording.When(3*len(commonest) > 2*len(values), commonest[0])
}

// Namer returns a function that names a trial by Brief, and by each setting that
// varies among the planned trials of the same name, scenario and variant. The trial
// may have settings that the plan left open, such as an existing server's fsync.
func Namer(planned []result.Params) func(result.Params) string {
	axesOf := map[string][]string{}
	for _, siblings := range lists.Partition(planned, heading) {
		axesOf[heading(siblings[0])] = Axes(siblings)
	}
	return func(p result.Params) string { return wording.Join(" ", Brief(p), Spell(p, axesOf[heading(p)])) }
}

// Titles gives each of the rows a name that no other has. It labels a row among
// those with the same name, scenario and variant.
func Titles(rows []result.Params) map[result.Params]string {
	distinct := lists.Map(lists.Partition(rows, func(p result.Params) result.Params { return p }), func(same []result.Params) result.Params { return same[0] })
	titles := map[result.Params]string{}
	for _, siblings := range lists.Partition(distinct, heading) {
		named, _ := Among(siblings)
		for i, p := range siblings {
			titles[p] = wording.Join(": ", heading(p), named[i].String())
		}
	}
	return titles
}

// RunTitles gives a title to each combination of settings in a run, skipped ones too.
func RunTitles(r *result.Results) map[result.Params]string {
	titles := Titles(lists.Map(r.Skipped, func(s result.Skip) result.Params { return s.Params }))
	maps.Copy(titles, Titles(lists.Map(r.Trials, func(t result.Trial) result.Params { return t.Params })))
	return titles
}

// CardNames tells locks apart by the settings in which they differ.
func CardNames(locks []result.Params) []string {
	varies := func(of func(result.Params) string, siblings []result.Params) bool {
		return len(lists.Partition(siblings, of)) > 1
	}
	return lists.Map(locks, func(p result.Params) string {
		siblings := lists.Filter(locks, func(other result.Params) bool { return other.Lock == p.Lock })
		words := []string{p.Lock, p.Options}
		for i, s := range p.Settings() {
			differs := varies(func(other result.Params) string { return other.Settings()[i].Value }, siblings)
			chosen := s.Name == "renew" || s.Name == "fence" || s.Name == "waiting" || s.Name == "ack" && s.Value != "none"
			if (differs || chosen) && s.Value != "" && s.Name != "options" {
				words = append(words, s.String())
			}
		}
		return wording.Join(" ", words...)
	})
}
