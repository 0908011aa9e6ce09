package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/plan"
)

// A new setting fails this test until it has a plan here, or is declared no axis.
func TestEverySettingIsAnAxisThatReportsTellApart(t *testing.T) {
	// These judge, repeat or place a trial, take a list, or say how to read a file.
	noAxis := []string{"expect", "require", "slo", "repeat", "reuse", "fault", "redis", "tls-ca", "tls-cert", "tls-key", "shard", "start", "out",
		"hold-column", "hold-where", "hold-count", "hold-unit", "hold-decimal"}
	plans := map[string]string{
		"name": "[a, b]", "lock": "[lua, del]", "topology": "[single, sentinel]", "replicas": "[1, 2], topology: sentinel",
		"transport": "[pipelined, pool]", "renew": "[on, off]", "fence": "[on, off]", "ack": "[none, wait], topology: sentinel",
		"waiting": "[poll, backoff]", "retry-delay": "[1ms, 2ms]", "ttl": "[1s, 2s]", "node-timeout": "[1s, 2s]", "timeout": "[1s, 2s]",
		"clients": "[1, 2]", "instances": "[1, 2]", "keys": "[1, own]", "skew": "[0, 1]", "hold": "[0, 1ms]", "rate": "[1, 2]",
		"arrivals": "[constant, poisson], rate: 1", "fsync": "[off, always]", "probe": "[kill, clock-jump]",
		"restart-delay": "[on, off], probe: kill",
		"duration":      "[1s, 2s]", "warmup": "[0, 1s]", "seed": "[1, 2]", "rtt": "[0, 1ms]", "disk-latency": "[0, 1ms]",
		"runtime": "[docker, process]", "image": "[a, b]", "server": "[a, b]",
		"store": "[memory, redis]", "stock": "[1, unlimited]", "commit": "[before-release, after-release]",
		"keys-per-request": "[1, 2]", "key-order": "[sorted, random], keys-per-request: 2",
		"hold-file": "[" + writeHolds(t, "1ms") + ", " + writeHolds(t, "2ms") + "]",
	}
	for _, setting := range plan.Settings {
		if slices.Contains(noAxis, setting.Name) {
			continue
		}
		require.Contains(t, plans, setting.Name)
		both := params(t, "{"+setting.Name+": "+plans[setting.Name]+"}")
		require.Len(t, both, 2, "%s folds into one trial", setting.Name)
		name := label.Namer(both)
		assert.NotEqual(t, name(both[0]), name(both[1]), "progress lines leave out %s", setting.Name)
	}
}

func TestLocksThatDifferOnlyInAPasswordAreNotFolded(t *testing.T) {
	_, _, err := read(`lock: ["exec:true -a one", "exec:true -a two"]`)
	require.ErrorContains(t, err, `both shown as "exec:true -a ***"`)
}
