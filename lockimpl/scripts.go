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

	// KEYS[2] is the counter. It returns the fencing token, or 0 if busy.
	fenceScript = driver.NewScript(
		`if redis.call('set',KEYS[1],ARGV[1],'px',ARGV[2],'nx') then return redis.call('incr',KEYS[2]) end return 0`)
)

// Beside a lock's key are its fencing counter, which has no expiry, and its
// queue. Each carries the lock's key as a hash tag, to share its cluster slot.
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
