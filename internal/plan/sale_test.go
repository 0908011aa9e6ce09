package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
)

func writeHolds(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "holds.csv")
	require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
	return path
}

func TestStoresMakeAnAxisAndShowNoPassword(t *testing.T) {
	const text = `store: "memory,postgres://me:a,redis,hunter2@db/one, postgres://db/two?password=hunter2,redis"`
	stores := lists.Map(params(t, text), func(p result.Params) string { return p.Store })
	assert.Equal(t, []string{"", "postgres://me@db/one", "postgres://db/two", "redis"}, stores)
	matrix, _, err := read(text)
	require.NoError(t, err)
	assert.Equal(t, "--lock lua --store postgres://me@db/one", matrix[1].Flags(1))
}

func TestABadStoreIsRefusedWithoutItsPassword(t *testing.T) {
	for _, text := range []string{
		"postgres:/me:x,hunter2,y@db", "mysql://me:hunter2@db", "host=db password=hunter2", "me:hunter2@db", "postgres://me:x/hunter2@db",
	} {
		_, _, err := read(fmt.Sprintf("store: %q", text))
		require.ErrorContains(t, err, "postgres://HOST:PORT", text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestWhatASaleCannotBeIsRefused(t *testing.T) {
	for text, reason := range map[string]string{
		"store: postgres":                      "it takes memory, redis, or a URL",
		"stock: 0":                             "write unlimited",
		"{keys: 2, keys-per-request: 3}":       "needs at least as many keys",
		"{keys: own, keys-per-request: 2}":     "needs at least as many keys",
		`rate: "100 for 1s then 5,000 for 1s"`: "no comma",
		`rate: "100 for 2s, 3000 for 1s"`:      `join stages with "then"`,
		"rate: 100 for 2s 3000 for 1s":         `join stages with "then"`,
		"rate: 100 to 500":                     `is not like "3000 for 1s"`,
		"{hold: 1ms, hold-file: x}":            "drop one",
		"hold-unit: ms":                        "add hold-file",
		"hold-file: missing.csv":               "plan.yaml:1",
		"{rate: 1 for 1s, fault: kill at=2s}":  "after the trial's 1s",
	} {
		_, _, err := read(text)
		assert.ErrorContains(t, err, reason, text)
	}
}

func TestStagesSetTheDuration(t *testing.T) {
	both := params(t, `{rate: ["100 for 1 s, then 1 to 5 for 2s", 7], duration: 9s}`)
	assert.Equal(t, []string{"100 for 1s then 1 to 5 for 2s", "3s", "", "9s"}, []string{both[0].Stages, both[0].Duration, both[1].Stages, both[1].Duration})
}

func TestAHoldFileInAFlagOverridesThePlansHold(t *testing.T) {
	p, err := plan.Parse("plan.yaml", []byte("hold: 1s"))
	require.NoError(t, err)
	p.Flags = plan.Values{"hold-file": {{Text: writeHolds(t, "id,took\n1,3\n2,5")}}, "hold-column": {{Text: "took"}}, "hold-unit": {{Text: "ms"}}}
	matrix, _, err := complete(p)
	require.NoError(t, err)
	assert.Equal(t, "2 samples, p50=3ms p99=5ms max=5ms", matrix[0].Trial(1).Describe().Hold)
}
