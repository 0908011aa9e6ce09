package search

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
)

func TestAnOverlapNeedsTwoHoldersWithNoReasonToStop(t *testing.T) {
	r, overlaps := rand.New(rand.NewPCG(3, 3)), 0
	past, future := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for range 1000 {
		p := &play{searcher: &searcher{}, Schedule: Schedule{TTL: time.Second}, ctx: t.Context()}
		good := 0
		for c := range client(r.IntN(clientCount)) {
			h := &hold{client: c, granted: past, until: future}
			if reason := pick(r, nil, nil, &h.until, &h.told, &h.ended, &h.excused); reason != nil {
				*reason = past
			} else {
				good++
			}
			p.holds = append(p.holds, h)
		}
		p.judge()
		require.Equal(t, good > 1, p.broke(result.PropertyOverlap))
		overlaps += len(p.breaches)
	}
	require.Positive(t, overlaps)
}
