package containers_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/process"
)

// disk is an ext4 file system on a loop device.
type disk struct {
	*testing.T
	image, dir string
}

func newDisk(t *testing.T) disk {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("mounting needs root")
	}
	d := disk{t, filepath.Join(t.TempDir(), "ext4.img"), t.TempDir()}
	// The long commit interval keeps the kernel from syncing of its own accord.
	for _, command := range [][]string{{"mkfs.ext4", "-q", d.image, "64M"}, {"mount", "-o", "loop,commit=600", d.image, d.dir}} {
		if output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Skipf("no loop-mounted ext4 here: %v %s", err, output)
		}
	}
	t.Cleanup(func() { require.NoError(t, unix.Unmount(d.dir, unix.MNT_DETACH)) })
	return d
}

// losePower shuts the file system down without flushing its data or its journal.
func (d disk) losePower() {
	const shutdown, noLogFlush = 0x8004587d, 2
	root, err := os.Open(d.dir)
	require.NoError(d, err)
	require.NoError(d, unix.IoctlSetPointerInt(int(root.Fd()), shutdown, noLogFlush))
	require.NoError(d, root.Close())
}

func (d disk) remount() {
	env{T: d.T}.until("the disk is idle", func() bool { return unix.Unmount(d.dir, 0) == nil })
	output, err := exec.CommandContext(d.Context(), "mount", "-o", "loop", d.image, d.dir).CombinedOutput()
	require.NoError(d, err, string(output))
}

// The same writes go to a watched server and to an unwatched one on a disk that
// really loses its cache. Both must come back with the same keys.
func TestPowerLossAgreesWithARealDisk(t *testing.T) {
	keys := []string{"first", "before the sync", "before the rewrite", "last"}
	for fsync, want := range map[containers.Fsync][]string{containers.FsyncNo: keys[:3], containers.FsyncAlways: keys} {
		t.Run(fmt.Sprint(fsync), func(t *testing.T) {
			t.Parallel()
			disk := newDisk(t)
			onDisk, err := process.New(process.Config{Server: os.Getenv("LOCKBENCH_SERVER"), Dir: disk.dir})
			require.NoError(t, err)
			unwatched := env{t, "process", onDisk}.start(containers.Config{Fsync: fsync, Faults: faults(containers.Kill)})
			watched := env{t, "process", runtimeNamed(t, "process")}.start(containers.Config{Fsync: fsync, Faults: faults(containers.PowerLoss)})
			write := func(r rig) {
				r.set(1, keys[0])
				r.set(1, keys[2])
				require.NoError(t, r.Node(1).BgRewriteAOF(t.Context()).Err())
				r.until("the rewrite ends", func() bool { return r.infoHas(1, "aof_rewrite_in_progress:0") })
				r.set(1, keys[1])
				if fsync == containers.FsyncNo {
					r.sync(1)
				}
				r.set(1, keys[3])
			}
			write(unwatched)
			disk.losePower()
			active := unwatched.strike(killNode1)
			disk.remount()
			unwatched.heal(active)

			write(watched)
			watched.heal(watched.strike(powerNode1))
			for _, r := range []rig{unwatched, watched} {
				kept, err := r.Keys(t.Context(), "[^{]*")
				require.NoError(t, err)
				require.ElementsMatch(t, want, kept[0])
			}
		})
	}
}
