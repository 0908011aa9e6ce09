package redistest

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// needDelExVariable is set by .ci/test-servers for a server that must have the command.
const needDelExVariable = "LOCKBENCH_NEED_DELEX"

// ConditionalDelete returns "delex" or "delifeq" for a server such as "redis 8.4.0",
// or "" if it has neither. It goes by the version, so that it can check code that
// asks the server.
func ConditionalDelete(tb testing.TB, server string) string {
	tb.Helper()
	var (
		product      string
		major, minor int
	)
	_, err := fmt.Sscanf(server, "%s %d.%d", &product, &major, &minor)
	require.NoError(tb, err, server)
	switch {
	case product == "redis" && (major > 8 || major == 8 && minor >= 4):
		return "delex"
	case product == "valkey" && major >= 9:
		return "delifeq"
	}
	return ""
}

// NeedConditionalDelete is ConditionalDelete, but skips the test if there is none.
// It does so even in CI, which runs the test again on newer servers.
func NeedConditionalDelete(tb testing.TB, server string) string {
	tb.Helper()
	command := ConditionalDelete(tb, server)
	if command == "" {
		require.Empty(tb, os.Getenv(needDelExVariable), "%s has no conditional delete, and %s forbids a skip", server, needDelExVariable)
		tb.Skipf("this needs Redis 8.4 or Valkey 9.0, not %s", server)
	}
	return command
}
