package containers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

const (
	existingRuntime = "existing"
	// manyKeys is where a scan of the keyspace starts to take seconds.
	manyKeys = 1_000_000
)

// Existing names servers that someone else runs. They are never flushed,
// reconfigured or faulted.
type Existing struct {
	// URLs are redis[s]://[USER][:PASSWORD]@HOST[:PORT][/DB][?master=NAME].
	// Several are seeds of one cluster, Sentinels of one primary, or else
	// independent nodes. The servers are asked which.
	URLs []string
	// Password is used where a URL has none.
	Password string
	// CAFile replaces the system's roots. CertFile and KeyFile are a client
	// certificate. All are PEM, and need rediss://.
	CAFile, CertFile, KeyFile string
}

// Check parses the URLs and loads the TLS files, without using the network.
// Its error never holds a password.
func (e Existing) Check() error {
	_, err := e.target()
	return err
}

// String joins the URLs with commas, without their passwords. If one is
// malformed it shows none, since any part of any of them may be a password.
func (e Existing) String() string {
	endpoints, err := e.endpoints()
	if err != nil {
		return "(malformed URL)"
	}
	urls := make([]string, len(endpoints))
	for i, endpoint := range endpoints {
		urls[i] = endpoint.String()
	}
	return strings.Join(urls, ",")
}

// GoString keeps passwords out of %#v.
func (e Existing) GoString() string { return e.String() }

// Attach returns the servers as a deployment, which refuses every fault and
// whose Close only closes connections. It writes nothing.
func (e Existing) Attach(ctx context.Context) (*Deployment, error) {
	target, err := e.target()
	if err != nil {
		return nil, err
	}
	return attach(ctx, target)
}

func attach(ctx context.Context, target lockimpl.Target) (*Deployment, error) {
	began := time.Now()
	survey, err := surveyOf(ctx, target)
	if err != nil {
		return nil, err
	}
	if len(survey.Conflicts) > 0 {
		survey.Close()
		return nil, survey.Conflicts[0]
	}
	d := survey.deployment()
	if err := d.learnExisting(ctx, survey.Masters()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.facts.Ready = time.Since(began)
	return d, nil
}

// deployment takes over the survey's connections.
func (s *Survey) deployment() *Deployment {
	d := newDeployment(s.target)
	d.roster = &roster{d: d}
	// With no Faults in the config, Strike refuses them all.
	d.config = Config{Topology: s.Topology, Nodes: len(s.Servers)}
	d.facts = Facts{
		Runtime: existingRuntime, Network: "loopback", Server: s.Servers[0].Version,
		Masters: len(s.Masters()), Replicas: len(s.Servers) - len(s.Masters()),
	}
	for _, warning := range s.Warnings {
		d.facts.Warnings = append(d.facts.Warnings, warning.Error())
	}
	for i, server := range s.Servers {
		server.node.number = i + 1
		d.nodes = append(d.nodes, server.node)
		if !server.Peer.Addr().IsLoopback() {
			d.facts.Network = "remote"
		}
	}
	switch d.topology = (standalone{d}); s.Topology {
	case lockimpl.Cluster:
		d.topology = existingCluster{cluster{d}}
		closeAll(s.guides)
	case lockimpl.Sentinel:
		d.topology = existingSentinels{sentinels{d}}
		for _, guide := range s.guides {
			d.sentinels = append(d.sentinels, guide.node)
		}
	}
	return d
}

// learnExisting completes the facts with what the masters will tell, and fails
// if the keys of a run could not be removed afterwards.
func (d *Deployment) learnExisting(ctx context.Context, masters []*Server) error {
	for i, master := range masters {
		if err := master.Client.Scan(ctx, 0, "lb:*", 1).Err(); err != nil {
			return fmt.Errorf("%s refuses SCAN, without which lockbench cannot remove its keys (allow +scan): %w", master.Addr, err)
		}
		if keys := master.Client.DBSize(ctx).Val(); keys > manyKeys {
			d.facts.Warnings = append(d.facts.Warnings, fmt.Sprintf(
				"%s has %d keys, which lockbench scans after each trial to remove its own: an empty database is quicker", master.Addr, keys))
		}
		if len(master.Info) == 0 {
			d.facts.Warnings = append(d.facts.Warnings, master.Addr+" refuses INFO, so lockbench cannot see its free memory, an eviction or a restart: allow +info")
		}
		read := master.Settings(ctx, "appendonly", "appendfsync", "save", "maxmemory", "maxmemory-policy")
		if i == 0 {
			d.facts.Settings = read
		}
		maps.DeleteFunc(d.facts.Settings, func(name, value string) bool {
			other, known := read[name]
			return !known || other != value
		})
	}
	return nil
}
