package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/redis/go-redis/v9"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/lockbench/lockbench/bench/result"
)

const module = "github.com/lockbench/lockbench"

// release is set by the linker, in builds from a checkout.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return cmp.Or(release, "(devel)")
}

// environment leaves empty what the system will not tell.
func environment() result.Environment {
	e := result.Environment{
		Lockbench: version(), Go: runtime.Version(), GoRedis: redis.Version(),
		OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.GOMAXPROCS(0),
	}
	e.Kernel, _ = host.KernelVersion()
	if cpus, err := cpu.Info(); err == nil && len(cpus) > 0 {
		e.CPU = cpus[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		e.MemoryMB = int(memory.Total >> 20)
	}
	return e
}
