package library

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/lockbench/lockbench/lockimpl"
)

// Outcome marks a driver's error as lockimpl.ErrUnknown if the connection
// broke under the command. It returns any other error as it is.
func Outcome(err error) error {
	for _, broken := range [...]error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, broken) {
			return fmt.Errorf("%w: %w", lockimpl.ErrUnknown, err)
		}
	}
	return err
}

// OneKeyspace refuses independent nodes for a library that sends all its
// commands through one client.
func OneKeyspace(name string, topology lockimpl.Topology) error {
	if topology.OneKeyspace() {
		return nil
	}
	return fmt.Errorf("%w: %s takes no majority of independent nodes; use %s",
		lockimpl.ErrUnsupported, name, lockimpl.TopologiesThat(lockimpl.Topology.OneKeyspace))
}
