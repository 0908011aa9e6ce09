package summary

import (
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
)

func decodeGzipped(t *testing.T, path string) *result.Results {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	data, err := io.ReadAll(text)
	require.NoError(t, err)
	r, err := result.Decode(data)
	require.NoError(t, err)
	return r
}

// The release that wrote format 1 made these files with verify. It printed these
// marks, and exited 1 for both.
func TestCardsOfFormat1OpenWithTheMarksThatTheyHad(t *testing.T) {
	for lock, want := range map[string]string{
		"del":     "pass pass pass FAIL pass FAIL pass pass pass pass violated violated held violated violated violated violated",
		"redsync": "pass pass pass pass pass pass pass pass FAIL pass violated violated held violated n/a violated violated",
	} {
		r := decodeGzipped(t, "testdata/verify-"+lock+"-format1.json.gz")
		assert.Equal(t, result.Format, r.Format)
		assert.Equal(t, result.Unexpected, r.Outcome())
		assert.Empty(t, CardCaveats(r))

		cards := Cards(r)
		require.Len(t, cards, 1)
		// A row that was added since then never ran.
		lines := lists.Filter(slices.Concat(cards[0].Contract, cards[0].Faults), func(l Line) bool { return l.Observed != neverRan })
		assert.Equal(t, want, strings.Join(lists.Map(lines, func(l Line) string { return string(l.Mark) }), " "), lock)
	}
}

func TestOnlyACardsRowsAreMigrated(t *testing.T) {
	r, err := result.Decode([]byte(`{"format":1,
		"skipped":[{"params":{"scenario":"contract","variant":"cancelled release frees"}}],
		"trials":[{"verdict":"held","params":{"scenario":"mine","variant":"power loss"}}]}`))
	require.NoError(t, err)
	assert.Equal(t, cardrow.CancelRelease, r.Skipped[0].Params.Variant)
	assert.Equal(t, "power loss", r.Trials[0].Params.Variant)
}
