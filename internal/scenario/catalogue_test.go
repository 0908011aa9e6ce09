package scenario

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestEverySelectionHasItsScriptAndEveryScriptIsSelected(t *testing.T) {
	selected := map[id]bool{}
	for _, s := range All() {
		for _, v := range s.variants {
			selected[v.script] = true
		}
	}
	for _, probe := range cardrow.Probes {
		selected[id(probe)] = true
	}
	for _, row := range slices.Concat(cardrow.Contract, cardrow.Faults) {
		selected[id(row.ID)] = true
	}
	assert.Equal(t, slices.Sorted(maps.Keys(catalogue)), slices.Sorted(maps.Keys(selected)))
}

// compare pairs trials by their Params, so the results of an earlier release pair
// with today's only while these stay. That release wrote the file.
func TestScenariosKeepTheParamsThatWereReleased(t *testing.T) {
	text, err := os.ReadFile("testdata/released-params.jsonl")
	require.NoError(t, err)
	var today []result.Params
	for _, s := range All() {
		trials, err := s.Trials(nil)
		require.NoError(t, err)
		for _, trial := range trials {
			today = append(today, trial.Describe())
		}
	}
	for line := range bytes.Lines(text) {
		var released result.Params
		require.NoError(t, json.Unmarshal(line, &released))
		released.Runtime = "" // the suite adds it
		assert.True(t, slices.Contains(today, released), "%s", line)
	}
}

func TestRowsThatDoNotApplySayWhy(t *testing.T) {
	subject := Subject{Servers: containers.Config{Topology: lockimpl.Independent}}
	_, skipped := subject.Card()
	reasons := map[string]string{}
	for _, skip := range skipped {
		reasons[skip.Params.Variant] = skip.Reason
	}
	assert.Equal(t, map[string]string{cardrow.Failover: "independent nodes have no replica"}, reasons)
}
