package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// maxTrials bounds a plan's combinations, and its trials with their repetitions.
const maxTrials = 10_000

// Matrix is a plan's combinations, none of them checked against the others yet.
type Matrix []*Combination

// Expand parses every value of the plan, and makes each combination. It starts
// nothing and connects to nothing. The first lock of the catalogue is the default.
func (p Plan) Expand(catalogue []Lock) (Matrix, error) {
	// A value that a stronger source overrides is still checked.
	for _, values := range append([]Values{p.Environment, p.Shared, p.Flags}, p.Groups...) {
		if err := values.check(catalogue, p.Stores); err != nil {
			return nil, err
		}
	}
	groups := p.Groups
	if len(groups) == 0 {
		groups = []Values{nil}
	}
	var matrix Matrix
	trials := 0
	holdFiles := map[holdSource]holdTimes{}
	for _, group := range groups {
		combinations, err := combine(p.resolve(group), maxTrials-trials)
		if err != nil {
			return nil, err
		}
		for _, values := range combinations {
			c := newCombination(catalogue, p.Stores)
			c.holdFile.read = holdFiles
			if err := c.apply(values); err != nil {
				return nil, err
			}
			trials += c.Repeat
			if trials > maxTrials {
				return nil, errTooMany
			}
			matrix = append(matrix, c)
		}
	}
	return matrix, nil
}

var errTooMany = fmt.Errorf("the plan has over %d trials; give fewer values or repetitions, or split it", maxTrials)

func newCombination(catalogue []Lock, stores []Store) *Combination {
	c := &Combination{catalogue: catalogue, lock: catalogue[0], Repeat: 1, Host: Host{Runtime: Auto}}
	c.stores = append(slices.Clone(stores), Store{Name: memoryStore}, Store{Name: redisStore})
	c.store = c.stores[0]
	c.Servers.Fsync, c.Load.Warmup, c.Load.Seed = containers.FsyncEverySec, 300*time.Millisecond, 1
	return c
}

// check reports every value that does not parse, up to a screenful.
func (v Values) check(catalogue []Lock, stores []Store) error {
	var errs []error
	for _, setting := range Settings {
		for _, value := range v[setting.Name] {
			if err := newCombination(catalogue, stores).set(setting, value); err != nil && len(errs) < 10 {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

func (c *Combination) set(setting Setting, value Value) error {
	err := errors.New("a value is missing")
	if value.Text != "" {
		err = setting.set(c, value.Text)
	}
	if err == nil {
		return nil
	}
	return setting.errorAt(value.Place, err)
}

func (c *Combination) apply(values Values) error {
	c.values = values
	for _, setting := range Settings {
		for _, value := range values[setting.Name] {
			if err := c.set(setting, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// combine gives each choice of one value from every axis.
func combine(values Values, limit int) ([]Values, error) {
	combinations := []Values{values}
	for _, setting := range Settings {
		axis := values[setting.Name]
		if setting.list || len(axis) < 2 {
			continue
		}
		if len(combinations)*len(axis) > limit {
			return nil, errTooMany
		}
		var next []Values
		for _, combination := range combinations {
			for _, value := range axis {
				chosen := maps.Clone(combination)
				chosen[setting.Name] = []Value{value}
				next = append(next, chosen)
			}
		}
		combinations = next
	}
	return combinations, nil
}

// Complete returns the combinations that can exist, each once, and the reasons for those
// that cannot; it is an error if none can. A combination with existing servers must
// have had its Servers.Topology set to theirs.
func (m Matrix) Complete() (combinations Matrix, skipped []result.Skip, err error) {
	return m.keep((*Combination).complete)
}

// Locking drops the combinations that take no lock, for a command that tests one.
func (m Matrix) Locking() (combinations Matrix, skipped []result.Skip, err error) {
	return m.keep(func(c *Combination) error {
		if c.isAtomic() {
			return lockimpl.ErrLockless
		}
		return nil
	})
}

// Place gives each combination whose servers lockbench starts its runtime, and its Host
// as it turned out. Like Complete, it drops the combinations that cannot exist there.
func (m Matrix) Place(runtime func(Host) (containers.Runtime, Host, error)) (combinations Matrix, skipped []result.Skip, err error) {
	return m.keep(func(c *Combination) (err error) {
		if c.IsExisting() && !c.storesOnRedis() {
			return nil
		}
		if c.Servers.Runtime, c.Host, err = runtime(c.Host); err != nil || c.IsExisting() {
			return err
		}
		return c.Servers.Validate()
	})
}

// ErrNothingToRun means that no combination of the settings can exist.
var ErrNothingToRun = errors.New("nothing to run")

// keep sorts the combinations into those that pass check and those that it finds
// unsupported. Any other error ends it.
func (m Matrix) keep(check func(*Combination) error) (combinations Matrix, skipped []result.Skip, err error) {
	// Combinations that differ only in what does not apply to them are one.
	type identity struct {
		params result.Params
		judged string
	}
	seen := map[identity]*Combination{}
	for _, c := range m {
		err := check(c)
		if err != nil && !errors.Is(err, lockimpl.ErrUnsupported) {
			return nil, nil, err
		}
		id := identity{c.Trial(1).Describe(), fmt.Sprint(c.expect, c.require, c.SLO, err)}
		switch {
		case seen[id] != nil && seen[id].lock.command != c.lock.command:
			return nil, nil, fmt.Errorf("two locks are both shown as %q, since passwords are hidden; give each a name of its own, in a plan", c.lock.Name)
		case seen[id] != nil:
			seen[id].Repeat = max(seen[id].Repeat, c.Repeat)
			continue
		case err != nil:
			skipped = append(skipped, result.Skip{Params: id.params, Reason: Reason(err)})
		default:
			combinations = append(combinations, c)
		}
		seen[id] = c
	}
	if len(combinations) == 0 {
		return nil, skipped, fmt.Errorf("%w: %s", ErrNothingToRun, skipped[0].Reason)
	}
	return combinations, skipped, nil
}

// Reason is the text of an error that wraps lockimpl.ErrUnsupported, for a skip.
func Reason(err error) string {
	return strings.Replace(err.Error(), lockimpl.ErrUnsupported.Error()+": ", "", 1)
}
