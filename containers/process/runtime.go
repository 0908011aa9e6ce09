// Package process runs servers as child processes that listen on loopback.
package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/internal/owner"
	"github.com/lockbench/lockbench/containers/internal/port"
	"github.com/lockbench/lockbench/containers/internal/server"
)

const loopback = "127.0.0.1"

// Config chooses the server and the disk.
type Config struct {
	// Server is a path, or a name in PATH. Empty means redis-server.
	Server string
	// Dir holds the servers' data while they run. Empty means lockbench/data in
	// the user's cache folder, since the temporary folder is often in memory.
	Dir string
}

func (c Config) dir() (string, error) {
	if c.Dir != "" {
		return filepath.Abs(c.Dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the servers' data: %w", err)
	}
	return filepath.Join(cache, "lockbench", "data"), nil
}

// Runtime is a containers.Runtime. It holds nothing that needs closing.
type Runtime struct {
	server server.Binary
	dir    string
}

// New finds the server, refuses one that is too old, and removes what dead runs left.
func New(config Config) (*Runtime, error) {
	binary, err := server.Find(config.Server)
	if err != nil {
		return nil, err
	}
	if err := binary.CheckVersion(context.Background()); err != nil {
		return nil, err
	}
	dir, err := config.dir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("no folder for the servers' data: %w; set XDG_CACHE_HOME or HOME to a writable one", err)
	}
	_, _ = Clean(config) // Another run's leftovers are no reason for this one to fail.
	return &Runtime{server: binary, dir: dir}, nil
}

// Platform is that of this process.
func (*Runtime) Platform() (string, string) { return runtime.GOOS, runtime.GOARCH }

// Provision reserves ports and makes data folders for n servers.
func (r *Runtime) Provision(_ context.Context, n int) (*containers.Site, error) {
	dir, err := os.MkdirTemp(r.dir, owner.Self()+".")
	if err != nil {
		return nil, err
	}
	s := &site{dir: dir}
	hosts, err := s.populate(r.server, n)
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return &containers.Site{Hosts: hosts, Runtime: "process", Network: "loopback", Storage: r.dir, Remove: s.remove}, nil
}

// site is a folder, named after its owner, with a folder for each server.
type site struct {
	dir      string
	ports    port.Set
	machines []*machine
}

func (s *site) populate(binary server.Binary, n int) ([]containers.Host, error) {
	program := binary.Path
	if binary.Name != filepath.Base(program) {
		program = filepath.Join(s.dir, binary.Name)
		if err := os.Symlink(binary.Path, program); err != nil {
			return nil, err
		}
	}
	hosts := make([]containers.Host, n)
	for i := range hosts {
		m := &machine{program: program, dir: filepath.Join(s.dir, strconv.Itoa(i+1))}
		s.machines = append(s.machines, m)
		clientPort, clientErr := s.ports.Add()
		busPort, busErr := s.ports.Add()
		if err := errors.Join(clientErr, busErr, os.Mkdir(m.dir, 0o700)); err != nil {
			return nil, err
		}
		hosts[i] = containers.Host{
			Machine: m, IP: loopback, Port: clientPort, BusPort: busPort,
			Addr: net.JoinHostPort(loopback, strconv.Itoa(clientPort)),
		}
	}
	return hosts, nil
}

func (s *site) remove() error {
	defer s.ports.Release()
	var errs []error
	for _, m := range s.machines {
		errs = append(errs, m.stop())
	}
	return errors.Join(append(errs, os.RemoveAll(s.dir))...)
}
