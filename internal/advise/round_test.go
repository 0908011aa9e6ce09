package advise

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFiguresAreWrittenAsAPersonWould(t *testing.T) {
	for want, got := range map[string]string{
		"8.2 ms": AboutMS(8.16), "1.2 s": AboutMS(1204), "12,000": About(12345), "53%": Odds(0.527), "1 in 1 million": Odds(1e-6),
		"1 in 990": atMost(1 / 999.9), "p99 was 51 ms": roundedUp("p99 was 50.012 ms"),
	} {
		require.Equal(t, want, got)
	}
}

func TestRoundingKeepsItsDirectionAndItsDigits(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		v := math.Pow(10, 12*source.Float64()-6)
		down, up := significant(v, 2, math.Floor), significant(v, 2, math.Ceil)
		require.LessOrEqual(t, down, v)
		require.GreaterOrEqual(t, up, v)
		require.InEpsilon(t, down, up, 0.101)
		require.Equal(t, up, significant(up, 2, math.Ceil))
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(up, 'e', -1, 64), "e")
		require.LessOrEqual(t, len(mantissa), len("1.2"))
	}
}
