package redistest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// noSkipVariable is set by .ci/run, which provides all that the tests need.
const noSkipVariable = "LOCKBENCH_NO_SKIP"

// Need ends the test if err says that a tool or a right is missing. The test is
// skipped, except in CI, where it fails. Only NeedConditionalDelete skips there.
func Need(tb testing.TB, what string, err error) {
	tb.Helper()
	switch {
	case err == nil:
	case os.Getenv(noSkipVariable) != "":
		tb.Fatalf("this needs %s, and %s forbids a skip: %v", what, noSkipVariable, err)
	default:
		tb.Skipf("this needs %s: %v", what, err)
	}
}

// FindPython returns a Python that has redis-py.
var FindPython = sync.OnceValues(func() (string, error) {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.CommandContext(context.Background(), python, "-c", "import redis").Run() == nil {
			return python, nil
		}
	}
	return "", errors.New("no Python here can import redis")
})

// Python is FindPython for a test that needs one.
func Python(tb testing.TB) string {
	tb.Helper()
	python, err := FindPython()
	Need(tb, "redis-py", err)
	return python
}

// AsRoot runs a command that needs root, in clean-ups too. Only in CI does it use
// sudo, so that "make test" never raises its own rights.
func AsRoot(words ...string) error {
	if os.Geteuid() != 0 {
		if os.Getenv(noSkipVariable) == "" {
			return fmt.Errorf("only root can run %s", words[0])
		}
		words = append([]string{"sudo", "--non-interactive"}, words...)
	}
	if output, err := exec.CommandContext(context.Background(), words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", words, err, output)
	}
	return nil
}
