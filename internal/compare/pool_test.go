package compare

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/resulttest"
)

func TestAPoolLaysOutagesEndToEnd(t *testing.T) {
	slice := resulttest.CalmTrial()
	slice.Params.Duration, slice.Seconds = "2s", 2
	slice.Outages, slice.UnavailableMS = []result.Outage{{FromMS: 100, ToMS: 400}}, 300
	whole := pool([]*result.Trial{&slice, &slice})
	assert.Equal(t, []result.Outage{{FromMS: 100, ToMS: 400}, {FromMS: 2100, ToMS: 2400}}, whole.Outages)
	assert.Equal(t, 600.0, whole.UnavailableMS)
}
