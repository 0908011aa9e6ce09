package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/lockimpl"
)

// What follows a run's prefix in the three kinds of key.
const (
	loadKey  = "k"     // the clients'
	spareKey = "spare" // the witnesses'
	freshKey = "fresh" // taken once, to see that the lock works; never checked
)

// ErrKeysLeft means that a trial could not remove its keys from the servers.
var ErrKeysLeft = errors.New("keys may be left")

// keyspace is the keys of a run, as they are given to the lock.
type keyspace struct {
	prefix string
	// names has the load's keys and then the spare ones, by the checker's index.
	names []string
	load  int // how many are the load's

	spares, fresh atomic.Int64 // handed out so far
}

func newKeyspace(load, spares int) *keyspace {
	k := &keyspace{prefix: "lb:" + strings.ToLower(rand.Text()[:10]) + ":", names: make([]string, load+spares), load: load}
	for i := range load {
		k.names[i] = k.prefix + k.label(i)
	}
	return k
}

// label is what results call a key.
func (k *keyspace) label(index int) string {
	if index < k.load {
		return loadKey + strconv.Itoa(index+1)
	}
	return spareKey + strconv.Itoa(index-k.load+1)
}

// checkedPattern matches the load's and the spare keys on a server, however a
// library wraps their names.
func (k *keyspace) checkedPattern() string {
	return "*" + k.prefix + "[" + loadKey[:1] + spareKey[:1] + "]*"
}

// index finds the key of which a name on a server is a form. The name may have the
// prefix more than once: rueidislock stores PREFIX:k7 as PREFIX:0:PREFIX:k7.
func (k *keyspace) index(onServer string) (index int, found bool) {
	_, number, isLoad := strings.Cut(onServer, k.prefix+loadKey)
	if !isLoad {
		_, number, _ = strings.Cut(onServer, k.prefix+spareKey)
		index = k.load
	}
	digits := len(number) - len(strings.TrimLeft(number, "0123456789"))
	n, err := strconv.Atoi(number[:digits])
	return index + n - 1, err == nil
}

// nameTries bounds the search for a name that suits.
const nameTries = 5000

// newSpare returns the index of a spare key that has not been used. Its name is
// one that suits, if there is any.
func (k *keyspace) newSpare(suits func(name string) bool) int {
	index := k.load + int(k.spares.Add(1)) - 1
	for try := range nameTries {
		k.names[index] = k.prefix + k.label(index) + "-" + strconv.Itoa(try)
		if suits(k.names[index]) {
			break
		}
	}
	return index
}

// newFresh is newSpare for a key that the checker never hears of.
func (k *keyspace) newFresh(suits func(name string) bool) (name string) {
	for range nameTries {
		name = k.prefix + freshKey + strconv.FormatInt(k.fresh.Add(1), 10) + "."
		if suits(name) {
			break
		}
	}
	return name
}

func anyName(string) bool { return true }

// sweep counts the locks that are left, and removes every key of the run.
func (r *run) sweep(out *result.Trial) error {
	limit := choreTimeout
	if r.ctx.Err() != nil && !errors.Is(context.Cause(r.ctx), ErrServerFull) {
		limit = releaseTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), limit)
	defer cancel()
	err := r.servers.RemoveKeys(ctx, "*"+r.keys.prefix+"*", func(key string) {
		if strings.Contains(key, r.keys.prefix+loadKey) && lockimpl.IsLockKey(key) {
			out.LeakedKeys++
		}
	})
	// Servers that were deployed for the trial take their keys with them.
	if err != nil && (r.ctx.Err() == nil || out.Deployment.Runtime == "existing") {
		return fmt.Errorf("%w under %s, since a server hangs or refuses to remove them: %w", ErrKeysLeft, r.keys.prefix, err)
	}
	return nil
}
