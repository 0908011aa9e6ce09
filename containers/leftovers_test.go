package containers_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/containers/internal/owner"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/lockimpl"
)

// victimVariable makes the test binary a run of its own, in the named runtime.
const victimVariable = "LOCKBENCH_TEST_VICTIM"

// runVictim prints its mark, and then obeys lines of input, answering each.
func runVictim(name string) error {
	runtime, err := newRuntime(name)
	if err != nil {
		return err
	}
	fmt.Println(owner.Self())
	config := containers.Config{Runtime: runtime, Topology: lockimpl.Sentinel, Fsync: containers.FsyncOff, Faults: faults(containers.Pause)}
	var d *containers.Deployment
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); fmt.Println(strings.ReplaceAll(fmt.Sprint(err), "\n", " ")) {
		switch orders.Text() {
		case "start":
			d, err = config.Start(context.Background())
		case "pause":
			_, err = d.Strike(context.Background(), containers.Fault{Kind: containers.Pause, Node: 2})
		case "ping":
			err = d.Node(1).Ping(context.Background()).Err()
		case "close":
			err = d.Close()
		default:
			cluster := config
			cluster.Topology = lockimpl.Cluster
			wait, _ := time.ParseDuration(orders.Text())
			ctx, cancel := context.WithTimeout(context.Background(), wait)
			_, err = cluster.Start(ctx)
			cancel()
		}
	}
	return io.EOF
}

type victim struct {
	env
	cmd     *exec.Cmd
	orders  io.Writer
	answers *bufio.Scanner
	mark    string
}

func (e env) startVictim() *victim {
	v := &victim{env: e, cmd: exec.CommandContext(e.Context(), os.Args[0])}
	v.cmd.Env = append(os.Environ(), victimVariable+"="+e.name)
	var err error
	v.orders, err = v.cmd.StdinPipe()
	require.NoError(e, err)
	answers, err := v.cmd.StdoutPipe()
	require.NoError(e, err)
	require.NoError(e, v.cmd.Start())
	v.answers = bufio.NewScanner(answers)
	require.True(e, v.answers.Scan())
	v.mark = v.answers.Text()
	return v
}

func (v *victim) ask(order string) string {
	_, err := fmt.Fprintln(v.orders, order)
	require.NoError(v, err)
	require.True(v, v.answers.Scan())
	return v.answers.Text()
}

// belongings counts the victim's folders and servers, or its Docker objects.
func (v *victim) belongings() int {
	if v.name == "process" {
		cache, err := os.UserCacheDir()
		require.NoError(v, err)
		folders, _ := filepath.Glob(filepath.Join(cache, "lockbench", "data", v.mark+".*"))
		return len(folders) + v.servers()
	}
	api, err := testcontainers.NewDockerClientWithOpts(v.Context())
	require.NoError(v, err)
	filter := client.Filters{}.Add("label", "lockbench.owner="+v.mark)
	boxes, err := api.ContainerList(v.Context(), client.ContainerListOptions{All: true, Filters: filter})
	require.NoError(v, err)
	volumes, err := api.VolumeList(v.Context(), client.VolumeListOptions{Filters: filter})
	require.NoError(v, err)
	networks, err := api.NetworkList(v.Context(), client.NetworkListOptions{Filters: filter})
	require.NoError(v, err)
	return len(boxes.Items) + len(volumes.Items) + len(networks.Items)
}

// servers counts the processes that work in the victim's folders, on Linux.
func (v *victim) servers() (count int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.Contains(dir, v.mark+".") {
			count++
		}
	}
	return count
}

func (e env) clean() {
	if e.name == "process" {
		_, err := process.Clean(process.Config{})
		require.NoError(e, err)
		return
	}
	// Another run may be removing the same things, which the engine refuses.
	e.until("Clean succeeds", func() bool {
		_, err := docker.Clean(e.Context())
		return err == nil
	})
}

func TestNothingIsLeftAfterCloseCancelOrKill(t *testing.T) {
	inRuntimes(t, func(e env) {
		v := e.startVictim()
		for _, wait := range []string{"0s", "5ms", "700ms"} {
			require.Contains(e, v.ask(wait), "deadline exceeded")
			require.Zero(e, v.belongings(), "after a start that was given %s", wait)
		}
		for _, order := range []string{"start", "pause", "close", "close"} {
			require.Equal(e, "<nil>", v.ask(order), order)
		}
		require.Zero(e, v.belongings())

		require.Equal(e, "<nil>", v.ask("start"))
		e.clean()
		require.Equal(e, "<nil>", v.ask("ping"), "Clean touched a live run")
		require.Positive(e, v.belongings())

		require.NoError(e, v.cmd.Process.Kill())
		require.Error(e, v.cmd.Wait())
		if e.name == "process" && runtime.GOOS == "linux" {
			e.until("the servers end with their parent", func() bool { return v.servers() == 0 })
		}
		e.clean()
		require.Zero(e, v.belongings())
	})
}
