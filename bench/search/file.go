package search

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/wording"
)

// File is a schedule as it is saved. To keep one as a regression test:
//
//	file, err := search.Load("testdata/overlap.yaml")
//	...
//	trial, err := search.Replay(ctx, config, file.Schedule)
type File struct {
	// Breaks is the property that the schedule broke. A file need not name one.
	Breaks result.Property
	// Settings name the lock and its servers for the replay command. Replay itself
	// goes by its Config.
	Settings []Setting
	Schedule Schedule
}

// Setting is a setting under the name that plans use, as it was spelt.
type Setting struct {
	Name, Value string
	Line        int // in the file, from 1
}

// The keys of a file, besides its settings.
const (
	formatKey = "schedule"
	breaksKey = "breaks"
	ttlKey    = "ttl"
	stepsKey  = "steps"
)

// fileFormat is the value of formatKey.
const fileFormat = "1"

// The settings that a file may have.
var (
	lockSettings   = []string{"lock", "renew", "fence", "ack", "waiting", "transport", "node-timeout"}
	serverSettings = []string{"topology", "replicas", "fsync"}
)

// Text is the finding as a file that Load reads. params label the lock in which it
// was found, and replay is the command that plays the file. No password is written.
func Text(finding result.Finding, params result.Params, replay string) []byte {
	var text bytes.Buffer
	const width = 88
	for _, paragraph := range []string{finding.Summary, strings.Join(finding.Story, " ")} {
		// Printable leaves nothing that YAML would take for the end of a comment.
		for line := range strings.Lines(ansi.Wordwrap(wording.Printable(secret.Hide(paragraph)), width, "")) {
			fmt.Fprintf(&text, "# %s\n", strings.TrimSpace(line))
		}
		text.WriteString(wording.When(paragraph != "", "#\n"))
	}
	text.WriteString(wording.When(replay != "", "# To play it: "+wording.Printable(secret.Hide(replay))+"\n"))

	fmt.Fprintf(&text, "%s: %s\n%s: %s\n", formatKey, fileFormat, breaksKey, scalar(string(finding.Property)))
	for _, setting := range settingsOf(params) {
		fmt.Fprintf(&text, "%s: %s\n", setting.Name, scalar(setting.Value))
	}
	fmt.Fprintf(&text, "%s: %s\n%s:\n", ttlKey, scalar(finding.TTL), stepsKey)
	for _, step := range finding.Steps {
		fmt.Fprintf(&text, "  - %s\n", scalar(step))
	}
	return text.Bytes()
}

// settingsOf leaves out what is the default of every lock.
func settingsOf(p result.Params) []Setting {
	unless := func(usual, value string) string { return wording.When(value != usual, value) }
	return lists.Filter([]Setting{
		{Name: "lock", Value: secret.Hide(wording.Join(" ", p.Lock, p.Options))},
		{Name: "renew", Value: wording.When(p.Renew, "on")},
		{Name: "fence", Value: wording.When(p.Fence, "on")},
		{Name: "ack", Value: unless("none", p.Ack)},
		{Name: "waiting", Value: p.Waiting},
		{Name: "transport", Value: unless("pipelined", p.Transport)},
		{Name: "node-timeout", Value: p.NodeTimeout},
		{Name: "topology", Value: p.Topology},
		{Name: "replicas", Value: unless("0", strconv.Itoa(p.Replicas))},
		{Name: "fsync", Value: unless("everysec", p.Fsync)},
	}, func(s Setting) bool { return s.Value != "" })
}

// scalar spells a value on one line, with quotes only if it needs them.
func scalar(value string) string {
	var plain yaml.Node
	if err := yaml.Unmarshal([]byte("key: "+value), &plain); err == nil && value == wording.Printable(value) {
		if read := plain.Content[0].Content[1]; read.Kind == yaml.ScalarNode && read.Value == value {
			return value
		}
	}
	return strconv.Quote(strings.ToValidUTF8(value, "\uFFFD")) // YAML has all of Go's escapes
}

// OfLock reports whether the setting describes the lock, and not its servers.
func (s Setting) OfLock() bool { return slices.Contains(lockSettings, s.Name) }
