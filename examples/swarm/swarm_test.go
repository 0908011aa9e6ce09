//go:build swarm

// This test makes the local Docker engine a swarm for a minute, so it runs only
// with "go test -tags swarm".
package swarm_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

// patience bounds each command, and each wait.
const patience = 3 * time.Minute

// shell runs a script, in clean-ups too, and returns what it printed.
func shell(t *testing.T, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, "sh", "-ec", script)
	command.Stderr, command.WaitDelay = t.Output(), time.Second
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

func awaitNoOutput(t *testing.T, script string) {
	t.Helper()
	for giveUp := time.Now().Add(patience); shell(t, script) != ""; time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(giveUp), "this still prints something: %s", script)
	}
}

// buildImage makes an image of lockbench and this machine's shell, so that no
// registry is needed. Swarm pulls no image that is named by its id.
func buildImage(t *testing.T) (id string) {
	t.Setenv("ROOT", t.TempDir())
	id = shell(t, `
		CGO_ENABLED=0 go build -trimpath -o "$ROOT/bin/lockbench" ../../cmd/lockbench
		cp -L --parents /bin/sh /bin/cat $(ldd /bin/sh /bin/cat | grep -o '/[^ ]*\.so[^ ]*' | sort -u) "$ROOT"
		chmod -R a+rX "$ROOT"
		tar -c -C "$ROOT" . | docker import -`)
	t.Cleanup(func() { shell(t, "docker image rm "+id) })
	return id
}

// startSwarm makes the engine a swarm of one node, on loopback, until the test ends.
func startSwarm(t *testing.T) {
	const bridge = "docker_gwbridge"
	hasBridge := func() bool {
		return slices.Contains(strings.Fields(shell(t, "docker network ls --format {{.Name}}")), bridge)
	}
	hadBridge := hasBridge()
	shell(t, "docker swarm init --listen-addr 127.0.0.1 --advertise-addr 127.0.0.1 --data-path-addr 127.0.0.1")
	t.Cleanup(func() {
		shell(t, "docker swarm leave --force") // its secrets and the ingress network go with it
		if !hadBridge && hasBridge() {
			awaitNoOutput(t, "docker network inspect --format '{{range .Containers}}{{.Name}}{{end}}' "+bridge)
			shell(t, "docker network rm "+bridge)
		}
	})
}

func TestTheStackRunsThreeShardsThatMergeToTheServersOwnCount(t *testing.T) {
	require.Regexp(t, "^unix://", shell(t, "docker context inspect --format {{.Endpoints.docker.Host}}"), "the engine must be this machine's")
	require.Equal(t, "inactive", shell(t, "docker info --format {{.Swarm.LocalNodeState}}"), "the engine is in a swarm, which this test will not touch")
	image := buildImage(t)
	cluster := containerstest.Start(t, containers.Config{Topology: lockimpl.Cluster})
	results, seed := t.TempDir(), cluster.Node(1).Options()
	var counts []func() int64
	for node := 1; node <= cluster.Facts().Masters; node++ {
		counts = append(counts, redistest.CountGrants(t, cluster.Node(node)))
	}

	startSwarm(t)
	for name, value := range map[string]string{
		"IMAGE": image, "RESULTS": results, "OWNER": fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "SHARDS": "3",
		"REDIS": "redis://" + seed.Addr, "PASSWORD": seed.Password, "START": fmt.Sprint(time.Now().Unix() + 20),
	} {
		t.Setenv(name, value)
	}
	shell(t, `printf %s "$PASSWORD" | docker secret create lockbench-password -`)
	t.Cleanup(func() {
		shell(t, "docker stack rm lockbench")
		awaitNoOutput(t, "docker ps --all --quiet --filter label=com.docker.stack.namespace=lockbench")
	})
	shell(t, "docker stack deploy --detach --resolve-image never --compose-file stack.yaml lockbench")
	awaitNoOutput(t, `[ "$(docker service ps --quiet --filter desired-state=shutdown lockbench_shard | wc -l)" = 3 ] || echo running`)
	t.Log(shell(t, "docker service ps --no-trunc --format '{{.Name}} {{.CurrentState}} {{.Error}}' lockbench_shard"))
	t.Log(shell(t, "docker service logs --raw lockbench_shard 2>&1"))
	t.Log(shell(t, `"$ROOT/bin/lockbench" merge "$RESULTS"/shard-* --out "$RESULTS/whole"`))

	whole, err := result.Load(filepath.Join(results, "whole"))
	require.NoError(t, err)
	require.Len(t, whole.Generators, 3)
	trial, counted := whole.Trials[0], int64(0)
	for _, count := range counts {
		counted += count()
	}
	t.Logf("the shards checked %d grants, and the masters counted %d", trial.Exposure.Grants, counted)
	require.Equal(t, result.Held, trial.Verdict)
	require.Equal(t, string(lockimpl.Cluster), trial.Params.Topology)
	require.Equal(t, counted, trial.Exposure.Grants)
}
