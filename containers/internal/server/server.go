// Package server finds the Redis or Valkey server of this machine.
package server

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Locale goes in every server's environment. Newer servers exit at the start if
// LANG or an LC_ variable names a locale that is not installed, as one that ssh
// has passed on, or that an image sets, often does.
const Locale = "LC_ALL=C"

// Binary is a server program.
type Binary struct {
	Path string
	// Name is what it must be run as. Debian's redis-tools has the server only
	// as redis-check-rdb, which takes its role from its name.
	Name string
}

// Find looks for a path, or for a name in PATH. Empty means redis-server, or
// else valkey-server.
func Find(name string) (Binary, error) {
	wanted := []string{name}
	if name == "" {
		wanted = []string{"redis-server", "valkey-server"}
	}
	var firstErr error
	for _, name := range wanted {
		path, err := exec.LookPath(name)
		if product, ok := strings.CutSuffix(name, "-server"); ok && err != nil {
			if checker, checkerErr := exec.LookPath(product + "-check-rdb"); checkerErr == nil {
				path, err = checker, nil
			}
		}
		if err == nil {
			path, err = filepath.Abs(path)
			return Binary{Path: path, Name: strings.Replace(filepath.Base(path), "-check-rdb", "-server", 1)}, err
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return Binary{}, fmt.Errorf("no server to run: %w; install one (apt install redis-tools, brew install redis) or set server to its path", firstErr)
}
