// Package subprocess runs a lock that is written in any language as a child
// process, one for each instance. docs/reference/protocol.md describes what they say to
// each other.
package subprocess

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/lockbench/lockbench/lockimpl"
)

// Command is a program and its arguments. It is split into words at spaces,
// quotes and backslashes as in a shell, but nothing is expanded and no shell
// runs it.
type Command string

// limits say how long a child may take before it counts as hung.
type limits struct {
	start   time.Duration // to answer open
	silence time.Duration // to answer anything at all, pings included
	overdue time.Duration // to answer one request, beyond its wait
	exit    time.Duration // for each step of closing
}

// A library may rightly block for as long as a fault lasts, so overdue is long.
var defaultLimits = limits{start: 20 * time.Second, silence: 10 * time.Second, overdue: time.Minute, exit: 2 * time.Second}

// Check reports whether the command can be split and its program exists.
func (c Command) Check() error {
	_, err := c.words()
	return err
}

// Open starts one child and measures the protocol's round trip to it.
func (c Command) Open(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	return c.open(ctx, target, defaultLimits)
}

func (c Command) words() ([]string, error) {
	var parser shellwords.Parser
	words, err := parser.Parse(string(c))
	switch {
	case err != nil:
		return nil, fmt.Errorf("exec: %w: close every quote, and quote any parentheses", err)
	case parser.Position >= 0:
		return nil, errors.New("exec: no shell runs the command: quote ; & | < and >, or use sh -c")
	case len(words) == 0:
		return nil, errors.New("exec: needs a command, as in exec:./adapter")
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, errors.New(newRedactor(lockimpl.Target{}, words...).clean(err.Error()))
	}
	return words, nil
}
