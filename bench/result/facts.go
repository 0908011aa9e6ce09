package result

import (
	"fmt"
	"maps"
	"slices"
)

// Fact is one line about the machine, the servers or the versions.
type Fact struct{ Name, Value string }

func facts(r *Results) []Fact {
	env := r.Environment
	distinct := func(of func(*Trial) string) string {
		var seen []string
		for i := range r.Trials {
			if v := of(&r.Trials[i]); v != "" && !slices.Contains(seen, v) {
				seen = append(seen, v)
			}
		}
		return list(seen, 8)
	}
	all := []Fact{
		{"Started", when(!r.Started.IsZero(), r.Started.Format("2006-01-02 15:04:05 -07:00"))},
		{"Machine", join(", ", env.CPU, when(env.Cores > 0, Count(env.Cores, "core")),
			when(env.MemoryMB > 0, Digits(float64(env.MemoryMB)/1024)+" GB"))},
		{"Shards", when(len(r.Generators) > 1, fmt.Sprintf("%d, each with its own keys; the machine is the first one's", len(r.Generators)))},
		{"System", join(" ", join("/", env.OS, env.Arch), env.Kernel)},
		{"Runtime", env.Runtime},
		{"Server", distinct(func(t *Trial) string { return t.Deployment.Server })},
		{"Image", distinct(func(t *Trial) string { return t.Deployment.Image })},
		{"Network", distinct(func(t *Trial) string { return t.Deployment.Network })},
		{"Storage", distinct(func(t *Trial) string { return t.Deployment.Storage })},
		{"One fsync", fsyncTime(r.Trials)},
		{"Lock libraries", distinct(library)},
		{"Versions", join(", ", when(env.Lockbench != "", "lockbench "+env.Lockbench), env.Go, when(env.GoRedis != "", "go-redis "+env.GoRedis))},
	}
	return each(filter(all, func(f Fact) bool { return f.Value != "" }), func(f Fact) Fact { return Fact{f.Name, Printable(f.Value)} })
}

func fsyncTime(trials []Trial) string {
	s := spread(filter(each(trials, func(t Trial) float64 { return t.Deployment.FsyncMS }), func(ms float64) bool { return ms > 0 }))
	return when(s.N > 0, Span(s.Median)+when(s.Min < s.Max, fmt.Sprintf(" (%s to %s)", Span(s.Min), Span(s.Max))))
}

func library(t *Trial) string {
	settings := each(slices.Sorted(maps.Keys(t.Library)), func(name string) Setting { return Setting{name, t.Library[name]} })
	return when(len(settings) > 0, t.Params.Lock+" ("+describe(settings)+")")
}
