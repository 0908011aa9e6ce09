package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// ShardTolerance is how far apart in time shards can be, and count as together.
const ShardTolerance = 20 * time.Millisecond

// Shard is what a merge needs of a trial that was one generator's share. That
// trial's own Params and figures are those of the share.
type Shard struct {
	Index int       `json:"index"` // from 1
	Count int       `json:"count"`
	Start time.Time `json:"start"` // of the warm-up, as agreed
	Whole Params    `json:"whole"`
	// Require are thresholds on the whole.
	Require []string `json:"require,omitempty"`

	Clock        Clock   `json:"clock,omitzero"`
	ClientGrants []int64 `json:"client_grants,omitempty"` // in the window
	// ServerCommands is the masters' count, for all shards, while this one ran.
	ServerCommands float64 `json:"server_commands"`
}

// Clock bounds how far a generator's clock was ahead of a server's.
type Clock struct {
	Server       string  `json:"server"` // its run_id
	LeastAheadMS float64 `json:"least_ahead_ms"`
	MostAheadMS  float64 `json:"most_ahead_ms"`
}

// Part is the results of one shard. Name says where they came from, in errors.
type Part struct {
	Name string
	*Results
}

func (p Part) shard() *Shard { return p.Trials[0].Shard }

func (p Part) check() error {
	if len(p.Trials) == 0 {
		return fmt.Errorf("%s has no trials: its run has not finished one", p.Name)
	}
	for i := range p.Trials {
		switch s := p.Trials[i].Shard; {
		case s == nil:
			return fmt.Errorf("%s is not a shard: merge takes the results of run --shard", p.Name)
		case s.Index < 1 || s.Index > s.Count || s.Index != p.shard().Index || s.Count != p.shard().Count:
			return fmt.Errorf("%s is damaged: trial %d is of shard %d/%d", p.Name, i+1, s.Index, s.Count)
		}
	}
	return nil
}

// arrange puts the parts in order, if they are all the shards of one run.
func arrange(parts []Part) ([]Part, error) {
	if len(parts) == 0 {
		return nil, errors.New("there are no shards to merge")
	}
	for _, p := range parts {
		if err := p.check(); err != nil {
			return nil, err
		}
	}
	longest := slices.MaxFunc(parts, byTrials)
	for _, p := range parts {
		if what := mismatch(longest.Results, p.Results); what != "" {
			return nil, fmt.Errorf("%s and %s are not shards of one run: they differ in %s", longest.Name, p.Name, wording.Printable(what))
		}
	}
	parts = slices.SortedStableFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(a.shard().Index, b.shard().Index) })
	count, next := longest.shard().Count, 1
	for i, p := range parts {
		if i > 0 && p.shard().Index == parts[i-1].shard().Index {
			return nil, fmt.Errorf("%s and %s are both shard %d/%d; give each shard once", parts[i-1].Name, p.Name, p.shard().Index, count)
		}
		if p.shard().Index == next {
			next++
		}
	}
	if len(parts) < count {
		return nil, fmt.Errorf("shard %d/%d is missing; give the results of all %d shards, not %d", next, count, count, len(parts))
	}
	return parts, nil
}

func byTrials(a, b Part) int { return cmp.Compare(len(a.Trials), len(b.Trials)) }

// mismatch names the first way in which b is not of a's run, or is "". b may have
// been cut short.
func mismatch(a, b *Results) (what string) {
	same := func(name string, x, y string) {
		if what == "" && x != y {
			what = fmt.Sprintf("%s (%s and %s)", name, cmp.Or(x, "none"), cmp.Or(y, "none"))
		}
	}
	same("the version of lockbench", a.Environment.Lockbench, b.Environment.Lockbench)
	for i := range b.Trials {
		x, y := &a.Trials[i], &b.Trials[i]
		same("the number of shards", fmt.Sprint(x.Shard.Count), fmt.Sprint(y.Shard.Count))
		others := y.Shard.Whole.Settings()
		for j, setting := range x.Shard.Whole.Settings() {
			same(setting.Name, setting.Value, others[j].Value)
		}
		same("repetition", fmt.Sprint(x.Repetition), fmt.Sprint(y.Repetition))
		same("expect", string(x.Expected), string(y.Expected))
		same("require", strings.Join(x.Shard.Require, ", "), strings.Join(y.Shard.Require, ", "))
		same("start", x.Shard.Start.UTC().Format(time.RFC3339Nano), y.Shard.Start.UTC().Format(time.RFC3339Nano))
	}
	same("the number of trials", fmt.Sprint(a.Planned), fmt.Sprint(b.Planned))
	return what
}

// compareClocks says if shards that each began on time by their own clock did
// not run together. That is a failure once it is a tenth of the window.
func compareClocks(shards []*Trial) (warning, failure string) {
	clocks := lists.Map(shards, func(t *Trial) Clock { return t.Shard.Clock })
	if len(shards) < 2 {
		return "", ""
	}
	if shards[0].Deployment.Masters == 1 && clocks[0].Server != "" &&
		slices.ContainsFunc(clocks, func(c Clock) bool { return c.Server != "" && c.Server != clocks[0].Server }) {
		return "", "the shards reached different servers, so their figures do not add up; give them all the same deployment"
	}
	if slices.ContainsFunc(clocks, func(c Clock) bool { return c.Server == "" || c.Server != clocks[0].Server }) {
		return "the shards did not read one server's clock, so nothing shows that they ran together; check that all reach the same deployment, and may run INFO", ""
	}
	apart := slices.Max(lists.Map(clocks, func(c Clock) float64 { return c.LeastAheadMS })) -
		slices.Min(lists.Map(clocks, func(c Clock) float64 { return c.MostAheadMS }))
	text := fmt.Sprintf("the shards' clocks, and so their windows, were at least %.0f ms apart; synchronise the hosts' clocks", apart)
	switch {
	case apart <= MS(ShardTolerance):
		return "", ""
	case apart < shards[0].Seconds*1000/10:
		return text, ""
	}
	return "", text
}
