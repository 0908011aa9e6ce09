package cli

import (
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
	"github.com/lockbench/lockbench/workloads"
)

// Lock is a lock of your own, under the name that --lock takes.
type Lock struct {
	Name string
	Open lockimpl.Opener
}

// Store is work of your own, with its invariant, under the name that --store takes.
type Store struct {
	Name string
	Open workloads.StoreOpener
}

// catalogue lists the names of the lock setting. The first is the default.
func catalogue(own []Lock) (locks []plan.Lock) {
	for _, lock := range own {
		locks = append(locks, plan.Lock{Name: lock.Name, Adapter: plan.Anywhere(lock.Open)})
	}
	for _, algorithm := range []lockimpl.Algorithm{lockimpl.Lua, lockimpl.DelEx, lockimpl.RedLock, lockimpl.Del, lockimpl.GetDel, lockimpl.None, lockimpl.Atomic} {
		locks = append(locks, plan.Lock{Name: string(algorithm)})
	}
	return append(locks,
		plan.Lock{Name: "redsync", Adapter: redsync.Options{}},
		plan.Lock{Name: "redislock", Adapter: redislock.Options{}},
		plan.Lock{Name: "rueidislock", Adapter: rueidislock.Options{}},
	)
}
