package containers

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
)

// server is one life of a node, from a start to an exit.
type server struct {
	// expected is set once a fault has ordered the exit.
	expected atomic.Bool
	ended    chan struct{}
	exit     Exit // valid once ended is closed
	pauses   int  // faults that keep it frozen; guarded by the node's mu
}

// boot starts the node's server and waits until it serves. The caller holds n.mu.
func (d *Deployment) boot(ctx context.Context, n *node, launch Launch) error {
	if d.life.Err() != nil {
		return errClosed
	}
	exit, err := n.host.Start(ctx, launch)
	if err != nil {
		return err
	}
	s := &server{ended: make(chan struct{})}
	n.server = s
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		s.exit = <-exit
		s.exit.Log = strings.ReplaceAll(strings.TrimSpace(s.exit.Log), d.target.Password, "(password)")
		close(s.ended)
		if s.expected.Load() || d.life.Err() != nil {
			return
		}
		death := fmt.Errorf("the server ended unexpectedly (%s). The end of its log:\n%s", s.exit.Status, s.exit.Log)
		cancel(death)
		select {
		case d.died <- fmt.Errorf("%s: %w", n.name, death):
		default:
		}
	}()
	return await(ctx, n.serving)
}

// signals are what makes a server suffer each fault.
type signals struct{ kill, powerLoss, freeze, thaw string }

func (d *Deployment) signals() signals {
	if d.watcher != "" {
		return signals{kill: "SIGUSR1", powerLoss: "SIGUSR2", freeze: "SIGTSTP", thaw: "SIGCONT"}
	}
	// Power loss goes without the watcher only where there is no file to cut.
	return signals{kill: "SIGKILL", powerLoss: "SIGKILL", freeze: "SIGSTOP", thaw: "SIGCONT"}
}

func (d *Deployment) bootDataNode(ctx context.Context, n *node) error {
	launch := Launch{Config: d.dataConfig(ctx, n), Args: []string{ConfigFile}, Restarts: d.config.restarts()}
	if d.watcher != "" {
		launch.Watcher = d.watcher
		launch.WatcherArgs = []string{"-latency", d.config.DiskLatency.String()}
		if d.config.RoughLossWindow {
			launch.WatcherArgs = append(launch.WatcherArgs, "-period", "200ms")
		}
	}
	return d.boot(ctx, n, launch)
}
