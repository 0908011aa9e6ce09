package main

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/cmd/lockbench/cli"
)

func TestTheLockPassesEveryCheckOfVerify(t *testing.T) {
	t.Setenv("LOCKBENCH_IMAGE", "")
	var card, messages strings.Builder
	args := []string{"verify", "--budget", "10s", "--runtime", "process", "--out", t.TempDir()}
	status := cli.Run(t.Context(), args, &card, &messages, cli.Lock{Name: "mine", Open: open})
	if status != 0 || !strings.Contains(card.String(), " passed") {
		t.Errorf("exit status %d\n%s%s", status, &card, &messages)
	}
}
