package lockimpl

import (
	"strings"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// In every script KEYS[1] is the lock and ARGV[1] is the caller's token.
var (
	releaseScript = driver.NewScript(
		`if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0`)

	// ARGV[2] is the TTL in ms.
	renewScript = driver.NewScript(
		`if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('pexpire',KEYS[1],ARGV[2]) end return 0`)

	// KEYS[2] is the counter, and ARGV[3] its life in ms. It returns the fencing
	// token, or 0 if busy.
	fenceScript = driver.NewScript(
		`if not redis.call('set',KEYS[1],ARGV[1],'px',ARGV[2],'nx') then return 0 end ` + returnFence("KEYS[2]", "ARGV[3]"))
)

// returnFence is Lua that returns the next fencing token. A new counter expires
// after lifeMS, unless that is 0. It stays a plain counter, so a server that
// loses it issues old tokens again, as it would for an application.
func returnFence(counter, lifeMS string) string {
	return `local fence = redis.call('incr',` + counter + `)
if fence == 1 and ` + lifeMS + ` ~= '0' then redis.call('pexpire',` + counter + `,` + lifeMS + `) end
return fence`
}

// Beside a lock's key are its fencing counter and its queue. Each carries the
// lock's key as a hash tag, to share its cluster slot.
const (
	fenceMark = ":fence{"
	queueMark = ":queue{"
)

func sibling(key, mark string) string { return key + mark + key + "}" }

// IsLockKey tells a lock from the counter and the queue that the built-in
// locks keep beside it.
func IsLockKey(key string) bool {
	return !strings.Contains(key, fenceMark) && !strings.Contains(key, queueMark)
}
