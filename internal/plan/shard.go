package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/workloads"
)

// slotMargin is for a shard to clear one trial away, and connect for the next.
const slotMargin = 2 * time.Second

var errOneValue = errors.New("it takes one value: each shard is a process of its own, and all have the same start")

func setShard(c *Combination, text string) (err error) {
	if c.shard.Count != 0 {
		return errOneValue
	}
	index, count, ok := strings.Cut(text, "/")
	if !ok {
		return fmt.Errorf("%q is not like 2/3, for the second shard of three", text)
	}
	if c.shard.Count, err = parseInt(strings.TrimSpace(count), 1, workloads.MaxShards); err != nil {
		return fmt.Errorf("the number of shards: %w", err)
	}
	if c.shard.Index, err = parseInt(strings.TrimSpace(index), 1, c.shard.Count); err != nil {
		return fmt.Errorf("%w: shards count from 1", err)
	}
	return nil
}

func setStart(c *Combination, text string) error {
	if !c.shard.Start.IsZero() {
		return errOneValue
	}
	start, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
	if seconds, numberErr := strconv.ParseUint(text, 10, 32); numberErr == nil {
		start, err = time.Unix(int64(seconds), 0), nil
	}
	switch {
	case err != nil || start.IsZero():
		return fmt.Errorf("%q is not a time with its zone, such as 2030-01-31T09:00:00Z, nor Unix seconds, as date +%%s prints", text)
	case time.Until(start) > workloads.MaxDuration:
		return fmt.Errorf("%q is over %.0f days away; check it, and this host's clock", text, workloads.MaxDuration.Hours()/24)
	}
	c.shard.Start = start.UTC()
	return nil
}

// completeShard refuses or skips a combination in the same way on every shard, so that all
// count the same slots.
func (c *Combination) completeShard() error {
	switch sharded := c.given("shard"); {
	case !sharded && !c.given("start"):
		return nil
	case !sharded:
		return errors.New("start is the time at which shards begin; add shard, such as 1/3")
	case !c.given("start"):
		return errors.New("shard needs start, the same on every shard, such as the output of: echo $(($(date +%s) + 60))")
	case !c.IsExisting():
		return errors.New("shard needs redis: all shards load one deployment that is already running")
	case c.SeekCapacity:
		return errors.New("rate max cannot go with shard, since shards cannot agree on the next step; give several rates")
	}
	if !c.given("instances") {
		c.Load.Instances *= c.shard.Count
		c.values["instances"] = []Value{{Text: strconv.Itoa(c.Load.Instances)}}
	}
	share, err := c.Load.Divide(workloads.Share{Index: 1, Count: c.shard.Count})
	if err != nil {
		return unsupported("%v", err)
	}
	stalls := slices.ContainsFunc(c.faultSpecs, func(spec faultSpec) bool { return spec.Kind == containers.Stall })
	if share.Instances == 1 && isExec(c.lock.Name) && stalls {
		return unsupported("stall stops an exec lock's whole process, so it needs more instances than shards")
	}
	for _, threshold := range slices.Concat(c.SLO, c.require) {
		c.shard.Require = append(c.shard.Require, threshold.String())
	}
	return nil
}

// TakeSlots moves the start of each sharded trial to the end of those before it.
// A slot's length depends on the settings alone, so shards agree without talking.
func TakeSlots(trials []*bench.Trial) error {
	if len(trials) == 0 {
		return nil
	}
	first := trials[0].Shard
	next := first.Start
	for _, t := range trials {
		if t.Shard.Share != first.Share || !t.Shard.Start.Equal(first.Start) {
			return errors.New("shard and start must be the same for every trial of a plan; give them as flags")
		}
		if first.Count > 0 {
			t.Shard.Start, next = next, next.Add(t.Load.Warmup+t.Load.Duration+t.Load.Timeout+slotMargin)
		}
	}
	return nil
}

// Assess judges a trial by the text of a threshold. It is for result.Merge.
func Assess(threshold string, trial *result.Trial) (result.Check, error) {
	parsed, err := ParseThreshold(threshold)
	if err != nil {
		return result.Check{}, err
	}
	return parsed.Check(trial), nil
}
