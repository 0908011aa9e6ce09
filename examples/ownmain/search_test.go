package main

import (
	"testing"
	"time"

	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/containers/containerstest"
)

func TestNoScheduleBreaksTheLock(t *testing.T) {
	run, err := search.Run(t.Context(), search.Config{On: containerstest.Single(t), Open: open, Budget: 5 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	if run.Verdict != "held" {
		t.Fatal(run.Surprise())
	}
}
