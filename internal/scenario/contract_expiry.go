package scenario

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// The checks in this file are about how long a lock's keys live.

// asksForTTL includes two TTLs that a lock which counts in seconds gets wrong.
func asksForTTL() Play {
	return Play{TTL: longTTL, Script: inspect(func(d *director) (err error) {
		for _, ttl := range []time.Duration{10 * time.Second, 500 * time.Millisecond, 1900 * time.Millisecond} {
			err = errors.Join(err, d.checkTTL(ttl))
		}
		return err
	})}
}

// checkTTL knows that the key was set between the call and the look, so its time
// to live is at most ttl, and short of it by at most the time between them. A
// reading out of these bounds always fails; one inside passes only if they are
// narrow.
func (d *director) checkTTL(ttl time.Duration) error {
	const rounding = 2 * time.Millisecond
	claim := fmt.Sprintf("the key lives for %v", ttl)
	d.holder.SetTTL(ttl)
	var refusal error
	refused := 0
	for range tries {
		asked := time.Now()
		if refusal = d.try(d.holder); refusal != nil {
			if !mayBeSlowness(refusal) {
				refused++
			}
			if err := d.clear(); err != nil {
				return err
			}
			continue
		}
		seen, err := d.look()
		elapsed := time.Since(asked)
		_ = d.holder.Release()
		if err := errors.Join(err, d.clear()); err != nil {
			return err
		}
		right, observed := len(seen) > 0 || elapsed+rounding >= ttl, "no key"
		for _, left := range seen {
			if observed = left.String(); left == forEver {
				observed = "no expiry"
			}
			if right = left != forEver && left <= ttl+rounding && left >= ttl-elapsed-rounding; !right {
				break
			}
		}
		if !right || elapsed < ttl/10 {
			d.Check(claim, right, fmt.Sprintf("%v gave %s", ttl, observed))
			return nil
		}
	}
	if refused == tries {
		d.Check(claim, false, returned(fmt.Sprintf("an acquire for %v", ttl), refusal))
		return nil
	}
	return errors.Join(fmt.Errorf("no acquire was quick enough to measure a TTL of %v", ttl), refusal)
}

func mayBeSlowness(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) ||
		errors.Is(err, lockimpl.ErrNoQuorum) || errors.Is(err, lockimpl.ErrBusy)
}

// alwaysExpires looks at the keys while the first reply of an acquire is held
// back, through many cycles, and through a hold in which a renewal is due.
func alwaysExpires() Play {
	const cycles = 200
	return Play{TTL: shortTTL, Faults: []containers.FaultKind{containers.Partition}, Script: inspect(func(d *director) error {
		found, bare := 0, ""
		watch := func(when string, period time.Duration, step func() error) error {
			done := make(chan error, 1)
			go func() { done <- step() }()
			for ; len(done) == 0; time.Sleep(period) {
				seen, err := d.look()
				if err != nil {
					return errors.Join(err, <-done)
				}
				for _, left := range seen {
					if found++; left == forEver && bare == "" {
						bare = when
					}
				}
			}
			return <-done
		}
		held, err := d.StrikeEach(heldReplies, d.nodes)
		if err != nil {
			return err
		}
		err = watch("before the first reply of an acquire", time.Millisecond, func() error {
			answer := inBackground(func() error { return d.try(d.holder) })
			err := d.Await("the first reply is held back", func() (bool, error) { return held.Took(), nil })
			d.pause(NodeTimeout / 2)
			err = errors.Join(err, held.Heal())
			_ = answer()
			_ = d.holder.Release()
			return errors.Join(err, d.clear())
		})
		hold := func(duration time.Duration) error {
			err := d.holder.Acquire()
			time.Sleep(duration)
			_ = d.holder.Release()
			return err
		}
		if err == nil && bare == "" {
			err = watch("during a cycle", 0, func() (err error) {
				for n, end := 0, time.Now().Add(patience); n < cycles && err == nil && time.Now().Before(end); n++ {
					err = hold(0)
				}
				return err
			})
		}
		if err == nil && bare == "" {
			err = watch("during a long hold", retryPeriod, func() error { return hold(shortTTL) })
		}
		const claim = "the key always has an expiry"
		switch {
		case bare != "":
			d.Check(claim, false, "the key had no expiry "+bare)
		case err == nil && found == 0:
			err = errors.New("the key was never seen")
		case err == nil:
			d.Check(claim, true, fmt.Sprintf("the key had one in all %s", result.Count(found, "sighting")))
		}
		return err
	})}
}

// stopsRenewing releases before the first renewal is due, and then listens for a
// whole TTL. A renewal that finds no key changes nothing, so only MONITOR shows it.
func stopsRenewing() Play {
	const ttl = 2 * time.Second
	return Play{TTL: ttl, Script: inspect(func(d *director) error {
		for range tries {
			asked := time.Now()
			if err := d.holder.Acquire(); err != nil {
				return err
			}
			_ = d.holder.Release()
			d.pause(ttl / 8) // for the rest of a release that returns at a majority
			commands, since, err := d.overhear(ttl)
			switch {
			case err != nil:
				return err
			case len(commands) > 0:
				d.Check("nothing is sent after the release", false, "after the release the lock still sent "+commands[0])
				return nil
			case since.Sub(asked) < ttl/3:
				d.Check("nothing is sent after the release", true, "no command named the key for a TTL after the release")
				return nil
			}
		}
		return errors.New("no cycle was quick enough to end before a renewal was due")
	})}
}

// overhear returns the names of the commands that mention the key for a while,
// and when it began to hear every node.
func (d *director) overhear(duration time.Duration) (commands []string, since time.Time, err error) {
	const end = "lockbench-heard-enough"
	feeds := map[int]*bufio.Scanner{}
	for _, node := range d.nodes {
		server := d.Servers.Node(node).Options()
		conn, err := server.Dialer(d.ctx, "tcp", server.Addr)
		if err != nil {
			return nil, since, err
		}
		defer conn.Close()
		feed, err := monitor(conn, server.Password)
		if err != nil {
			return nil, since, err
		}
		feeds[node] = feed
	}
	since = time.Now()
	d.pause(duration)
	for node, feed := range feeds {
		if err := d.Servers.Node(node).Echo(d.ctx, end).Err(); err != nil {
			return nil, since, err
		}
		for !strings.Contains(feed.Text(), end) {
			if !feed.Scan() {
				return nil, since, errors.Join(errors.New("MONITOR ended early"), feed.Err())
			}
			// A line is: time [client] "command" "argument" ...
			if words := strings.Split(feed.Text(), `"`); len(words) > 1 && strings.Contains(feed.Text(), d.Key()) {
				commands = append(commands, strings.ToUpper(words[1]))
			}
		}
	}
	return commands, since, nil
}

// monitor speaks for itself, since go-redis does not say when its MONITOR has begun.
func monitor(conn net.Conn, password string) (*bufio.Scanner, error) {
	if err := conn.SetDeadline(time.Now().Add(longTTL)); err != nil {
		return nil, err
	}
	commands := []string{"MONITOR"}
	if password != "" {
		commands = []string{fmt.Sprintf("AUTH %q", password), "MONITOR"}
	}
	feed := bufio.NewScanner(conn)
	for _, command := range commands {
		if _, err := io.WriteString(conn, command+"\r\n"); err != nil || !feed.Scan() || feed.Text() != "+OK" {
			return nil, errors.Join(fmt.Errorf("start MONITOR: the server answered %q", feed.Text()), err, feed.Err())
		}
	}
	return feed, nil
}
