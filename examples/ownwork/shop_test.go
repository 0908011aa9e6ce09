package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/pgtest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

func TestTheCheckoutDoesNotOversell(t *testing.T) {
	t.Setenv("DATABASE_URL", pgtest.New(t).URL)
	run, err := bench.Run(t.Context(), bench.Trial{
		On:    containerstest.Single(t),
		Open:  lockimpl.Config{Algorithm: lockimpl.Lua}.Open,
		Store: openShop,
		Load:  workloads.Load{Keys: workloads.Keys{Count: 1}, Stock: 100, Duration: time.Second},
	})
	if err != nil {
		t.Fatal(err)
	}
	if run.Verdict != "held" || run.Sold == 0 {
		t.Fatalf("%s; sold %d, oversold %d; %s", run.Surprise(), run.Sold, run.Oversold, run.Broken)
	}
}

func TestTheCommandCatchesACommitAfterTheRelease(t *testing.T) {
	database := pgtest.New(t)
	t.Setenv("DATABASE_URL", database.URL)
	t.Setenv("LOCKBENCH_IMAGE", "")
	var report, messages strings.Builder
	args := strings.Fields("run --keys 1 --stock 1000 --waiting queue --commit after-release --duration 1s --runtime process --out " + t.TempDir())
	status := cli.Program{Stores: []cli.Store{{Name: "shop", Open: openShop}}}.Run(t.Context(), args, &report, &messages)
	text := strings.Join(strings.Fields(report.String()), " ")
	if status != 1 || !strings.Contains(text, "do not add up to 1000") || !strings.Contains(text, "release-before-commit") {
		t.Errorf("exit status %d\n%s%s", status, &report, &messages)
	}
	if left := database.Schemas(t); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAnInterruptedOpeningLeavesNoSchema(t *testing.T) {
	database := pgtest.New(t)
	t.Setenv("DATABASE_URL", database.URL)
	for wait := time.Duration(0); wait < 30*time.Millisecond; wait += time.Millisecond / 2 {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		if shop, err := openShop(ctx, workloads.Inventory{Items: 1, Units: 1}); err == nil {
			_ = shop.Close() // a failure shows below
		}
		cancel()
	}
	if left := database.Schemas(t); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
