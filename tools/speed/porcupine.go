package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/anishathalye/porcupine"
)

// porcupineSide times only the checking of a ready history, of 64 clients that
// each ask again as soon as they have released. On one key its time and memory
// grow with the square of the history, so it gets far fewer holds than the
// harness makes, which flatters it.
func porcupineSide(keys, holds int) side {
	type call struct {
		key     int
		acquire bool
	}
	model := porcupine.Model{
		Init: func() any { return false },
		Step: func(held, input, _ any) (bool, any) {
			acquire := input.(call).acquire
			return held.(bool) != acquire, acquire
		},
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			byKey := make([][]porcupine.Operation, keys)
			for _, op := range history {
				byKey[op.Input.(call).key] = append(byKey[op.Input.(call).key], op)
			}
			return byKey
		},
	}
	return side{fmt.Sprintf("Porcupine, %dk holds", holds/1000), func() (float64, error) {
		defer debug.FreeOSMemory()
		history := make([]porcupine.Operation, 0, 2*holds)
		var asked [64]int64
		for i := range int64(holds) {
			key, client := rand.IntN(keys), rand.IntN(len(asked))
			history = append(history,
				porcupine.Operation{Input: call{key, true}, Call: asked[client], Return: 4*i + 1},
				porcupine.Operation{Input: call{key, false}, Call: 4*i + 2, Return: 4*i + 3})
			asked[client] = 4*i + 4
		}
		start := time.Now()
		if !porcupine.CheckOperations(model, history) {
			return 0, errors.New("a sound history was refused by Porcupine")
		}
		return float64(holds) / time.Since(start).Seconds(), nil
	}}
}
