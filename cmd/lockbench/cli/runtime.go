package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

// placement is a runtime, and the settings that apply to it.
type placement struct {
	runtime containers.Runtime
	host    plan.Host
}

// runtime resolves auto to Docker wherever an engine answers. The Host that it
// returns names the runtime that it chose.
func (a *app) runtime(ctx context.Context, host plan.Host) (containers.Runtime, plan.Host, error) {
	p, known := a.runtimes[host]
	if !known {
		var err error
		if p, err = a.place(ctx, host); err != nil {
			return nil, host, err
		}
		if a.runtimes == nil {
			a.runtimes = map[plan.Host]placement{}
		}
		a.runtimes[host] = p
	}
	return p.runtime, p.host, nil
}

func (a *app) place(ctx context.Context, host plan.Host) (placement, error) {
	namedImage := host.Image != "" && host.Image != docker.HostImage
	switch {
	case namedImage && host.Runtime == plan.Process:
		return placement{}, fmt.Errorf("%w: image %s needs the docker runtime", lockimpl.ErrUnsupported, host.Image)
	case namedImage && host.Server != "":
		return placement{}, fmt.Errorf("%w: image %s has its own server; server goes with image host", lockimpl.ErrUnsupported, host.Image)
	}
	if host.Runtime != plan.Process {
		runtime, err := docker.New(ctx, docker.Config{Image: host.Image, Server: host.Server, Notify: func(note string) { a.say("%s", note) }})
		if !errors.Is(err, docker.ErrUnavailable) || host.Runtime == plan.Docker || namedImage {
			host.Runtime = plan.Docker
			return placement{runtime, host}, err
		}
		a.say("the servers run as local processes, since %v", err)
	}
	runtime, err := process.New(process.Config{Server: host.Server})
	return placement{runtime, plan.Host{Runtime: plan.Process, Server: host.Server}}, err
}
