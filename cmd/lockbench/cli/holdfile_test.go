package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunAndAdviseReadAHoldFileAlike(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	const table = "op,state,ms\nbuy,ok,3\nbuy,failed,90\nsell,ok,70\nbuy,ok,5\nbuy,ok,n/a\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, "holds.csv"), []byte(table), 0o600))
	for _, command := range []string{"run", "advise"} {
		args := []string{command, "--dry-run", "--hold-file=~/holds.csv"}
		_, messages := runAdvised(t, 2, args...)
		assert.Contains(t, messages, `--hold-where "op=VALUE"`)
		_, messages = runAdvised(t, 0, append(args, "--hold-where", "op=buy", "--hold-where", "state!=failed")...)
		assert.Contains(t, messages, `read 2 samples from column "ms"; left out 1 row with no value`)
	}
}
