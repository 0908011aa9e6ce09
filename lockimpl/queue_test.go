package lockimpl_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// line has a holder, and waiters that join its queue one by one.
type line struct {
	fixture
	config  lockimpl.Config
	holder  lockimpl.Lease
	length  int64
	granted chan int // each waiter's number, while it holds
}

func newLine(f fixture, grace time.Duration) *line {
	l := &line{fixture: f, config: lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true, NodeTimeout: grace}, granted: make(chan int)}
	l.holder = f.acquire(f.open(1, l.config), "k", time.Hour)
	return l
}

func (l *line) join(ctx context.Context, number int, locker lockimpl.Locker) (answer chan error) {
	answer = make(chan error, 1)
	go func() {
		lease, err := locker.Acquire(ctx, "k", time.Hour)
		if err == nil {
			l.granted <- number
			err = lease.Release(ctx)
		}
		answer <- err
	}()
	l.length++
	l.awaitLength()
	return answer
}

func (l *line) awaitLength() {
	master, err := l.servers.MasterOf(l.Context(), "k")
	l.must(err)
	l.await("the queue has its waiters", func() bool { return l.servers.Node(master).LLen(l.Context(), "k:queue{k}").Val() == l.length })
}

func (l *line) expect(numbers ...int) {
	l.Helper()
	l.must(l.holder.Release(l.Context()))
	for _, want := range numbers {
		select {
		case got := <-l.granted:
			if got != want {
				l.Fatalf("waiter %d came before %d", got, want)
			}
		case <-time.After(9 * time.Second):
			l.Fatalf("waiter %d was not woken", want)
		}
	}
}

func TestTheQueueIsFirstComeFirstServedAcrossInstances(t *testing.T) {
	for _, topology := range []lockimpl.Topology{lockimpl.Single, lockimpl.Cluster} {
		// With so long a grace, only a release can wake a waiter in time.
		l := newLine(start(t, containers.Config{Topology: topology}), time.Minute)
		lockers := []lockimpl.Locker{l.open(1, l.config), l.open(2, l.config), l.open(3, l.config)}
		for number := range 7 {
			l.join(t.Context(), number, lockers[number*2%3])
		}
		l.expect(0, 1, 2, 3, 4, 5, 6)
		l.await("no key is left", func() bool { return l.keys("k*") == 0 })
	}
}

func TestAWaiterThatGivesUpLeavesTheQueue(t *testing.T) {
	l := newLine(start(t, containers.Config{}), time.Minute)
	locker := l.open(1, l.config)
	ctx, cancel := context.WithCancel(t.Context())
	answer := l.join(ctx, 0, locker)
	l.join(t.Context(), 1, locker)
	cancel()
	if err := <-answer; !errors.Is(err, context.Canceled) {
		t.Errorf("Acquire: %v", err)
	}
	l.length--
	l.awaitLength()
	l.expect(1)
}

func TestDeadAndFrozenWaitersDoNotBlockTheQueue(t *testing.T) {
	l := newLine(start(t, containers.Config{Faults: []containers.FaultKind{containers.Partition}}), time.Second)
	dead := l.open(2, l.config)
	l.join(t.Context(), 0, dead)
	l.join(t.Context(), 1, l.open(3, l.config))
	l.join(t.Context(), 2, l.open(1, l.config))
	l.must(dead.Close())
	l.strike(containers.Fault{Kind: containers.Partition, Node: 1, Instances: []int{3}})
	l.expect(2)
}
