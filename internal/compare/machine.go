package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/versions"
	"github.com/lockbench/lockbench/internal/wording"
)

// sameMachine doubts a comparison across machines, and notes what else changed
// under the code.
func (r *Remarks) sameMachine(base, next result.Environment) bool {
	// Machines of one type report slightly different amounts.
	if math.Abs(float64(next.MemoryMB-base.MemoryMB)) < 0.1*float64(base.MemoryMB) {
		next.MemoryMB = base.MemoryMB
	}
	for _, change := range differences(
		fact{"kernel", base.Kernel, next.Kernel}, fact{"Go", base.Go, next.Go}, fact{"go-redis", base.GoRedis, next.GoRedis},
	) {
		r.note("%s", change)
	}
	changes := differences(
		fact{"the CPU", base.CPU, next.CPU}, fact{"the system", base.OS + "/" + base.Arch, next.OS + "/" + next.Arch},
		fact{"the number of cores", fmt.Sprint(base.Cores), fmt.Sprint(next.Cores)},
		fact{"the memory in MB", fmt.Sprint(base.MemoryMB), fmt.Sprint(next.MemoryMB)},
	)
	for _, change := range changes {
		r.doubt("a different machine, so speeds are not judged: %s; run both on one, or use --paired", change)
	}
	return len(changes) == 0
}

// sameServers is sameMachine for one trial's deployment.
func (r *Remarks) sameServers(base, next result.Deployment) bool {
	for _, change := range differences(fact{"the server", base.Server, next.Server}) {
		r.note("%s", change)
	}
	changes := differences(fact{"the runtime", base.Runtime, next.Runtime}, fact{"the network", base.Network, next.Network})
	for _, change := range changes {
		r.doubt("different servers, so speeds are not judged: %s", change)
	}
	return len(changes) == 0
}

// noteVersions names the libraries of the new side's lock, and those that changed.
func (t *Trial) noteVersions(base, next *result.Trial) {
	t.Versions = wording.Printable(versions.List(next.Library))
	was, is := versions.In(base.Library), versions.In(next.Library)
	for _, library := range slices.Sorted(maps.Keys(was)) {
		if was[library] != is[library] {
			t.note("the base ran %s %s", library, was[library])
		}
	}
}

type fact struct{ name, base, next string }

func differences(facts ...fact) (changes []string) {
	for _, f := range facts {
		if f.base != f.next {
			changes = append(changes, fmt.Sprintf("%s was %q and is %q", f.name, f.base, f.next))
		}
	}
	return changes
}

func settingDifferences(base, next result.Params) []string {
	var facts []fact
	after := next.Settings()
	for i, setting := range base.Settings() {
		facts = append(facts, fact{setting.Name, setting.Value, after[i].Value})
	}
	return differences(facts...)
}
