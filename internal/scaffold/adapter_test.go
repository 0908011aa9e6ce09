package scaffold_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/internal/scaffold"
	"github.com/lockbench/lockbench/internal/subprocess"
	"github.com/lockbench/lockbench/internal/versions"
	"github.com/lockbench/lockbench/lockimpl"
)

// Both are older than the versions in lockbench's go.mod.
const (
	goRedis, oldGoRedis = "github.com/redis/go-redis/v9", "v9.5.1"
	redsync, oldRedsync = "github.com/go-redsync/redsync/v4", "v4.12.1"
)

// toolchains has a script that fails where a language cannot run, and a library whose
// version its adapter must name.
var toolchains = map[string]struct{ check, library string }{
	"go":     {"go mod download", goRedis},
	"python": {"python3 -c 'import redis'", "redis"},
	"php":    {"php --ri redis && php --ri pcntl", "phpredis"},
	"ruby":   {"ruby -r redis -e 1", "redis"},
	"node":   {`NODE_PATH=/usr/share/nodejs node -e 'require("redis")'`, "redis"},
	"java":   {"javac --release 17 --version", "java"},
}

// start runs init in a new project, and the commands that it prints before lockbench's own.
func start(t *testing.T, language string) *project {
	t.Helper()
	p := newProject(t)
	switch language {
	case "python":
		python, err := exec.LookPath(redistest.Python(t))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(p.bin, "python3"), []byte("#!/bin/sh\nexec "+python+` "$@"`), 0o777))
	case "go":
		p.write("go.mod", fmt.Sprintf("module example.com/shop\n\ngo 1.18\n\nrequire (\n%s %s\n%s %s\n)\n", goRedis, oldGoRedis, redsync, oldRedsync))
		p.write("shop.go", fmt.Sprintf("package shop\n\nimport _ %q\n", redsync+"/redis/goredis/v9"))
	}
	p.need(language, toolchains[language].check)
	printed, status := p.try("lockbench init " + language)
	require.Zero(t, status, printed)
	_, next, _ := strings.Cut(printed, "Try it as it is:\n")
	preparation, _, found := strings.Cut(next, "  lockbench verify")
	require.True(t, found, printed)
	p.run(0, preparation)
	return p
}

func (p *project) verify(want int) string {
	p.Helper()
	return searchUntil(p.T, want, func(budget string) (string, int) {
		return p.try("lockbench verify --lock exec:lockcheck/run.sh --budget " + budget + " --out " + p.TempDir())
	})
}

func TestEachAdapterPassesVerifyUntilItsReleaseIsAPlainDEL(t *testing.T) {
	t.Parallel()
	for _, language := range scaffold.Languages {
		t.Run(language.Name, func(t *testing.T) {
			t.Parallel()
			p := start(t, language.Name)
			require.Equal(t, 3, strings.Count(p.read("lockcheck/"+language.Adapter), "REPLACE"), "two marks, and the line that tells of them")
			p.speaksTheProtocol(toolchains[language.Name].library)
			p.verify(0)
			p.breakRelease(language.Adapter)
			p.run(0, "lockcheck/build.sh")
			// A kill can show it first: the clean-up after a broken call removes the next holder's key.
			require.Regexp(t, `FAIL (excludes|one holder at a time|leaves another's key alone|[a-z ]+: the lock itself is to blame)`, p.verify(1))
			if language.Name == "go" {
				p.runsThePinnedVersions()
			}
		})
	}
}

// speaksTheProtocol checks what verify does not: a user's login and database, and each status.
func (p *project) speaksTheProtocol(library string) {
	const password = `"é\ <&>`
	ctx, cancel := context.WithTimeout(p.Context(), 2*time.Minute)
	defer cancel()
	server := redistest.Start(p, "user default off")
	require.NoError(p, server.Admin.Do(ctx, "ACL", "SETUSER", "shop", "on", ">"+password, "~*", "+@all").Err())
	command := subprocess.Command(fmt.Sprintf("env 'PATH=%s:%s' '%s/lockcheck/run.sh'", p.bin, os.Getenv("PATH"), p.dir))

	_, err := command.Open(ctx, lockimpl.Target{Topology: lockimpl.Independent, Addrs: []string{server.Addr}})
	require.ErrorIs(p, err, lockimpl.ErrUnsupported)

	locker, err := command.Open(ctx, lockimpl.Target{Topology: lockimpl.Single, Addrs: []string{server.Addr}, Username: "shop", Password: password, DB: 3})
	require.NoError(p, err)
	defer func() { require.NoError(p, locker.Close()) }()
	require.Regexp(p, `^v?\d+`, versions.In(versions.Describe(locker))[library])

	lease, err := locker.Acquire(ctx, "stock:{é}", time.Minute)
	require.NoError(p, err)
	require.Contains(p, server.Admin.Info(ctx, "keyspace").Val(), "db3:keys=1,expires=1")
	_, err = locker.Acquire(ctx, "stock:{é}", time.Minute)
	require.ErrorIs(p, err, lockimpl.ErrBusy)
	require.NoError(p, lease.Release(ctx))

	lease, err = locker.Acquire(ctx, "stock:{é}", time.Minute)
	require.NoError(p, err)
	require.NoError(p, server.Admin.FlushAll(ctx).Err())
	require.ErrorIs(p, lease.Release(ctx), lockimpl.ErrNotHeld)
}

// runsThePinnedVersions puts redsync in the Go adapter, as a user would.
func (p *project) runsThePinnedVersions() {
	t := p.T
	adapter, err := os.ReadFile("testdata/pinned/adapter.go")
	require.NoError(t, err)
	p.write("lockcheck/adapter.go", string(adapter))
	p.run(0, "go mod tidy; lockcheck/build.sh; lockbench run lockcheck/plan.yaml --duration 300ms --out out")

	require.Equal(t, oldGoRedis+" "+oldRedsync, p.run(0, "go list -m -f {{.Version}} "+goRedis+" "+redsync))
	results, err := result.Load(filepath.Join(p.dir, "out"))
	require.NoError(t, err)
	require.Subset(t, versions.In(results.Trials[0].Library), map[string]string{goRedis: oldGoRedis, redsync: oldRedsync})
	require.Contains(t, p.run(0, "lockbench report out --format md"), redsync+" "+oldRedsync)
}
