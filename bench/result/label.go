package result

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/cardrow"
)

func quote(value string) string {
	if value != Printable(value) || strings.ContainsAny(value, ` "`) {
		return strconv.Quote(value)
	}
	return value
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// lockSettings apply to some locks only, so two locks can differ in having
// them without anyone having chosen that.
var lockSettings = []string{"options", "waiting", "retry-delay", "transport", "node-timeout"}

// Label names one row among others.
type Label struct {
	Place string // the lock and its topology: "lua/single"
	Fsync string
	// Rest has the other settings that set the row apart: "keys=1 ttl=20ms".
	Rest string
}

// String gives the whole label: "lua/single fsync=always keys=1".
func (l Label) String() string {
	return join(" ", l.Place, when(l.Fsync != "", "fsync="+l.Fsync), l.Rest)
}

// Label names the lock, topology and fsync mode alone.
func (p Params) Label() Label {
	return Label{Place: join("/", quote(p.Lock), quote(p.Topology)), Fsync: quote(p.Fsync)}
}

// Brief names a trial without regard to any other, so it may not be unique.
func (p Params) Brief() string {
	return join(": ", p.heading(), p.Label().String())
}

func (p Params) heading() string {
	// A heading ends at a colon, so spaces alone need no quotes.
	plain := func(text string) string {
		if inner := strings.ReplaceAll(text, " ", "_"); quote(inner) == inner && !strings.Contains(text, ":") {
			return text
		}
		return strconv.Quote(text)
	}
	variant := p.Variant
	if p.OnCard() {
		variant = cardrow.Title(variant)
	}
	return join(" ", plain(p.Name), join("/", plain(p.Scenario), plain(variant)))
}

// labels tells rows apart. A setting that all rows share, or that most share
// and none lacks, is said once, in shared; the rows name the others. Different
// rows always get different labels.
func labels(rows []Params) (named []Label, shared []Setting) {
	settings := make([][]Setting, len(rows))
	for i, p := range rows {
		named, settings[i] = append(named, p.Label()), p.Settings()
	}
	for column, setting := range (Params{}).Settings() {
		if slices.Contains([]string{"lock", "topology", "fsync"}, setting.Name) {
			continue
		}
		values := make([]string, len(rows))
		for i := range rows {
			values[i] = settings[i][column].Value
		}
		if slices.Contains(lockSettings, setting.Name) {
			fillInapplicable(values, rows)
		}
		if setting.Value = usual(values); setting.Value != "" {
			shared = append(shared, setting)
		}
		for i := range rows {
			if own := settings[i][column]; own.Value != "" && own.Value != setting.Value {
				named[i].Rest = join(" ", named[i].Rest, own.String())
			}
		}
	}
	return named, shared
}

// fillInapplicable lets the rows of a lock that never has a setting agree with
// the rows that do, so that it does not count as varying.
func fillInapplicable(values []string, rows []Params) {
	applies := map[string]bool{}
	for i, p := range rows {
		applies[p.Lock] = applies[p.Lock] || values[i] != ""
	}
	common := usual(filter(values, func(v string) bool { return v != "" }))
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
	commonest := slices.MaxFunc(partition(values, func(v string) string { return v }),
		func(a, b []string) int { return cmp.Compare(len(a), len(b)) })
	return when(3*len(commonest) > 2*len(values), commonest[0])
}

func describe(settings []Setting) string { return strings.Join(each(settings, Setting.String), " ") }

// Varying names the settings that differ among the trials whose speed counts.
func (r *Results) Varying() []string {
	timed := filter(r.Trials, func(t Trial) bool { return t.Timed() })
	return varying(each(timed, func(t Trial) Params { return t.Params }))
}

func varying(all []Params) (names []string) {
	rows := each(all, Params.Settings)
	for i, s := range (Params{}).Settings() {
		if slices.ContainsFunc(rows, func(row []Setting) bool { return row[i] != rows[0][i] }) {
			names = append(names, s.Name)
		}
	}
	return names
}

// axes names the settings that were chosen to differ among rows. One that only
// some of the locks have is not an axis for that alone.
func axes(rows []Params) []string {
	return filter(varying(rows), func(name string) bool {
		values := each(rows, func(p Params) string { return p.setting(name).Value })
		if slices.Contains(lockSettings, name) {
			fillInapplicable(values, rows)
		}
		return len(slices.Compact(values)) > 1
	})
}

func (p Params) setting(name string) Setting {
	settings := p.Settings()
	return settings[slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name })]
}

// spell gives those of the named settings that are set and that Brief leaves out.
func (p Params) spell(names []string) string {
	return describe(filter(p.Settings(), func(s Setting) bool {
		return s.Value != "" && slices.Contains(names, s.Name) && !slices.Contains([]string{"scenario", "variant", "lock", "topology", "fsync"}, s.Name)
	}))
}

// only clears every setting whose name keep refuses.
func (p Params) only(keep func(name string) bool) Params {
	for field, value := range reflect.ValueOf(&p).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !keep(strings.ReplaceAll(key, "_", "-")) {
			value.SetZero()
		}
	}
	return p
}

// Namer returns a function that names a trial by Brief, and by every axis of the
// planned trials with its heading. The trial may know more than was planned.
func Namer(planned []Params) func(Params) string {
	axesOf := map[string][]string{}
	for _, kin := range partition(planned, Params.heading) {
		axesOf[kin[0].heading()] = axes(kin)
	}
	return func(p Params) string { return join(" ", p.Brief(), p.spell(axesOf[p.heading()])) }
}
