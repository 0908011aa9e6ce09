package library_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestLocksFollowAFailover(t *testing.T) {
	const key = "{failover}:stock"
	for _, topology := range []lockimpl.Topology{lockimpl.Cluster, lockimpl.Sentinel} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			deployment, target := deploy(t, containers.Config{
				Topology: topology, Faults: []containers.FaultKind{containers.Failover},
			})
			_, noPython := redistest.FindPython() // in CI, the other tests of redis-py fail without it
			lockers := map[string]lockimpl.Locker{}
			for _, a := range adapters {
				// redis-py 4.3.4 fails in its own code when it reloads a cluster's slots.
				if a.name == redisPy.name && (noPython != nil || topology == lockimpl.Cluster) {
					continue
				}
				lockers[a.name] = a.instance(t, target)
				require.NoError(t, hold(t, lockers[a.name], key+a.name, long).Release(t.Context()))
			}
			master, err := deployment.MasterOf(t.Context(), key)
			require.NoError(t, err)
			_, err = deployment.Strike(t.Context(), containers.Fault{Kind: containers.Failover, Node: master})
			require.NoError(t, err)

			// go-redis reloads a cluster's slots after a minute in any case.
			for name, locker := range lockers {
				require.EventuallyWithT(t, func(c *assert.CollectT) {
					_, err := acquire(t, locker, key+"-after-"+name, long, 3*time.Second)
					assert.NoError(c, err, name)
				}, 45*time.Second, 50*time.Millisecond)
			}
		})
	}
}
