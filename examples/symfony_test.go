package examples

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/internal/redistest"
)

func TestSymfonyLockExcludesButALostReplyBlocksItsKeyForMinutes(t *testing.T) {
	const check = `require "Symfony/Component/Lock/autoload.php"; new Redis(); pcntl_errno();`
	redistest.Need(t, "symfony/lock", exec.CommandContext(t.Context(), "php", "-r", check).Run())
	lockbench := func(want int, args ...string) string {
		var output strings.Builder
		args = append(args, "--lock", "exec:php symfony-lock/adapter.php", "--runtime", "process", "--out", t.TempDir())
		require.Equal(t, want, cli.Run(t.Context(), args, &output, &output), &output)
		return strings.Join(strings.Fields(output.String()), " ")
	}
	lockbench(0, "run", "--clients", "8", "--instances", "2", "--keys", "1", "--hold", "1ms", "--duration", "500ms")
	require.Regexp(t, `with a TTL of 1 s\. Its key had 2\d\d s left`, lockbench(1, "replay", "symfony-lock/lost-reply.yaml"))
}
