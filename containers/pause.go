package containers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// Pause freezes a server.
const Pause FaultKind = "pause"

// frozenAfter is how long a PING must go unanswered before a node counts as frozen.
const frozenAfter = 20 * time.Millisecond

func (a *ActiveFault) pause(ctx context.Context, n *node, _ Fault) error {
	a.needsRecovery = true
	master := a.d.masterOf(ctx, n)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down.Load() {
		a.missed("%s was already down", n.name)
		return nil
	}
	conn, err := n.dial(ctx, replyTimeout)
	if err != nil {
		return err
	}
	hangUp := context.AfterFunc(a.d.life, func() { _ = conn.Close() })
	a.d.checkpoint(ctx, n)
	u := &unseating{master: n, began: time.Now()}
	s := n.server
	s.pauses++
	a.ownsNode = true
	n.frozen.Store(true)
	a.undo = append(a.undo, func(ctx context.Context) error {
		hangUp()
		_ = conn.Close()
		a.closeEvidence()
		u.returned = time.Now()
		return a.d.thaw(ctx, n, s)
	})
	if err := n.host.Signal(ctx, a.d.signals().freeze); err != nil {
		return err
	}
	var sent atomic.Pointer[time.Time]
	go keepPinging(conn, &sent)
	err = await(ctx, func(context.Context) error {
		if at := sent.Load(); at == nil || time.Since(*at) < frozenAfter {
			return errors.New("it still answers")
		}
		return nil
	})
	if err != nil {
		return err
	}
	u.stopped = time.Now()
	if n == master {
		a.unseating = u
	}
	a.liveEvidence = func(e *Effect) {
		e.Struck = *sent.Load()
		waited := time.Since(e.Struck)
		e.Took = waited >= frozenAfter
		e.Evidence = fmt.Sprintf("%s left a PING unanswered for %v", n.name, waited.Round(time.Millisecond))
	}
	return nil
}

// keepPinging stores when the latest PING was sent, until conn breaks.
func keepPinging(conn net.Conn, sent *atomic.Pointer[time.Time]) {
	replies := bufio.NewReader(conn)
	for {
		sent.Store(new(time.Now()))
		if _, err := conn.Write([]byte("PING\r\n")); err != nil {
			return
		}
		if _, err := replies.ReadString('\n'); err != nil {
			return
		}
	}
}

// thaw lets s run again, unless another fault keeps it frozen or has ended it.
func (d *Deployment) thaw(ctx context.Context, n *node, s *server) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	s.pauses--
	if s.pauses > 0 || s.expected.Load() {
		return nil
	}
	if err := n.host.Signal(ctx, d.signals().thaw); err != nil {
		return fmt.Errorf("thaw %s: %w", n.name, err)
	}
	if err := await(ctx, n.serving); err != nil {
		return fmt.Errorf("thaw %s: %w", n.name, err)
	}
	n.frozen.Store(false)
	return n.applyOverrides(ctx)
}
