package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// jumpScript brings every expiry ARGV[2] ms nearer, provided that a key which
// matches ARGV[1] has one. It returns how many matching keys and how many keys
// in all it moved.
const jumpScript = `
local matching, all = 0, 0
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
  if redis.call('PEXPIRETIME', key) > 0 then matching = matching + 1 end
end
if matching > 0 then
  for _, key in ipairs(redis.call('KEYS', '*')) do
    local at = redis.call('PEXPIRETIME', key)
    if at > 0 then
      redis.call('PEXPIREAT', key, string.format('%d', math.max(at - ARGV[2], 1)))
      all = all + 1
    end
  end
end
return {matching, all}`

// keyWait is how long a clock jump waits for a lock to be held on the node.
const keyWait = time.Second

// jumpClock does to the keys what a jump of the node's clock would do. It has
// nothing to undo: the clock stays where it jumped to.
func (o *Outage) jumpClock(ctx context.Context, n *node, f Fault) error {
	o.update(func(e *Effect) { e.Emulated = true })
	n = o.d.masterOf(ctx, n)
	giveUp := time.Now().Add(keyWait)
	return await(ctx, func(ctx context.Context) error {
		if !n.up() {
			o.missed("%s was already down", n.name)
			return nil
		}
		sent := time.Now()
		moved, err := n.admin.Eval(ctx, jumpScript, nil, f.pattern(), f.By.Milliseconds()).Int64Slice()
		switch {
		case err != nil:
			// The script may have run, so it is not sent again.
			o.missed("%s did not move its expiries: %v", n.name, err)
			return context.Cause(ctx)
		case moved[0] == 0 && sent.Before(giveUp):
			return errors.New("no lock is held")
		case moved[0] == 0:
			o.missed("%s held no lock key with an expiry for %v", n.name, keyWait)
			return nil
		}
		o.update(func(e *Effect) {
			e.Struck, e.Took = sent, true
			direction := "later"
			if f.By > 0 {
				direction, e.Loss = "earlier", LossClockJump
			}
			e.Evidence = fmt.Sprintf("the expiry of %s on %s, with %s among them, moved %v %s",
				counted(moved[1], "key"), n.name, counted(moved[0], "lock"), f.By.Abs(), direction)
		})
		return nil
	})
}

func (f Fault) pattern() string { return cmp.Or(f.Pattern, "*") }
