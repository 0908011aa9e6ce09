package driver

import (
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// quickHops is how often a call is sent again at once: a MOVED, and then an ASK.
// After that the nodes disagree, or a slot is on its way, and the call pauses.
const quickHops = 2

// redirects is how a call has been redirected so far.
type redirects struct {
	hops   int
	giveUp time.Time
	asking bool // the next send must follow ASKING
}

// redirect sends a call again if err shows that it did not run, and that it may
// run elsewhere or later. Otherwise it reports false.
func (r *Router) redirect(call *Call, err error) bool {
	if r.config.Locate == nil || r.life.Err() != nil {
		return false
	}
	if call.hops == 0 {
		call.giveUp = time.Now().Add(replyGrace)
	}
	if now := time.Now(); now.After(call.giveUp) && now.After(call.round.deadline) {
		return false
	}
	next, asking := r.nextNode(call, err)
	if next == nil {
		return false
	}
	call.Node, call.asking = next, asking
	call.hops++
	if call.hops <= quickHops {
		next.submit(call)
		return true
	}
	pause := min(time.Duration(call.hops)*time.Millisecond/2, askEvery)
	time.AfterFunc(pause, func() { next.submit(call) })
	return true
}

// nextNode is nil if the call has ended with err.
func (r *Router) nextNode(call *Call, err error) (next *Node, asking bool) {
	if addr, ok := redis.IsAskError(err); ok {
		return r.nodeNamed(addr, call.Node), true
	}
	if keysAreSplit(err) {
		return r.For(call.Key), false
	}
	r.refresh()
	if addr, ok := redis.IsMovedError(err); ok {
		return r.nodeNamed(addr, call.Node), false
	}
	owner := r.For(call.Key)
	unserved := errors.Is(err, ErrNotSent) || errors.Is(err, redis.ErrClosed) || redis.IsLoadingError(err)
	if redis.IsReadOnlyError(err) || unserved && owner != call.Node {
		return owner, false
	}
	return nil, false
}

// keysAreSplit reports whether a script must wait until its slot has moved, since
// neither node has all its keys. The second form comes from within a script that
// has emptied a queue of waiters who are gone, which is safe to repeat.
func keysAreSplit(err error) bool {
	return redis.IsTryAgainError(err) || redis.HasErrorPrefix(err, "Script attempted to access a non local key")
}

// nodeNamed returns the node at the address in a redirection that came from
// sender. Redis leaves out the host if it is the sender's own, and puts no
// brackets around an IPv6 address.
func (r *Router) nodeNamed(addr string, sender *Node) *Node {
	colon := strings.LastIndexByte(addr, ':')
	host, port := strings.Trim(addr[:max(0, colon)], "[]"), addr[colon+1:]
	if host == "" {
		host, _, _ = net.SplitHostPort(sender.Client.Options().Addr)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return nil
	}
	return r.want(net.JoinHostPort(host, port))
}
