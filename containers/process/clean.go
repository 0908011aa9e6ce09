package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/lockbench/lockbench/containers/internal/owner"
)

// Clean ends the servers and removes the data that dead runs left, and returns
// a line for each thing removed. It leaves live runs alone.
func Clean(config Config) ([]string, error) {
	root, err := config.dir()
	if err != nil {
		return nil, err
	}
	sites, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var removed []string
	errs := []error{err}
	for _, site := range sites {
		mark, _, _ := strings.Cut(site.Name(), ".")
		if !owner.Dead(mark) {
			continue
		}
		dir := filepath.Join(root, site.Name())
		servers, _ := os.ReadDir(dir) // RemoveAll reports the same error.
		for _, server := range servers {
			pid := orphan(filepath.Join(dir, server.Name(), pidFile))
			if pid <= 1 {
				continue
			}
			if err := syscall.Kill(-pid, syscall.SIGKILL); err == nil {
				removed = append(removed, fmt.Sprint("process ", pid))
			}
		}
		if err := os.RemoveAll(dir); err != nil {
			errs = append(errs, err)
			continue
		}
		removed = append(removed, "folder "+dir)
	}
	return removed, errors.Join(errs...)
}

// orphan returns the id in a pid file that is still locked, or else zero. The
// lock shows that the id has not passed to another program.
func orphan(path string) int {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return 0
	}
	var pid int
	_, _ = fmt.Fscan(file, &pid) // An empty file leaves zero.
	return pid
}
