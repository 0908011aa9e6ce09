package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const password = "hunter2xyz"

// keptSecret fails if the password is in the command's output or under the folder out.
func (s *shell) keptSecret(r *running) {
	s.Helper()
	s.kept(password, r)
}

// kept is keptSecret for any password.
func (s *shell) kept(password string, r *running) {
	s.Helper()
	assert.NotContains(s, r.said(), password, r.Args[2])
	_ = filepath.WalkDir(filepath.Join(s.dir, "out"), func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path) // a folder has none
		assert.NotContains(s, path+string(text), password, r.Args[2])
		return nil
	})
}

func TestAPasswordInAMistypedURLIsNeverShown(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, form := range []string{"redis//:%s@host", ":%s@host:6379", "redis+sentinel://u:%s@h", "redis://host?password=%s", "redis:/:a,%s@h"} {
		url := fmt.Sprintf(form, password)
		s.write("value.yaml", fmt.Sprintf("topology: %q", url))
		s.write("key.yaml", fmt.Sprintf("%q: 1", url))
		for _, args := range []string{
			"run --redis $URL", "run --lock $URL", "run --server $URL", "run --out $URL", "run --fault $URL", "run $URL",
			"run value.yaml", "run key.yaml", "$URL", "doctor $URL", "report $URL", "compare --paired $URL lua", "advise --survive $URL",
		} {
			s.keptSecret(s.run(2, "URL='"+url+"'; lockbench "+args))
		}
		s.keptSecret(s.run(0, "lockbench run --dry-run --name '"+url+"'"))
	}
	s.keptSecret(s.run(2, "lockbench run -a"+password))
}

func TestAPasswordInALocksCommandReachesOnlyTheLock(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"redis://u:%s@h", "--password %s", "--password=%s", "-a %s", "REDIS_PASS=%s", "%s"} {
		s := newShell(t)
		if form == "%s" {
			s.env = append(s.env, "LOCKBENCH_PASSWORD="+password)
		}
		// It fails, and gives its arguments both whole and with the password alone.
		s.write("lock.sh", `echo "$@" > got; echo "refused $* ($(grep -o 'hunter[0-9a-z]*' got))" >&2`)
		args := fmt.Sprintf(form, password)
		lock := "'exec:sh lock.sh " + args + "'"
		s.keptSecret(s.run(0, "lockbench run --dry-run --lock "+lock))
		failed := s.run(3, "lockbench run --out out/run --lock "+lock)
		s.keptSecret(failed)
		assert.Contains(t, failed.said(), "(***)")
		got, err := os.ReadFile(filepath.Join(s.dir, "got"))
		require.NoError(t, err)
		assert.Equal(t, args+"\n", string(got))
		if form == "--password %s" {
			s.keptSecret(s.run(0, "for f in md csv junit html benchfmt hlog; do lockbench report out/run --format $f; done"))
			s.keptSecret(s.run(3, "lockbench compare out/run out/run"))
			s.keptSecret(s.run(3, "lockbench compare --paired --budget 2s --out out/paired lua "+lock))
		}
	}
}
