package suite

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/internal/existing/doctor"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	// Unavailable is the status of what this machine was tried at and cannot do.
	Unavailable doctor.Status = "no"
	// enoughFiles is a connection each for a thousand clients to three masters.
	enoughFiles = 4096
)

// ExamineMachine tries each choice of runtime, image and server in the matrix. usable
// means that each choice can start a server.
func (p *Planner) ExamineMachine(ctx context.Context, matrix plan.Matrix) (findings []doctor.Finding, usable bool) {
	usable = true
	for _, c := range matrix {
		runtimes := []string{c.Host.Runtime}
		if c.Host.Runtime == plan.Auto {
			runtimes = []string{plan.Docker, plan.Process}
		}
		starts := false
		for _, runtime := range runtimes {
			host := c.Host
			host.Runtime = runtime
			tried := p.tryRuntime(ctx, host)
			findings = append(findings, tried...)
			starts = starts || tried[0].Status == doctor.OK
		}
		usable = usable && starts
	}
	return append(findings, openFiles()), usable
}

// tryRuntime's first finding says whether a server started.
func (p *Planner) tryRuntime(ctx context.Context, host plan.Host) []doctor.Finding {
	config := containers.Config{Topology: lockimpl.Single, Fsync: containers.FsyncEverySec}
	var facts containers.Facts
	runtime, _, err := p.runtime(ctx, host)
	if err == nil {
		config.Runtime = runtime
		err = withServer(ctx, config, func(d *containers.Deployment) error {
			facts = d.Facts()
			return nil
		})
	}
	if err != nil {
		return []doctor.Finding{{Check: host.Runtime, Status: Unavailable, Observed: err.Error(), Fix: runtimeFix(host, err)}}
	}
	started := doctor.Finding{Check: host.Runtime, Status: doctor.OK, Observed: "Started " + facts.Server + "."}
	if facts.Image != "" {
		started.Observed = fmt.Sprintf("Started %s from image %s, reached by %s.", facts.Server, facts.Image, facts.Network)
	}
	fsync := doctor.Finding{Check: "  fsync", Status: doctor.OK, Observed: fmt.Sprintf("A sync takes %v in %s.", facts.FsyncTime.Round(time.Microsecond), facts.Storage)}
	powerLoss := doctor.Finding{Check: "  power loss", Status: doctor.OK, Observed: "A write that was not synced was lost, as it should be."}
	config.Fsync, config.Faults = containers.FsyncNo, []containers.FaultKind{containers.PowerLoss}
	if err := withServer(ctx, config, func(d *containers.Deployment) error { return losesWrite(ctx, d) }); err != nil {
		powerLoss.Status, powerLoss.Observed, powerLoss.Fix = Unavailable, err.Error(), "Use the other runtime for power-loss and disk-latency."
	}
	findings := []doctor.Finding{started, fsync}
	for _, warning := range facts.Warnings {
		findings = append(findings, doctor.Finding{Status: doctor.Note, Observed: warning + "."})
	}
	return append(findings, powerLoss)
}

func runtimeFix(host plan.Host, err error) string {
	switch {
	case errors.Is(err, docker.ErrUnavailable):
		return "Start Docker, or use --runtime process."
	case host.Runtime == plan.Docker:
		return "Name an image that can be pulled, or install a server and use --image host or --runtime process."
	}
	return "Use a server that starts (--server PATH), or --runtime docker."
}

func withServer(ctx context.Context, config containers.Config, use func(*containers.Deployment) error) error {
	deployment, err := config.Start(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(deployment), deployment.Close())
}

// losesWrite returns nil if a power loss discards a write that was never synced.
func losesWrite(ctx context.Context, d *containers.Deployment) error {
	const key = "unsynced"
	if err := d.Node(1).Set(ctx, key, "", 0).Err(); err != nil {
		return err
	}
	fault, err := d.Strike(ctx, containers.Fault{Kind: containers.PowerLoss, Node: 1})
	if err != nil {
		return err
	}
	if err := fault.Heal(ctx); err != nil {
		return err
	}
	left, err := d.Node(1).Exists(ctx, key).Result()
	if left > 0 {
		return errors.New("a write that was never synced survived the power loss")
	}
	return err
}

func openFiles() doctor.Finding {
	const check = "open files"
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return doctor.Finding{Check: check, Status: doctor.Unknown, Observed: err.Error(), Fix: "See ulimit -n."}
	}
	if limit.Cur < enoughFiles {
		return doctor.Finding{
			Check: check, Status: doctor.Note, Observed: fmt.Sprintf("The limit is %d, which many clients can exceed.", limit.Cur),
			Fix: fmt.Sprintf("Raise the hard limit (ulimit -Hn) to %d or more.", enoughFiles),
		}
	}
	return doctor.Finding{Check: check, Status: doctor.OK, Observed: fmt.Sprintf("The limit is %d.", limit.Cur)}
}
