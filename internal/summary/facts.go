package summary

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/versions"
	"github.com/lockbench/lockbench/internal/wording"
)

// Fact is one line about the machine, the servers or the versions.
type Fact struct{ Name, Value string }

func facts(r *result.Results) []Fact {
	env := r.Environment
	distinct := func(of func(*result.Trial) string) string {
		var seen []string
		for i := range r.Trials {
			if v := of(&r.Trials[i]); v != "" && !slices.Contains(seen, v) {
				seen = append(seen, v)
			}
		}
		return wording.List(seen, 8)
	}
	all := []Fact{
		{"Started", wording.When(!r.Started.IsZero(), r.Started.Format("2006-01-02 15:04:05 -07:00"))},
		{"Commit", env.Revision()},
		{"Machine", wording.Join(", ", env.CPU, wording.When(env.Cores > 0, wording.Count(env.Cores, "core")),
			wording.When(env.MemoryMB > 0, wording.Digits(float64(env.MemoryMB)/1024)+" GB"))},
		{"Shards", wording.When(len(r.Generators) > 1, fmt.Sprintf("%d, each with its own keys; the machine is the first one's", len(r.Generators)))},
		{"System", wording.Join(" ", wording.Join("/", env.OS, env.Arch), env.Kernel)},
		{"Runtime", env.Runtime},
		{"Server", distinct(func(t *result.Trial) string { return t.Deployment.Server })},
		{"Image", distinct(func(t *result.Trial) string { return t.Deployment.Image })},
		{"Network", distinct(func(t *result.Trial) string { return t.Deployment.Network })},
		{"Storage", distinct(func(t *result.Trial) string { return t.Deployment.Storage })},
		{"One fsync", fsyncTime(r.Trials)},
		{"Lock libraries", distinct(library)},
		{"The locks ran on", distinct(func(t *result.Trial) string { return versions.List(t.Library) })},
		{"Versions", wording.Join(", ", wording.When(env.Lockbench != "", "lockbench "+env.Lockbench), env.Go, wording.When(env.GoRedis != "", "lockbench's go-redis "+env.GoRedis))},
	}
	return lists.Map(lists.Filter(all, func(f Fact) bool { return f.Value != "" }), func(f Fact) Fact { return Fact{f.Name, wording.Printable(f.Value)} })
}

func fsyncTime(trials []result.Trial) string {
	s := stats.SpreadOf(lists.Filter(lists.Map(trials, func(t result.Trial) float64 { return t.Deployment.FsyncMS }), func(ms float64) bool { return ms > 0 }))
	return wording.When(s.N > 0, wording.Span(s.Median)+wording.When(s.Min < s.Max, fmt.Sprintf(" (%s to %s)", wording.Span(s.Min), wording.Span(s.Max))))
}

func library(t *result.Trial) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Library)), versions.IsKey)
	settings := lists.Map(names, func(name string) result.Setting { return result.Setting{Name: name, Value: t.Library[name]} })
	return wording.When(len(settings) > 0, t.Params.Lock+" ("+label.Describe(settings)+")")
}
