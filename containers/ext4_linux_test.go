package containers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/redistest"
)

// disk is an ext4 file system on a loop device.
type disk struct {
	*testing.T
	image, dir string
}

func newDisk(t *testing.T) disk {
	t.Helper()
	d := disk{t, filepath.Join(t.TempDir(), "ext4.img"), t.TempDir()}
	owner := fmt.Sprintf("root_owner=%d:%d", os.Getuid(), os.Getgid())
	redistest.Need(t, "root and xfsprogs", redistest.AsRoot("xfs_io", "-V"))
	redistest.Need(t, "e2fsprogs", redistest.AsRoot("mkfs.ext4", "-q", "-E", owner, d.image, "64M"))
	// The long commit interval keeps the kernel from syncing of its own accord.
	redistest.Need(t, "a loop device", redistest.AsRoot("mount", "-o", "loop,commit=600", d.image, d.dir))
	t.Cleanup(func() { require.NoError(t, redistest.AsRoot("umount", "--lazy", d.dir)) })
	return d
}

// losePower shuts the file system down without flushing its data or its journal.
// ext4 takes the same request for that as XFS.
func (d disk) losePower() {
	require.NoError(d, redistest.AsRoot("xfs_io", "-x", "-c", "shutdown", d.dir))
}

func (d disk) remount() {
	env{T: d.T}.until("the disk is idle", func() bool { return redistest.AsRoot("umount", d.dir) == nil })
	require.NoError(d, redistest.AsRoot("mount", "-o", "loop", d.image, d.dir))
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
