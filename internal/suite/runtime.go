package suite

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
func (p *Planner) runtime(ctx context.Context, host plan.Host) (containers.Runtime, plan.Host, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known, found := p.runtimes[host]; found {
		return known.runtime, known.host, nil
	}
	chosen, err := p.chooseRuntime(ctx, host)
	if err != nil {
		return nil, host, err
	}
	if p.runtimes == nil {
		p.runtimes = map[plan.Host]placement{}
	}
	p.runtimes[host] = chosen
	return chosen.runtime, chosen.host, nil
}

func (p *Planner) chooseRuntime(ctx context.Context, host plan.Host) (placement, error) {
	namedImage := host.Image != "" && host.Image != docker.HostImage
	switch {
	case namedImage && host.Runtime == plan.Process:
		return placement{}, fmt.Errorf("%w: image %s needs the docker runtime", lockimpl.ErrUnsupported, host.Image)
	case namedImage && host.Server != "":
		return placement{}, fmt.Errorf("%w: image %s has its own server; server goes with image host", lockimpl.ErrUnsupported, host.Image)
	}
	if host.Runtime != plan.Process {
		runtime, err := docker.New(ctx, docker.Config{Image: host.Image, Server: host.Server, Notify: p.Notify})
		needsDocker := host.Runtime == plan.Docker || namedImage
		if needsDocker || !errors.Is(err, docker.ErrUnavailable) {
			host.Runtime = plan.Docker
			return placement{runtime, host}, err
		}
		p.Notify("the servers run as local processes, since " + err.Error())
	}
	runtime, err := process.New(process.Config{Server: host.Server})
	return placement{runtime, plan.Host{Runtime: plan.Process, Server: host.Server}}, err
}
