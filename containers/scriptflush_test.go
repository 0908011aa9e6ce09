package containers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
)

func TestScriptFlushTakesEffectOnlyIfAClientHadCachedAScript(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Faults: faults(containers.ScriptFlush, containers.ClockJump)})
	flush := containers.Fault{Kind: containers.ScriptFlush, Node: 1}
	require.False(t, r.heal(r.strike(flush)).Took)

	r.set(1, lockA)
	r.heal(r.strike(containers.Fault{Kind: containers.ClockJump, Node: 1, By: time.Second}))
	require.False(t, r.heal(r.strike(flush)).Took, "the clock jump's script is not the lock's")

	hash, err := r.client(1).ScriptLoad(t.Context(), "return 1").Result()
	require.NoError(t, err)
	effect := r.heal(r.strike(flush))
	require.True(t, effect.Took)
	require.Equal(t, "Node 1 forgot 1 cached script.", effect.Evidence)
	require.Empty(t, effect.Loss)
	require.ErrorContains(t, r.client(1).EvalSha(t.Context(), hash, nil).Err(), "NOSCRIPT")
	require.True(t, r.has(1, lockA))
}
