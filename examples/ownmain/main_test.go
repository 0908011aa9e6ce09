package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/cmd/lockbench/cli"
)

func TestTheLockPassesEveryCheckOfVerify(t *testing.T) {
	t.Setenv("LOCKBENCH_IMAGE", "")
	var card, messages strings.Builder
	args := []string{"verify", "--budget", "3s", "--runtime", "process", "--out", t.TempDir()}
	status := cli.Run(t.Context(), args, &card, &messages, cli.Lock{Name: "mine", Open: open})
	text := strings.Join(strings.Fields(card.String()), " ")
	if !strings.Contains(text, "github.com/redis/go-redis/v9 v"+redis.Version()) {
		t.Errorf("the card does not name the go-redis that was linked:\n%s", &card)
	}
	// On a busy machine, so short a search may not reach every property.
	unreached := strings.Count(text, "raise --budget")
	want := fmt.Sprintf("%d passed, 5 n/a.", 5-unreached)
	if (status == 0) != (unreached == 0) || strings.Contains(text, "FAIL") || !strings.HasSuffix(text, want) {
		t.Errorf("exit status %d\n%s%s", status, &card, &messages)
	}
}
