package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/lockbench/lockbench/containers/internal/owner"
)

// Clean removes the containers, volumes and networks that dead runs on this
// machine left, and returns a line for each. It leaves live runs and images
// alone. The error wraps ErrUnavailable if no engine answers.
func Clean(ctx context.Context) ([]string, error) {
	engine, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	return engine.clean(ctx)
}

func (e engine) clean(ctx context.Context) ([]string, error) {
	return e.sweep(ctx, ownerLabel, func(labels map[string]string) bool { return owner.Dead(labels[ownerLabel]) })
}

// sweep removes what has the label and is chosen.
func (e engine) sweep(ctx context.Context, label string, chosen func(labels map[string]string) bool) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	filter := client.Filters{}.Add("label", label)
	var s sweeper

	containers, err := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filter})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	var removals sync.WaitGroup
	for _, c := range containers.Items {
		if chosen(c.Labels) {
			removals.Go(func() {
				_, err := e.api.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
				s.note("container "+strings.TrimPrefix(strings.Join(c.Names, ""), "/"), err)
			})
		}
	}
	removals.Wait()

	volumes, volumesErr := e.api.VolumeList(ctx, client.VolumeListOptions{Filters: filter})
	for _, v := range volumes.Items {
		if chosen(v.Labels) {
			_, err := e.api.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{})
			s.note("volume "+v.Name, err)
		}
	}
	networks, networksErr := e.api.NetworkList(ctx, client.NetworkListOptions{Filters: filter})
	for _, n := range networks.Items {
		if chosen(n.Labels) {
			_, err := e.api.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})
			if !e.miscounts(ctx, n.ID, err) {
				s.note("network "+n.Name, err)
			}
		}
	}
	return s.removed, errors.Join(s.err, volumesErr, networksErr)
}

// miscounts reports whether the engine refuses to remove a network that is empty.
// Docker 20.10 can lose count of a network's containers, and only its restart mends
// that. Nothing runs there any more, so it is no reason to fail a trial.
func (e engine) miscounts(ctx context.Context, id string, refusal error) bool {
	if refusal == nil || !strings.Contains(refusal.Error(), "has active endpoints") {
		return false
	}
	inspected, err := e.api.NetworkInspect(ctx, id, client.NetworkInspectOptions{})
	return err == nil && len(inspected.Network.Containers) == 0
}

// sweeper collects the outcomes of removals.
type sweeper struct {
	mu      sync.Mutex
	removed []string
	err     error
}

func (s *sweeper) note(what string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.removed = append(s.removed, what)
	case !errdefs.IsNotFound(err): // Another run may have been first.
		s.err = errors.Join(s.err, fmt.Errorf("remove %s: %w", what, err))
	}
}
