package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/check"
	"github.com/lockbench/lockbench/internal/deployed"
	"github.com/lockbench/lockbench/internal/versions"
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
	}
	if trial.On == nil && !trial.KeepServers {
		defer func() { err = errors.Join(err, servers.Close()) }()
	}
	deployed.Describe(out, servers.Facts())
	for _, fault := range trial.Faults {
		if err := fault.Check(trial.Load.WithDefaults(), servers); err != nil {
			return err
		}
	}
	r := newRun(ctx, trial, servers)
	defer r.abort(nil)
	defer func() { _ = r.lockers.close() }() // before their network goes
	if err := r.open(out); err != nil {
		return fmt.Errorf("open the lock: %w", err)
	}
	defer func() { err = errors.Join(err, r.shop.close()) }()
	if err := r.openShop(); err != nil {
		return err
	}
	r.hireClients()
	return r.execute(out)
}

// run is one trial in progress.
type run struct {
	Trial
	servers *containers.Deployment

	ctx   context.Context
	abort context.CancelCauseFunc
	// healing is ctx for the undoing of faults. Servers that outlive the run are
	// healed even if it is cancelled.
	healing context.Context
	// epoch is the end of the warm-up. Every time in a run counts from it.
	epoch time.Time

	keys    *keyspace
	picker  *workloads.Picker
	checker *check.Checker
	shop    shop
	// storeTimeout bounds each call of the store.
	storeTimeout time.Duration

	lockers   lockers
	instances []*instance // the load's
	traffic   lockimpl.Traffic
	// clients has the workers, and then those that hold their other keys.
	clients []*client
	// failures counts their attempts and releases that failed.
	failures atomic.Int64
	// Releases go on after an abort, so their contexts do not come from ctx.
	acquiring, releasing *deadlines

	recorder *recorder
	faults   faultLog

	profile      profile
	witnesses    witnesses
	availability availability
	remarks      remarks
}

func newRun(ctx context.Context, trial Trial, servers *containers.Deployment) *run {
	trial.Load = trial.Load.WithDefaults()
	trial.Load.Seed += int64(max(0, trial.Repetition-1)) << 32
	r := &run{Trial: trial, servers: servers}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.Open = r.expiring(trial.Open)
	r.healing = r.ctx
	if trial.On != nil {
		r.healing = context.WithoutCancel(ctx)
	}
	r.picker = r.Load.Keys.Picker(r.Load.Clients)
	r.keys = newKeyspace(r.picker.Count(), trial.spareKeys())
	r.storeTimeout = max(r.Load.Timeout, releaseTimeout)
	r.checker = check.New(check.Config{Keys: len(r.keys.names), Now: r.now, KeyName: r.keys.label})
	r.recorder = newRecorder(r.Load, trial.Script != nil)
	return r
}

func (r *run) now() time.Duration { return time.Since(r.epoch) }

// open makes the instances.
func (r *run) open(out *result.Trial) error {
	target, err := r.servers.Target(1)
	if err != nil {
		return err
	}
	out.Params.Topology = cmp.Or(out.Params.Topology, string(target.Topology))
	for number := 1; number <= r.Load.Instances; number++ {
		in, err := r.openInstance(number, &r.traffic)
		if err != nil {
			return err
		}
		r.instances = append(r.instances, in)
	}
	if err := r.describeLock(out); err != nil {
		return err
	}
	return r.openWitnesses()
}

func (r *run) hireClients() {
	var parts []*client
	for i := range r.Load.Clients {
		c := newClient(r, i, r.instances[i%len(r.instances)])
		c.setKeysPerRequest(r.Load.KeysPerRequest)
		r.clients, parts = append(r.clients, c), append(parts, c.parts...)
	}
	r.clients = append(r.clients, parts...)
}

func (r *run) workers() []*client { return r.clients[:r.Load.Clients] }

// locks reports whether the clients call the lock, and so whether there is one to witness.
func (r *run) locks() bool { return r.shop.decrementer == nil }

// describeLock records what the lock says of itself, and refuses a load that says otherwise.
func (r *run) describeLock(out *result.Trial) (err error) {
	defer catchPanic(&err)
	locker := r.instances[0].Locker
	out.Library = versions.Describe(locker)
	queue, ok := locker.(interface{ Queues() bool })
	switch {
	case ok && queue.Queues():
		out.Params.Waiting = string(workloads.Queue)
	case r.Load.Waiting == workloads.Queue:
		return fmt.Errorf("%w: waiting queue needs a lock that has one; use lua with Config.Queue", lockimpl.ErrUnsupported)
	}
	return nil
}

func (r *run) execute(out *result.Trial) error {
	go r.abortIfServersFail()
	stopProtecting, err := r.protectExisting()
	if err != nil {
		return err
	}
	defer stopProtecting()
	if r.locks() {
		r.supervise(r.takeProfile, 2*choreTimeout+r.Load.Timeout)
	}
	if r.ctx.Err() != nil {
		return errors.Join(context.Cause(r.ctx), r.sweep(out))
	}
	if r.mayLoseKeys(out) {
		r.checker.ExpectLosses()
	}
	r.prepareAvailability()
	meter := r.startMeter()
	start, err := r.awaitStart(out)
	if err != nil {
		return errors.Join(err, r.sweep(out))
	}
	r.epoch = start.Add(r.Load.Warmup)
	r.acquiring = newDeadlines(r.ctx, r.epoch, r.Load.Timeout)
	r.releasing = newDeadlines(context.WithoutCancel(r.ctx), r.epoch, releaseTimeout)
	r.startShop()
	r.startAvailability()

	if r.Script != nil {
		r.playScript(out)
	} else {
		r.driveLoad(meter)
	}
	outages := r.stopAvailability()
	out.Cost = meter.cost()
	r.testExclusion()
	stopProtecting()
	broken := r.lockers.close()
	err = r.summarise(out, meter, outages)
	r.summariseShard(out)
	if broken != nil && r.Script != nil && len(out.Faults) > 0 {
		// A script can end while its fault still blocks a call.
		out.Warnings, broken = append(out.Warnings, broken.Error()), nil
	}
	return errors.Join(cmp.Or(context.Cause(r.ctx), broken), err, r.sweep(out))
}

// mayLoseKeys reports whether anything is known that could take a key from the lock.
func (r *run) mayLoseKeys(out *result.Trial) bool {
	disturbed := len(r.Faults) > 0 || r.Script != nil || out.Deployment.Runtime == "existing"
	return disturbed && !r.profile.empty()
}
