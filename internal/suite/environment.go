package suite

import (
	"runtime"

	"github.com/redis/go-redis/v9"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/lockbench/lockbench/bench/result"
)

// environment leaves empty what the system will not tell.
func environment(version string) result.Environment {
	e := result.Environment{
		Lockbench: version, Go: runtime.Version(), GoRedis: redis.Version(),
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
