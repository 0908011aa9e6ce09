package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

const (
	probePeriod = 10 * time.Millisecond
	// A probe fails if it takes longer than minPatience plus a few times what it
	// took before any fault.
	minPatience = 100 * time.Millisecond
	probeTTL    = 5 * time.Second
)

// span is a stretch of a run's time.
type span struct {
	from, to time.Duration
	open     bool // it had not ended when the run did
}

// watch measures when the servers cannot grant a free key. The clients cannot
// tell: their waits mix outages with contention, backoff, and their driver's own
// delays. So a built-in lock probes fresh keys beside them, on every master, from
// instance 1 and from each instance that a fault names.
type watch struct {
	run     *run
	lockers []lockimpl.Locker
	lanes   []*lane

	stopping chan struct{}
	running  sync.WaitGroup
}

type lane struct {
	locker   lockimpl.Locker
	key      string
	probes   int
	patience time.Duration
	outages  []span
}

// openWatch returns a watch with no lanes for a trial that leaves its servers
// alone.
func (r *run) openWatch() (*watch, error) {
	w := &watch{run: r, stopping: make(chan struct{})}
	var instances []int
	if r.Script != nil && r.Probe.Algorithm != "" {
		instances = []int{1}
	}
	for _, fault := range r.Faults {
		if !fault.InHolder() {
			instances = append(append(instances, 1), fault.Instances...)
		}
	}
	slices.Sort(instances)
	for _, instance := range slices.Compact(instances) {
		if err := w.addLanes(instance); err != nil {
			w.stop()
			return nil, err
		}
	}
	return w, nil
}

func (w *watch) addLanes(instance int) error {
	r := w.run
	target, err := r.servers.ObserverTarget(instance)
	if err != nil {
		return err
	}
	config := r.Probe
	if target.Topology == lockimpl.Independent {
		config.Algorithm = lockimpl.RedLock
	}
	config.Algorithm = cmp.Or(config.Algorithm, lockimpl.Lua)
	locker, err := config.Open(r.ctx, target)
	if err != nil {
		return err
	}
	w.lockers = append(w.lockers, locker)
	keys := []string{r.prefix + "probe" + strconv.Itoa(instance) + ":"}
	if config.Algorithm != lockimpl.RedLock {
		if keys, err = lockimpl.SpreadKeys(r.ctx, target, keys[0]); err != nil {
			return err
		}
	}
	for _, key := range keys {
		l := &lane{locker: locker, key: key}
		if err := l.calibrate(r.ctx); err != nil {
			return err
		}
		w.lanes = append(w.lanes, l)
	}
	return nil
}

// calibrate takes the quickest of a few probes, lest one slow moment hide outages.
// The first is left out: it connects, and a quiet server syncs it at once.
func (l *lane) calibrate(ctx context.Context) (err error) {
	l.patience = probeTTL
	quickest := probeTTL
	for good, giveUp := 0, time.Now().Add(choreTimeout); ctx.Err() == nil && time.Now().Before(giveUp); {
		start := time.Now()
		if _, err = l.probe(ctx); err != nil {
			time.Sleep(probePeriod)
		} else if good++; good > 1 {
			quickest = min(quickest, time.Since(start))
		}
		if good == 4 {
			l.patience = minPatience + 2*quickest
			return nil
		}
	}
	return errors.Join(err, ctx.Err())
}

// probe locks and releases a fresh key, and returns when the grant came.
func (l *lane) probe(ctx context.Context) (time.Time, error) {
	acquiring, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	l.probes++
	lease, err := l.locker.Acquire(acquiring, l.key+strconv.Itoa(l.probes), probeTTL)
	granted := time.Now()
	if err != nil {
		return granted, err
	}
	releasing, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	if err := lease.Release(releasing); !errors.Is(err, lockimpl.ErrNotHeld) {
		return granted, err
	}
	return granted, nil
}

func (w *watch) start() {
	for _, l := range w.lanes {
		w.running.Go(func() { w.follow(l) })
	}
}

// follow probes until the watch stops, or a little longer to see an outage end.
func (w *watch) follow(l *lane) {
	r := w.run
	down := false
	var giveUp time.Time
	for r.ctx.Err() == nil {
		start := r.now()
		ended, err := l.probe(r.ctx)
		if err != nil && !down {
			l.outages = append(l.outages, span{from: start})
		}
		if err != nil || down {
			outage := &l.outages[len(l.outages)-1]
			outage.to, outage.open = ended.Sub(r.epoch), err != nil
		}
		pause := probePeriod
		if down = err != nil; down {
			pause = time.Millisecond
		}
		select {
		case <-w.stopping:
			if giveUp.IsZero() {
				giveUp = time.Now().Add(grace)
			}
			if !down || time.Now().After(giveUp) {
				return
			}
		default:
		}
		time.Sleep(pause)
	}
}

// stop returns the times after the warm-up at which any lane was down, in order.
func (w *watch) stop() []span {
	close(w.stopping)
	w.running.Wait()
	for _, locker := range w.lockers {
		_ = locker.Close() // nothing is measured any more
	}
	var all, merged []span
	for _, l := range w.lanes {
		all = append(all, l.outages...)
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range all {
		if last := len(merged) - 1; last >= 0 && s.from <= merged[last].to {
			merged[last].to, merged[last].open = max(merged[last].to, s.to), merged[last].open || s.open
		} else if s.to > 0 {
			merged = append(merged, span{max(0, s.from), s.to, s.open})
		}
	}
	return merged
}
