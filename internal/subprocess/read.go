package subprocess

import (
	"bufio"
	"errors"
	"fmt"
)

// read handles the child's output until it ends or breaks the protocol.
func (c *child) read() {
	lines := bufio.NewScanner(c.process.stdout)
	lines.Buffer(make([]byte, maxLine), maxLine)
	for lines.Scan() {
		if err := c.handle(lines.Bytes()); err != nil {
			c.kill(fmt.Errorf("printed %s, which breaks the protocol: %s (logs belong on standard error)",
				c.redactor.quote(lines.Bytes()), c.redactor.clean(err.Error())))
			return
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.kill(fmt.Errorf("printed a line of more than %d KiB", maxLine>>10))
	}
}

func (c *child) handle(line []byte) error {
	m, err := parse(line)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.Event != "" {
		return c.handleEvent(m)
	}
	return c.handleReply(m)
}

func (c *child) handleReply(m message) error {
	call := c.calls[m.ID]
	if call == nil {
		return fmt.Errorf("request %d awaits no reply", m.ID)
	}
	c.heard = c.clock
	switch {
	case m.Status != statusOK:
	case call.Op == opOpen && (m.Protocol != protocolVersion || m.Library == ""):
		return fmt.Errorf(`the reply to open needs "protocol":%d and "library"`, protocolVersion)
	case call.Op == opAcquire && call.abandoned:
		c.send(releaseCall(m.ID))
	case call.Op == opAcquire:
		if err := call.lease.grant(m); err != nil {
			return err
		}
		c.leases[m.ID] = call.lease
	}
	delete(c.calls, m.ID)
	err := outcomes[m.Status]
	if err != nil && m.Message != "" {
		err = fmt.Errorf("%w: %s", err, c.redactor.clean(m.Message))
	}
	call.reply = m
	call.finish(err)
	return nil
}

func (c *child) handleEvent(m message) error {
	lease := c.leases[m.Lease]
	if lease == nil {
		return nil // The event crossed the release.
	}
	if m.Event == eventRenewed {
		return lease.extend(m)
	}
	delete(c.leases, m.Lease)
	close(lease.lost)
	return nil
}
