package process_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/containerstest"
)

// Redis 7.0 starts in any case. CI also runs this on servers that would not.
func TestAServerStartsWhenTheLocaleIsNotInstalled(t *testing.T) {
	for _, variable := range []string{"LANG", "LC_COLLATE", "LC_ALL"} {
		t.Setenv(variable, "xx_XX.UTF-8")
	}
	require.NoError(t, containerstest.Single(t).Node(1).Ping(t.Context()).Err())
}
