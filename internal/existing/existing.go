// Package existing is for servers that lockbench did not start. It parses their
// URLs, asks them what they are, attaches to them as a containers.Deployment, and
// polls them during a trial for their memory and for what others do to them.
package existing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// manyKeys is where a scan of the keyspace starts to take seconds.
const manyKeys = 1_000_000

// Config names servers that someone else runs. They are never flushed,
// reconfigured or faulted.
type Config struct {
	// URLs are redis[s]://[USER][:PASSWORD]@HOST[:PORT][/DB][?master=NAME][&sentinel_username=USER].
	// Several are seeds of one cluster, Sentinels of one primary, or else
	// independent nodes. The servers are asked which.
	URLs []string
	// Password is used where a URL has none.
	Password string
	// SentinelPassword is for Sentinels that have their own. Without it they take
	// the nodes' user and password, or none.
	SentinelPassword string
	// CAFile replaces the system's roots. CertFile and KeyFile are a client
	// certificate. All are PEM, and need rediss://.
	CAFile, CertFile, KeyFile string
}

// Check parses the URLs and loads the TLS files, without using the network.
// Its error never holds a password.
func (c Config) Check() error {
	_, err := c.target()
	return err
}

// String joins the URLs with commas, without their passwords. If one is
// malformed it shows none, since any part of any of them may be a password.
func (c Config) String() string {
	endpoints, err := c.endpoints()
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
func (c Config) GoString() string { return c.String() }

// Attach returns the servers as a deployment, which refuses every fault and
// whose Close only closes connections. It writes nothing.
func (c Config) Attach(ctx context.Context) (*containers.Deployment, error) {
	target, err := c.target()
	if err != nil {
		return nil, err
	}
	attachment, err := connect(ctx, target)
	if err != nil {
		return nil, err
	}
	attachment.External = true
	return attachment.Attach(), nil
}

// AttachTarget attaches to the servers behind the Target of another lockbench's
// deployment. They are treated as existing ones, but are not External. It keeps
// to the target's routes.
func AttachTarget(ctx context.Context, target lockimpl.Target) (*containers.Deployment, error) {
	// A survey dials a node where its route leads.
	routes := maps.Clone(target.Routes)
	for _, direct := range target.Routes {
		routes[direct] = direct
	}
	target.Routes = routes
	attachment, err := connect(ctx, target)
	if err != nil {
		return nil, err
	}
	return attachment.Attach(), nil
}

// connect surveys the servers, and hands the survey's connections to a roster.
func connect(ctx context.Context, target lockimpl.Target) (containers.Attachment, error) {
	began := time.Now()
	survey, err := surveyOf(ctx, target)
	if err != nil {
		return containers.Attachment{}, err
	}
	facts, err := survey.facts(ctx)
	if err != nil {
		survey.Close()
		return containers.Attachment{}, err
	}
	facts.Ready = time.Since(began)
	return containers.Attachment{Target: survey.target, Facts: facts, Nodes: attachedNodes(survey.Servers), Roster: newRoster(survey)}, nil
}

// facts describes the servers. It fails if they are not one deployment, or if the
// keys of a run could not be removed afterwards.
func (s *Survey) facts(ctx context.Context) (containers.Facts, error) {
	if len(s.Conflicts) > 0 {
		return containers.Facts{}, s.Conflicts[0]
	}
	masters := s.Masters()
	facts := containers.Facts{
		Runtime: "existing", Network: "loopback", Server: s.Servers[0].Version,
		Masters: len(masters), Replicas: len(s.Servers) - len(masters),
	}
	for _, warning := range s.Warnings {
		facts.Warnings = append(facts.Warnings, warning.Error())
	}
	if slices.ContainsFunc(s.Servers, func(server *Server) bool { return !server.Peer.Addr().IsLoopback() }) {
		facts.Network = "remote"
	}
	for _, master := range masters {
		if err := master.Client.Scan(ctx, 0, "lb:*", 1).Err(); err != nil {
			return containers.Facts{}, fmt.Errorf("%s refuses SCAN, without which lockbench cannot remove its keys (allow +scan): %w", master.Addr, err)
		}
		if keys := master.Client.DBSize(ctx).Val(); keys > manyKeys {
			facts.Warnings = append(facts.Warnings, fmt.Sprintf(
				"%s has %d keys, which lockbench scans after each trial to remove its own: an empty database is quicker", master.Addr, keys))
		}
		if len(master.Info) == 0 {
			facts.Warnings = append(facts.Warnings, master.Addr+" refuses INFO, so lockbench cannot see its free memory, an eviction or a restart: allow +info")
		}
	}
	facts.Settings = commonSettings(ctx, masters)
	return facts, nil
}

// commonSettings returns the settings that bear on results, and that all the
// masters tell and agree on.
func commonSettings(ctx context.Context, masters []*Server) map[string]string {
	var common map[string]string
	for i, master := range masters {
		read := master.Settings(ctx, "appendonly", "appendfsync", "no-appendfsync-on-rewrite", "save", "maxmemory", "maxmemory-policy")
		if i == 0 {
			common = read
		}
		maps.DeleteFunc(common, func(name, value string) bool {
			other, known := read[name]
			return !known || other != value
		})
	}
	return common
}
