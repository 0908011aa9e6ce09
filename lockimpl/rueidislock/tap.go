package rueidislock

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/rueidis"
)

// The library's scripts are all called as EVALSHA script 1 key token expiry,
// with the expiry in Unix milliseconds.
const (
	keyArg = iota + 3
	tokenArg
	expiryArg
	scriptArgs
)

var errCrashed = errors.New("the holder has crashed")

// tap stands between the library and its client. It tells each lease its expiry
// and the result of its release, which the library does not report, and blocks
// the commands of a stalled or crashed holder.
type tap struct {
	rueidis.Client
	prefix string
	closed <-chan struct{}

	mu     sync.Mutex
	leases map[string]*lease // by the token of the latest attempt
}

// leaseKey finds the lease in the context of a command that takes or renews a
// key. The library deletes keys under a context of its own.
type leaseKey struct{}

func (t *tap) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	// The client recycles args once it has sent them.
	args := cmd.Commands()
	if len(args) != scriptArgs {
		return t.Client.Do(ctx, cmd)
	}
	key, token, expiry := args[keyArg], args[tokenArg], args[expiryArg]
	l, takes := ctx.Value(leaseKey{}).(*lease)
	if takes {
		t.follow(l, token)
	} else {
		l = t.find(token)
	}
	if l == nil {
		return t.Client.Do(ctx, cmd)
	}

	if thawed := l.thawed.Load(); thawed != nil {
		select {
		case <-*thawed:
		case <-t.closed:
		}
	}
	if l.crashed.Load() {
		return rueidis.NewErrorResult(errCrashed)
	}

	result := t.Client.Do(ctx, cmd)
	done, err := succeeded(result)
	if !takes {
		l.noteDelete(done, err)
	} else if done {
		index, _, _ := strings.Cut(key[len(t.prefix)+1:], ":")
		i, _ := strconv.Atoi(index)
		ms, _ := strconv.ParseInt(expiry, 10, 64)
		l.noteExpiry(i, ms)
	}
	return result
}

// succeeded reads a script's reply: OK or 1 if it changed the key.
func succeeded(result rueidis.RedisResult) (bool, error) {
	reply, err := result.ToMessage()
	if err == nil {
		if !reply.IsInt64() {
			return true, nil
		}
		changed, err := reply.ToInt64()
		return changed == 1, err
	}
	if refusal, ok := rueidis.IsRedisErr(err); rueidis.IsRedisNil(err) || ok && refusal.IsNoScript() {
		return false, nil
	}
	return false, err
}

// follow files l under token. Each attempt has a new one, and starts only when
// every command of the attempt before has ended.
func (t *tap) follow(l *lease, token string) {
	if l.token == token {
		return
	}
	t.mu.Lock()
	delete(t.leases, l.token)
	t.leases[token] = l
	t.mu.Unlock()
	l.token, l.deleted, l.deleteErr = token, 0, nil
}

func (t *tap) find(token string) *lease {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.leases[token]
}

func (t *tap) forget(l *lease) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.leases, l.token)
}
