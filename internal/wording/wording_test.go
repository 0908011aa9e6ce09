package wording

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/lists"
)

func TestFiguresAreWrittenToThreeDigits(t *testing.T) {
	require.Equal(t, []string{"0", "0.0412", "999", "1k", "41.2k", "1M"}, lists.Map([]float64{0, 0.04123, 999.4, 999.5, 41_249, 999_999}, Short))
	require.Equal(t, []string{"0 ms", "6.97 µs", "0.01 ms", "-1.5 ms", "1 s", "1,234 s"}, lists.Map([]float64{0, 0.00697, 0.009999, -1.5, 999.9, 1_234_000}, Span))
}
