package advise

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

// config is the lines of redis.conf that the choice depends on.
func (c *Choice) config() string {
	lines := []string{"# For every data node.", "appendonly no"}
	if c.Design.Fsync != containers.FsyncOff {
		lines = append(lines[:1], "appendonly yes", "appendfsync "+string(c.Design.Fsync), "no-appendfsync-on-rewrite no")
	}
	lines = append(lines, `save ""`, "# Any other policy can evict a lock that is held.", "maxmemory-policy noeviction")
	if c.Design.Topology == lockimpl.Cluster {
		lines = append(lines, "cluster-enabled yes", "cluster-require-full-coverage no")
	}
	if c.Design.Delay {
		lines = append(lines, "# Redis has no setting for the restart delay. Wait before every start, at boot too;",
			fmt.Sprintf("# under systemd: ExecStartPre=/bin/sleep %v", c.Lease.RestartDelay.Seconds()))
	}
	if c.Design.Delay && c.Design.replicated() {
		lines = append(lines, "# Add your "+c.Design.failureTimeout()+" to that wait, so that the election is over first.")
	}
	if c.Design.Wait {
		lines = append(lines, fmt.Sprintf("# Run %d replicas of each master.", c.Design.replicas()))
	}
	return strings.Join(lines, "\n") + "\n"
}

// plan is the experiments that the choice passed, as lockbench run reads them.
// Settings that all of them share go at the top.
func (c *Choice) plan() (string, error) {
	scalar := func(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }
	top := &yaml.Node{Kind: yaml.MappingNode, HeadComment: "The trials that the recommendation passed. In CI: lockbench run plan.yaml"}
	groups := &yaml.Node{Kind: yaml.SequenceNode}
	for range c.experiments {
		groups.Content = append(groups.Content, &yaml.Node{Kind: yaml.MappingNode})
	}
	for _, setting := range plan.Settings {
		add := func(to *yaml.Node, e experiment) {
			if text := e.settings[setting.Name]; text != "" {
				to.Content = append(to.Content, scalar(setting.Name), scalar(text))
			}
		}
		first := c.experiments[0]
		if !slices.ContainsFunc(c.experiments, func(e experiment) bool { return e.settings[setting.Name] != first.settings[setting.Name] }) {
			add(top, first)
			continue
		}
		for i, e := range c.experiments {
			add(groups.Content[i], e)
		}
	}
	top.Content = append(top.Content, scalar("trials"), groups)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(top); err != nil {
		return "", fmt.Errorf("write the plan: %w", err)
	}
	return text.String(), encoder.Close()
}
