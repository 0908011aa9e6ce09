// Package deployed records in a result the servers that it was measured on.
package deployed

import (
	"cmp"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// Describe fills in the deployment, its warnings, and the fsync mode if none was named.
func Describe(out *result.Trial, facts containers.Facts) {
	out.Deployment = result.Deployment{
		Runtime: facts.Runtime, Image: facts.Image, Server: facts.Server, Network: facts.Network, Storage: facts.Storage,
		FsyncMS: result.MS(facts.FsyncTime), ReadyMS: result.MS(facts.Ready), Reused: facts.Reused,
		Masters: facts.Masters, Replicas: facts.Replicas, Settings: facts.Settings,
	}
	fsync := cmp.Or(facts.Settings["appendfsync"], "unknown")
	if facts.Settings["appendonly"] == "no" {
		fsync = string(containers.FsyncOff)
	}
	out.Params.Fsync = cmp.Or(out.Params.Fsync, fsync)
	if !out.Params.Scripted() { // they are about speed, and scripts start servers on a busy machine
		out.Warnings = append(out.Warnings, facts.Warnings...)
	}
}
