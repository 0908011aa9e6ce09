package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// ClockJump moves the expiry of every key on a node.
const ClockJump FaultKind = "clock-jump"

// jumpScript brings every expiry ARGV[2] ms nearer, provided that a key which
// matches ARGV[1] has one. It returns how many keys it moved, and then the
// names of those that match.
const jumpScript = `
local matching, all = {}, 0
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
  if redis.call('PEXPIRETIME', key) > 0 then table.insert(matching, key) end
end
if #matching > 0 then
  for _, key in ipairs(redis.call('KEYS', '*')) do
    local at = redis.call('PEXPIRETIME', key)
    if at > 0 then
      redis.call('PEXPIREAT', key, string.format('%d', math.max(at - ARGV[2], 1)))
      all = all + 1
    end
  end
end
table.insert(matching, 1, tostring(all))
return matching`

// keyWait is how long a clock jump or a reshard waits for a lock to be held on the node.
const keyWait = time.Second

// jumpClock does to the keys what a jump of the node's clock would do. It has
// nothing to undo: the clock stays where it jumped to.
func (a *ActiveFault) jumpClock(ctx context.Context, n *node, f Fault) error {
	n = a.d.masterOf(ctx, n)
	giveUp := time.Now().Add(keyWait)
	return await(ctx, func(ctx context.Context) error {
		if !n.up() {
			a.missed("%s was already down", n.name)
			return nil
		}
		sent := time.Now()
		reply, err := n.admin.Eval(ctx, jumpScript, nil, f.pattern(), f.By.Milliseconds()).StringSlice()
		switch {
		case err != nil:
			// The script may have run, so it is not sent again.
			a.missed("%s did not move its expiries: %v", n.name, err)
			return context.Cause(ctx)
		case len(reply) == 1 && sent.Before(giveUp):
			return errors.New("no lock is held")
		case len(reply) == 1:
			a.missed("%s held no lock key with an expiry for %v", n.name, keyWait)
			return nil
		}
		all, _ := strconv.ParseInt(reply[0], 10, 64) // The script wrote it.
		locks := reply[1:]
		lost := a.d.lostOn(n.replicaSet, LossClockJump)
		lost.To, lost.Visible, lost.Early = time.Now(), sent, f.By
		lost.Keys = map[string][]time.Time{}
		for _, key := range locks {
			lost.Keys[key] = []time.Time{lost.To}
		}
		a.update(func(e *Effect) {
			e.Struck, e.Took = sent, true
			direction := "later"
			if f.By > 0 {
				direction = "earlier"
				e.Loss, e.Lost = LossClockJump, []LostKeys{lost}
			}
			e.Evidence = fmt.Sprintf("the expiry of %s on %s, with %s among them, moved %v %s",
				counted(all, "key"), n.name, counted(int64(len(locks)), "lock"), f.By.Abs(), direction)
		})
		return nil
	})
}

func (f Fault) pattern() string { return cmp.Or(f.Pattern, "*") }
