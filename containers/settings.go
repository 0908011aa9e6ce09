package containers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are lines of a server's configuration, by name.
type settings map[string]string

func (s settings) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&text, "%s %q\n", name, s[name])
	}
	return text.String()
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// recorded are the settings that all data nodes share and that bear on results.
func (d *Deployment) recorded() settings {
	s := settings{"save": "", "maxmemory": "0", "maxmemory-policy": "noeviction"}
	maps.Copy(s, d.persistence())
	maps.Copy(s, d.topology.settings())
	return s
}

// persistence are the settings of the fsync mode.
func (d *Deployment) persistence() settings {
	s := settings{"appendonly": "no"}
	if d.config.Fsync != FsyncOff {
		s["appendonly"] = "yes"
		s["appendfsync"] = string(d.config.Fsync)
		// A rewrite forks and syncs, which would colour a short trial. A node
		// that restarts keeps Redis's default, so that it loads quickly.
		s["auto-aof-rewrite-min-size"] = strconv.Itoa(1 << 30)
		if d.config.restarts() {
			s["auto-aof-rewrite-min-size"] = strconv.Itoa(64 << 20)
		}
	}
	return s
}

// listening are the settings that every server has, Sentinels too.
func (d *Deployment) listening(n *node) settings {
	return settings{
		"bind":        n.host.IP,
		"port":        strconv.Itoa(n.host.Port),
		"requirepass": d.target.Password,
		"tcp-backlog": "4096",
	}
}

// dataConfig is the configuration file of a data node. The caller holds n.mu.
func (d *Deployment) dataConfig(ctx context.Context, n *node) string {
	s := d.listening(n)
	maps.Copy(s, d.recorded())
	maps.Copy(s, settings{
		"maxclients": "32768",
		"masterauth": d.target.Password,
		// No RDB file is ever written, or a node without an AOF would load it.
		"repl-diskless-sync":       "yes",
		"repl-diskless-load":       "swapdb",
		"repl-diskless-sync-delay": "0",
		"rdb-del-sync-files":       "yes", // if a module rules out diskless loading
	})
	maps.Copy(s, n.overrides)
	return s.String() + d.topology.role(ctx, n)
}

// readSettings returns the recorded settings as the servers have them, and
// fails if any data node differs from what was asked.
func (d *Deployment) readSettings(ctx context.Context) (settings, error) {
	want := d.recorded()
	read := make([]settings, len(d.nodes))
	err := onEach(d.nodes, func(i int, n *node) error {
		read[i] = settings{}
		for name, value := range want {
			reply, err := n.admin.ConfigGet(ctx, name).Result()
			if err != nil {
				return err
			}
			got, ok := reply[name]
			if !ok || got != value {
				return fmt.Errorf("%s is %q, but %q was asked for", name, got, value)
			}
			read[i][name] = got
		}
		return nil
	})
	return read[0], err
}
