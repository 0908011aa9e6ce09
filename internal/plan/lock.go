package plan

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/subprocess"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const execPrefix = "exec:"

// Adapter is a lock from outside lockimpl, with its options set.
type Adapter interface {
	// Check wraps lockimpl.ErrUnsupported if the lock cannot run on topology.
	Check(topology lockimpl.Topology) error
	Open(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error)
}

// Lock is a name that the lock setting takes.
type Lock struct {
	Name string
	// Adapter is nil for a built-in lock. If it is a struct, users can set its
	// fields that have an `option` tag, as in "redsync tries=8".
	Adapter Adapter

	// command is that of an exec: lock, with any password that Name hides.
	command subprocess.Command
}

// Anywhere is an Adapter with no options, for any topology.
type Anywhere lockimpl.Opener

// Check accepts every topology.
func (Anywhere) Check(lockimpl.Topology) error { return nil }

// Open calls a.
func (a Anywhere) Open(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	return a(ctx, target)
}

// splitLocks leaves a command whole, with whatever commas it has.
func splitLocks(text string) (locks []string) {
	for {
		lock, rest, more := strings.Cut(text, ",")
		if !more || isExec(lock) {
			return append(locks, text)
		}
		locks, text = append(locks, lock), rest
	}
}

func isExec(text string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), execPrefix)
}

func setLock(c *Combination, text string) error {
	if isExec(text) {
		command := subprocess.Command(strings.TrimSpace(text[len(execPrefix):]))
		c.lock = Lock{Name: execPrefix + secret.Hide(string(command)), Adapter: Anywhere(command.Open), command: command}
		return command.Check()
	}
	word, pairs, err := parseSpec(text)
	if err != nil {
		return err
	}
	names := make([]string, len(c.catalogue))
	for i, lock := range c.catalogue {
		names[i] = lock.Name
	}
	name, err := Choose("lock", word, names)
	if err != nil {
		return err
	}
	c.lock = c.catalogue[slices.Index(names, name)]
	var options []string
	for _, p := range pairs {
		if err := c.setOption(p); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		options = append(options, p.name+"="+p.value)
	}
	slices.Sort(options)
	c.options = strings.Join(options, " ")
	return nil
}

func (c *Combination) setOption(p pair) (err error) {
	if c.lock.Name == string(lockimpl.RedLock) && c.lock.Adapter == nil {
		if _, err = Choose("option", p.name, []string{"flaw"}); err == nil {
			c.builtin.Flaw, err = Choose("flaw", p.value, []lockimpl.Flaw{lockimpl.NoValidityCheck, lockimpl.NoCleanup, lockimpl.NoNodeTimeout})
		}
		return err
	}
	current := reflect.ValueOf(c.lock.Adapter)
	if current.Kind() != reflect.Struct {
		return errors.New("it has no options")
	}
	options := reflect.New(current.Type()).Elem()
	options.Set(current)
	var names []string
	fields := map[string]reflect.Value{}
	for field, value := range options.Fields() {
		if name := field.Tag.Get("option"); name != "" {
			names = append(names, name)
			fields[name] = value
		}
	}
	name, err := Choose("option", p.name, names)
	if err != nil {
		return err
	}
	switch field := fields[name].Addr().Interface().(type) {
	case *bool:
		*field, err = parseSwitch(p.value)
	case *int:
		*field, err = parseInt(p.value, -1, 1<<30)
	case *float64:
		*field, err = parseFloat(p.value, 0, 1<<30)
	case *time.Duration:
		*field, err = workloads.ParseDuration(p.value)
	default:
		err = errors.New("an option must be a bool, an int, a float64 or a time.Duration")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	c.lock.Adapter = options.Interface().(Adapter)
	return nil
}
