// Package worker runs one side of a paired comparison in a process of its own,
// so that the two sides can be different builds.
//
// The parent writes a Setup and then requests to the worker's standard input, as
// JSON. The worker answers each with a marked line on standard output, and ends
// when its input does. Builds of different ages must understand each other, so
// fields may be added, and any other change raises the version.
package worker

import (
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

// Argument makes a build serve as a worker.
const Argument = "paired-worker"

const (
	version = 1
	// mark sets replies apart from whatever a user's lock prints.
	mark = "lockbench-reply "
)

// Setup says what to run, and where.
type Setup struct {
	// Values are the settings of one combination. The worker reads them with
	// its own catalogue of locks.
	Values plan.Values `json:"values"`
	// Servers were started by the parent, unless Values name existing ones: then
	// only their topology and passwords are used.
	Servers Servers `json:"servers"`
}

// Servers is as much of a lockimpl.Target as another process can use.
type Servers struct {
	Topology lockimpl.Topology `json:"topology"`
	Addrs    []string          `json:"addrs"`
	Routes   map[string]string `json:"routes"`
	Primary  string            `json:"primary"`
	Password string            `json:"password"`
	// SentinelPassword is for existing Sentinels that have their own.
	SentinelPassword string `json:"sentinel_password,omitempty"`
}

// ServersOf describes servers that this process started.
func ServersOf(t lockimpl.Target) Servers {
	return Servers{Topology: t.Topology, Addrs: t.Addrs, Routes: t.Routes, Primary: t.Primary, Password: t.Password}
}

func (s Servers) target() lockimpl.Target {
	return lockimpl.Target{Topology: s.Topology, Addrs: s.Addrs, Routes: s.Routes, Primary: s.Primary, Password: s.Password}
}

type request struct {
	Version int    `json:"version"`
	Setup   *Setup `json:"setup,omitempty"`
	// Count asks for the counts of a lone client, in place of a slice of load.
	Count      bool          `json:"count,omitempty"`
	Length     time.Duration `json:"length,omitempty"`
	Repetition int           `json:"repetition,omitempty"`
}

type reply struct {
	// Refusal says why the worker cannot run the Setup's settings.
	Refusal string       `json:"refusal,omitempty"`
	Trial   result.Trial `json:"trial"`
}
