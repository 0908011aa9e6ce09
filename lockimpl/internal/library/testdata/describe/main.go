// Describe prints the versions that a program records. A test binary has no
// such record of its dependencies.
package main

import (
	"context"
	"fmt"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
)

func main() {
	target := lockimpl.Target{Topology: lockimpl.Single, Addrs: []string{"127.0.0.1:1"}}
	for _, open := range []lockimpl.Opener{redsync.Options{}.Open, redislock.Options{}.Open, rueidislock.Options{}.Open} {
		locker, err := open(context.Background(), target)
		if err != nil {
			panic(err)
		}
		facts := locker.(lockimpl.Describer).Describe()
		fmt.Println(facts["library"], facts["version"], facts["driver_version"])
	}
}
