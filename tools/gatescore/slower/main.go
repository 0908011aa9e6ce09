// Slower is lockbench with a known regression: its default lock is lua, with
// useless arithmetic before each attempt. No count changes, so only timing can
// catch it.
package main

import (
	"context"
	"log"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/lockimpl"
)

// work is the steps of arithmetic. The linker sets it.
var work = "0"

type padded struct {
	lockimpl.Locker
	steps int
}

func (p padded) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	spin(p.steps) //nolint:staticcheck // its only effect is the time that it takes
	return p.Locker.Acquire(ctx, key, ttl)
}

//go:noinline
func spin(steps int) (x uint64) {
	for range steps {
		x = x*6364136223846793005 + 1
	}
	return x
}

func main() {
	steps, err := strconv.Atoi(work)
	if err != nil {
		log.Fatal(err)
	}
	cli.Main(cli.Lock{Name: "padded", Open: func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		lua, err := lockimpl.Config{Algorithm: lockimpl.Lua}.Open(ctx, target)
		if err != nil {
			return nil, err
		}
		return padded{lua, steps}, nil
	}})
}
