package advise

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// config is the lines of redis.conf that the choice depends on, each under its reason.
func (a *Adviser) config(c *Choice) string {
	d := c.Design
	blocks := []string{comment(c.headline()) + comment("This is for every data node.")}
	add := func(why string, lines ...string) {
		blocks = append(blocks, comment(why)+strings.Join(append(lines, ""), "\n"))
	}
	if why := wording.Capitalize(a.whyFsync(d)) + "."; d.Fsync == containers.FsyncOff {
		add(why, "appendonly no")
	} else {
		add(why, "appendonly yes", "appendfsync "+string(d.Fsync))
	}
	if d.Fsync == containers.FsyncAlways {
		add("With yes, Redis would not sync while it rewrites its file.", "no-appendfsync-on-rewrite no")
	}
	add("A snapshot is too old to keep a lock, and taking one pauses the server.", `save ""`)
	add("Any other policy can evict a lock that is held.", "maxmemory-policy noeviction")
	if d.Topology == lockimpl.Cluster {
		add("So that one failed master does not stop the others.", "cluster-enabled yes", "cluster-require-full-coverage no")
	}
	if d.replicated() {
		add(fmt.Sprintf("Run %s of each master: %s.", wording.Count(d.replicas(), "replica"), a.whyReplicas(d)) +
			when(d.Topology == lockimpl.Sentinel && d.replicas() > 1, " Give them the same replica-priority, so that the one with the most data is promoted."))
	}
	if d.Delay {
		add("Redis has no setting for the restart delay. Wait before every start, at boot too"+
			when(d.replicated(), ", and add your "+d.failureTimeout()+", so that the election is over first")+". Under systemd:",
			fmt.Sprintf("#   ExecStartPre=/bin/sleep %v", c.Lease.RestartDelay.Seconds()))
	}
	return strings.Join(blocks, "\n")
}

// comment breaks text into lines that begin with #.
func comment(text string) string {
	const width = 78
	var lines string
	line := "#"
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > width && line != "#" {
			lines, line = lines+line+"\n", "#"
		}
		line += " " + word
	}
	return lines + line + "\n"
}

// plan is the experiments that the choice passed, as lockbench run reads them.
// Settings that all of them share go at the top.
func (c *Choice) plan() (string, error) {
	scalar := func(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }
	// Only an outside lock's setting can hold a password. Any other that matched one would
	// do so by chance, and no longer parse once it was hidden.
	lock := c.Design.lockSetting()
	if c.Design.lock.outside {
		lock = secret.Hide(lock)
	}
	heading := comment(c.headline()) + comment("These are the trials that it passed. To repeat them: lockbench run plan.yaml"+
		when(lock != c.Design.lockSetting(), " --lock LOCK, since the password in the lock's command is hidden here"))
	top := &yaml.Node{Kind: yaml.MappingNode, HeadComment: heading}
	groups := &yaml.Node{Kind: yaml.SequenceNode}
	for _, e := range c.experiments {
		groups.Content = append(groups.Content, &yaml.Node{Kind: yaml.MappingNode, HeadComment: e.purpose})
	}
	for _, setting := range plan.Settings {
		add := func(to *yaml.Node, e experiment) {
			if text := e.settings.with(settings{"lock": lock})[setting.Name]; text != "" {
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
