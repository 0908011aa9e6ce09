package cli_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
)

func runDoctor(t *testing.T, want int, args ...string) string {
	t.Helper()
	status, output := runHidingPassword(t.Context(), t, append([]string{"doctor"}, args...)...)
	require.Equal(t, want, status, output)
	for line := range strings.SplitSeq(output, "\n") {
		if !strings.HasPrefix(line, "lockbench: ") {
			require.LessOrEqual(t, utf8.RuneCountInString(line), 80, line)
		}
	}
	return output
}

func TestDoctorExitsByWhatEndangersLocks(t *testing.T) {
	t.Parallel()
	pki := redistest.NewPKI(t)
	node := pki.Start(t, "appendonly yes", "appendfsync always", redistest.User("+@connection +info +config|get +time"))
	require.Regexp(t, `persistence +ok`, runDoctor(t, 0, overTLS(pki, node.TLSAddr)...))

	require.NoError(t, node.Admin.Do(t.Context(), "CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru").Err())
	output := runDoctor(t, 1, overTLS(pki, node.TLSAddr)...)
	require.Regexp(t, `eviction +danger`, output)
	require.Contains(t, output, "Fix: Set maxmemory-policy noeviction")

	require.NoError(t, node.Admin.ACLSetUser(t.Context(), "bench", "-info", "-config").Err())
	output = runDoctor(t, 0, overTLS(pki, node.TLSAddr)...)
	require.Regexp(t, `eviction +unknown`, output)
	require.Contains(t, output, "what is unknown may be one")

	require.Contains(t, runDoctor(t, 3, "--redis", benchURL("redis", redistest.ClosedPort(t))), "check that Redis listens")
}

func TestDoctorTriesThisMachine(t *testing.T) {
	t.Parallel()
	output := runDoctor(t, 0, "--runtime", "process")
	require.Regexp(t, `(?s)process +ok +Started (redis|valkey) \d.*fsync +ok.*open files`, output)
	require.NotContains(t, output, "docker")
	if runtime.GOOS == "linux" {
		require.Regexp(t, `power loss +ok`, output)
	}
}

func TestDoctorFailsIfTheChosenRuntimeCannotStartAServer(t *testing.T) {
	t.Setenv("DOCKER_HOST", "tcp://"+redistest.ClosedPort(t))
	require.Regexp(t, `(?s)docker +no.*process +ok`, runDoctor(t, 0, "--runtime", "auto"))
	require.Contains(t, runDoctor(t, 3, "--runtime", "docker"), "Start Docker")

	broken := filepath.Join(t.TempDir(), "redis-server")
	require.Regexp(t, `(?s)docker +no.*process +no`, runDoctor(t, 3, "--runtime", "auto", "--server", broken))
	require.NoError(t, os.WriteFile(broken, []byte("#!/bin/sh\nexit 1\n"), 0o700))
	require.Regexp(t, `process +no`, runDoctor(t, 3, "--runtime", "process", "--server", broken))
}
