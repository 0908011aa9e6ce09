package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/bench/check"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// releaseTimeout bounds each release.
	releaseTimeout = 5 * time.Second
	// grace is how long clients get to stop, before and again after their locks
	// are closed under them.
	grace = 2 * time.Second
	// choreTimeout bounds each piece of setting up and clearing away.
	choreTimeout = 30 * time.Second
)

// ErrKeysLeft means that a trial could not remove its keys from the servers.
var ErrKeysLeft = errors.New("keys may be left")

// Run runs one trial. A violation is a result, not an error. The result is
// worth keeping even with an error: it has what was measured until then, and is
// never held.
func Run(ctx context.Context, trial Trial) (result.Trial, error) {
	out := result.Trial{
		Params: trial.Describe(), Repetition: max(1, trial.Repetition), Expected: cmp.Or(trial.Expect, result.Held),
		Causes: map[result.Cause]int64{}, Warnings: append([]string{}, trial.Warnings...),
	}
	err := deployAndRun(ctx, trial, &out)
	if err != nil {
		err = withAdvice(err)
		out.Error = err.Error()
	} else if trial.Assess != nil {
		out.Checks = append(out.Checks, trial.Assess(&out)...)
	}
	out.Judge()
	return out, err
}

// withAdvice goes by the text, since a server's complaints reach us only as that.
func withAdvice(err error) error {
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, syscall.EMFILE.Error()):
		return fmt.Errorf("%w; raise the limit with ulimit -n, or use fewer instances", err)
	case strings.Contains(text, syscall.ENOSPC.Error()):
		return fmt.Errorf("%w; the disk is full", err)
	}
	return err
}

func deployAndRun(ctx context.Context, trial Trial, out *result.Trial) (err error) {
	if err := trial.check(); err != nil {
		return err
	}
	if err := trial.takeShare(ctx, out); err != nil {
		return err
	}
	servers := trial.On
	if servers == nil {
		if servers, err = trial.Deploy(ctx); err != nil {
			return fmt.Errorf("deploy: %w", err)
		}
		defer func() { err = errors.Join(err, servers.Close()) }()
	}
	describeServers(out, servers.Facts())
	r := newRun(ctx, trial, servers)
	defer r.abort(nil)
	defer r.closeLockers() // before their network goes
	if err := r.open(out); err != nil {
		return fmt.Errorf("open the lock: %w", err)
	}
	return r.execute(out)
}

// run is one trial in progress.
type run struct {
	Trial
	servers *containers.Deployment

	ctx   context.Context
	abort context.CancelCauseFunc
	// epoch is the end of the warm-up. Every time in a run counts from it.
	epoch time.Time

	prefix  string // of every key that the run makes
	keys    []string
	picker  *workloads.Picker
	stock   *workloads.Stock
	checker *check.Checker

	lockers      []lockimpl.Locker
	closeLockers func()
	traffic      lockimpl.Traffic
	clients      []*client
	// Releases go on after an abort, so their contexts do not come from ctx.
	acquiring, releasing *deadlines

	recorder *recorder
	faults   faultLog
}

func newRun(ctx context.Context, trial Trial, servers *containers.Deployment) *run {
	trial.Load = trial.Load.WithDefaults()
	trial.Load.Seed += int64(max(0, trial.Repetition-1)) << 32
	r := &run{Trial: trial, servers: servers, prefix: "lb:" + strings.ToLower(rand.Text()[:10]) + ":"}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.picker = r.Load.Keys.Picker(r.Load.Clients)
	r.keys = make([]string, r.picker.Count())
	for i := range r.keys {
		r.keys[i] = r.prefix + keyName(i)
	}
	r.stock = workloads.NewStock(len(r.keys))
	r.checker = check.New(check.Config{Keys: len(r.keys), Now: r.now, KeyName: keyName})
	r.recorder = newRecorder(r.Load, trial.Script != nil)
	r.closeLockers = sync.OnceFunc(func() {
		var closing sync.WaitGroup
		for _, locker := range r.lockers {
			closing.Go(func() { _ = locker.Close() }) // what it leaves shows as leaked keys
		}
		finishes(context.Background(), closing.Wait, releaseTimeout)
	})
	return r
}

func keyName(index int) string { return "k" + strconv.Itoa(index+1) }

// lockPattern matches the locks under test, however a library wraps their names.
func (r *run) lockPattern() string { return "*" + r.prefix + "k*" }

func (r *run) now() time.Duration { return time.Since(r.epoch) }

// open makes the instances and the clients.
func (r *run) open(out *result.Trial) error {
	for instance := 1; instance <= r.Load.Instances; instance++ {
		target, err := r.servers.Target(instance)
		if err != nil {
			return err
		}
		target.Traffic = &r.traffic
		out.Params.Topology = cmp.Or(out.Params.Topology, string(target.Topology))
		ctx, cancel := context.WithTimeout(r.ctx, choreTimeout)
		locker, err := r.Open(ctx, target)
		cancel()
		if err != nil {
			return err
		}
		r.lockers = append(r.lockers, locker)
	}
	if describer, ok := r.lockers[0].(lockimpl.Describer); ok {
		out.Library = describer.Describe()
	}
	for i := range r.Load.Clients {
		r.clients = append(r.clients, newClient(r, i))
	}
	return nil
}

func (r *run) execute(out *result.Trial) error {
	go r.guardServers()
	stopGuarding, err := r.guardExisting()
	if err != nil {
		return err
	}
	defer stopGuarding()
	watch, err := r.openWatch()
	if err != nil {
		return fmt.Errorf("probe the servers: %w", err)
	}
	meter := r.startMeter()
	start, err := r.awaitStart(out)
	if err != nil {
		watch.stop()
		return err
	}
	r.epoch = start.Add(r.Load.Warmup)
	r.acquiring = newDeadlines(r.ctx, r.epoch, r.Load.Timeout)
	r.releasing = newDeadlines(context.WithoutCancel(r.ctx), r.epoch, releaseTimeout)
	watch.start()

	if r.Script != nil {
		r.playScript(out)
	} else {
		r.driveLoad(meter)
	}
	outages := watch.stop()
	stopGuarding()
	r.closeLockers()
	err = r.summarise(out, meter, outages)
	r.summariseShard(out)
	return errors.Join(context.Cause(r.ctx), err, r.sweep(out))
}

// sweep counts the locks that are left, and removes every key of the run.
func (r *run) sweep(out *result.Trial) error {
	limit := choreTimeout
	if r.ctx.Err() != nil {
		limit = releaseTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), limit)
	defer cancel()
	err := r.servers.RemoveKeys(ctx, "*"+r.prefix+"*", func(key string) {
		if strings.Contains(key, r.prefix+"k") && lockimpl.IsLockKey(key) {
			out.LeakedKeys++
		}
	})
	// Servers that were deployed for the trial take their keys with them.
	if err != nil && (r.ctx.Err() == nil || out.Deployment.Runtime == "existing") {
		return fmt.Errorf("%w under %s, since a server hangs or refuses to remove them: %w", ErrKeysLeft, r.prefix, err)
	}
	return nil
}
