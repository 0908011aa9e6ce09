package suite

import (
	"context"
	"os/exec"
	"regexp"
	"runtime"
	"time"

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
	e.Commit, e.Dirty = gitState(".")
	return e
}

// gitPatience bounds the wait for git, which reads the whole work tree.
const gitPatience = 10 * time.Second

var (
	headLine    = regexp.MustCompile(`(?m)^# branch\.oid ([0-9a-f]+)$`)
	changedLine = regexp.MustCompile(`(?m)^[^#\n]`)
)

// gitState returns the commit that is checked out in folder, or nothing. Files that
// git does not track leave the tree clean, since a run's own results are among them.
func gitState(folder string) (commit string, dirty bool) {
	ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
	defer cancel()
	git := exec.CommandContext(ctx, "git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no")
	git.Dir, git.WaitDelay = folder, time.Second
	status, err := git.Output()
	head := headLine.FindSubmatch(status)
	if err != nil || head == nil {
		return "", false
	}
	return string(head[1]), changedLine.Match(status)
}
