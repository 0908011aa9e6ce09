package containers_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

// The suite runs against another server or image when LOCKBENCH_SERVER or
// LOCKBENCH_IMAGE names one.
func newRuntime(name string) (containers.Runtime, error) {
	server, image := os.Getenv("LOCKBENCH_SERVER"), os.Getenv("LOCKBENCH_IMAGE")
	if name == "process" {
		return process.New(process.Config{Server: server})
	}
	if image == "" {
		image = docker.HostImage
	}
	return docker.New(context.Background(), docker.Config{Image: image, Server: server, Publish: name == "published"})
}

var runtimes sync.Map

func runtimeNamed(t *testing.T, name string) containers.Runtime {
	t.Helper()
	stored, _ := runtimes.LoadOrStore(name, sync.OnceValues(func() (containers.Runtime, error) { return newRuntime(name) }))
	once, _ := stored.(func() (containers.Runtime, error))
	runtime, err := once()
	if errors.Is(err, docker.ErrUnavailable) {
		redistest.Need(t, "Docker", err)
	}
	require.NoError(t, err)
	return runtime
}

func TestMain(m *testing.M) {
	logging.Disable()
	if name := os.Getenv(victimVariable); name != "" {
		fmt.Println(runVictim(name))
		os.Exit(1)
	}
	// These tests mostly wait for servers, so more can run than there are cores.
	_ = flag.Set("test.parallel", "6")
	os.Exit(m.Run())
}

// env is one test in one runtime.
type env struct {
	*testing.T
	name    string
	runtime containers.Runtime
}

// inRuntimes runs a test on processes, in Docker, and in any further runtimes.
func inRuntimes(t *testing.T, test func(env), more ...string) {
	t.Helper()
	t.Parallel()
	for _, name := range append([]string{"process", "docker"}, more...) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(env{t, name, runtimeNamed(t, name)})
		})
	}
}

// each runs a subtest for every value.
func each[T any](e env, values []T, test func(env, T)) {
	for _, value := range values {
		e.Run(fmt.Sprint(value), func(t *testing.T) {
			t.Parallel()
			test(env{t, e.name, e.runtime}, value)
		})
	}
}

var replicated = []lockimpl.Topology{lockimpl.Cluster, lockimpl.Sentinel}

// rig is a deployment under test.
type rig struct {
	env
	*containers.Deployment
}

func (e env) start(config containers.Config) rig {
	e.Helper()
	config.Runtime = e.runtime
	if err := config.Validate(); errors.Is(err, lockimpl.ErrUnsupported) {
		redistest.Need(e, "Linux", err)
	}
	r := rig{e, containerstest.Start(e.T, config)}
	e.Cleanup(func() {
		select {
		case err := <-r.Died():
			e.Error(err)
		default:
		}
	})
	return r
}

func faults(kinds ...containers.FaultKind) []containers.FaultKind { return kinds }

func (r rig) strike(fault containers.Fault) *containers.ActiveFault {
	r.Helper()
	active, err := r.Strike(r.Context(), fault)
	require.NoError(r, err)
	return active
}

func (r rig) heal(active *containers.ActiveFault) containers.Effect {
	r.Helper()
	require.NoError(r, active.Heal(r.Context()))
	effect := active.Effect()
	r.Logf("%v %s", effect.Undone.Sub(effect.Struck).Round(time.Millisecond), effect.Evidence)
	require.False(r, effect.Undone.Before(effect.Struck), "undone before it struck")
	require.Equal(r, effect.Loss == "", len(effect.Lost) == 0, "a loss comes with its keys")
	require.False(r, effect.ForFrom.Before(effect.Struck))
	require.True(r, strings.HasSuffix(effect.Evidence, "."))
	return effect
}

// client connects an instance as a lock would.
func (r rig) client(instance int) redis.UniversalClient {
	r.Helper()
	target, err := r.Target(instance)
	require.NoError(r, err)
	client := target.Clients(0)[0]
	r.Cleanup(func() { _ = client.Close() })
	return client
}

// plain connects to a target's first address, with no retries and no timeout.
func (r rig) plain(target lockimpl.Target, err error) *redis.Client {
	r.Helper()
	require.NoError(r, err)
	options := target.Options(target.Addrs[0])
	options.MaxRetries, options.DialerRetries, options.ReadTimeout = -1, 1, -1
	client := redis.NewClient(options)
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r rig) set(node int, key string) {
	r.Helper()
	require.NoError(r, r.Node(node).Set(r.Context(), key, "held", time.Hour).Err())
}

func (r rig) has(node int, key string) bool {
	r.Helper()
	found, err := r.Node(node).Exists(r.Context(), key).Result()
	require.NoError(r, err)
	return found == 1
}

func (r rig) master(key string) int {
	r.Helper()
	node, err := r.MasterOf(r.Context(), key)
	require.NoError(r, err)
	return node
}

func (r rig) infoHas(node int, text string) bool {
	return strings.Contains(r.Node(node).Info(r.Context()).Val(), text)
}

// setReplicated writes a key to its master and waits until every replica has it.
func (r rig) setReplicated(key string) {
	r.Helper()
	conn := r.Node(r.master(key)).Conn()
	defer func() { _ = conn.Close() }()
	require.NoError(r, conn.Set(r.Context(), key, "held", time.Hour).Err())
	replicas := r.Facts().Replicas / r.Facts().Masters
	require.EqualValues(r, replicas, conn.Wait(r.Context(), replicas, time.Minute).Val())
}

func (e env) until(what string, condition func() bool) {
	e.Helper()
	for giveUp := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		require.True(e, time.Now().Before(giveUp), "gave up waiting until %s", what)
	}
}

// background returns the outcome of a call that is expected to block.
func background(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}
