package search

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/textfile"
	"github.com/lockbench/lockbench/internal/yamlfile"
	"github.com/lockbench/lockbench/workloads"
)

// Limits on a file.
const (
	maxFileSize  = 1 << 20
	maxFileSteps = 200
	minFileTTL   = 10 * time.Millisecond
	maxFileTTL   = time.Minute
	// maxFileTime bounds the sum of the waits, and of the times that acquires may take.
	maxFileTime = 5 * time.Minute
)

// Load reads a schedule's file. An error names the line that is wrong.
func Load(path string) (File, error) {
	data, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return File{}, err
	}
	return Parse(path, data)
}

// Parse reads the text of a schedule's file; name is for errors. Keys, properties
// and steps are read in any letter case.
func Parse(name string, data []byte) (File, error) {
	top, err := yamlfile.Document(name, data, yamlfile.Fixes{
		Empty:   fmt.Sprintf("a schedule needs %s, %s and %s", formatKey, ttlKey, stepsKey),
		NotYAML: `write "name: value" and "- step", and indent with spaces`,
		Second:  "give each schedule a file of its own",
	})
	if err != nil {
		return File{}, err
	}
	r := fileReader{name: name, lines: map[string]int{}}
	if err := r.checkFormat(top); err != nil {
		return File{}, err
	}
	for pair := range slices.Chunk(top.Content, 2) {
		if err := r.read(pair[0], pair[1]); err != nil {
			return File{}, err
		}
	}
	if err := r.checkWhole(); err != nil {
		return File{}, err
	}
	return r.file, nil
}

type fileReader struct {
	name  string
	file  File
	lines map[string]int // of the keys that have been read
}

func (r *fileReader) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", r.name, line, secret.Hide(fmt.Sprintf(format, args...)))
}

func keyOf(node *yaml.Node) string { return strings.ReplaceAll(strings.ToLower(node.Value), "_", "-") }

// checkFormat comes first, since any other complaint would mislead about a file that
// is no schedule, or a later release's.
func (r *fileReader) checkFormat(top *yaml.Node) error {
	for i := 0; top.Kind == yaml.MappingNode && i < len(top.Content); i += 2 {
		if keyOf(top.Content[i]) != formatKey {
			continue
		}
		if format := top.Content[i+1]; format.Value != fileFormat {
			return r.errorAt(format.Line, `this lockbench reads only "%s: %s"; correct the line, or upgrade lockbench`, formatKey, fileFormat)
		}
		return nil
	}
	return fmt.Errorf(`%s is not a schedule: it has no line "%s: %s"`, r.name, formatKey, fileFormat)
}

func (r *fileReader) read(keyNode, value *yaml.Node) error {
	key, line := keyOf(keyNode), keyNode.Line
	keys := slices.Concat([]string{formatKey, breaksKey}, lockSettings, serverSettings, []string{ttlKey, stepsKey})
	switch {
	case !slices.Contains(keys, key):
		return r.errorAt(line, "a schedule has no %.60q; it takes %s", secret.Hide(keyNode.Value), strings.Join(keys, ", "))
	case r.lines[key] > 0:
		return r.errorAt(line, "%s is already set in line %d; drop one of them", key, r.lines[key])
	}
	r.lines[key] = line
	if key == stepsKey {
		return r.readSteps(line, value)
	}
	if value.Kind != yaml.ScalarNode || value.Value == "" {
		return r.errorAt(line, "%s takes one value; quote a value that has a colon", key)
	}
	switch key {
	case formatKey:
	case breaksKey:
		return r.readProperty(line, value)
	case ttlKey:
		return r.readTTL(line, value.Value)
	default:
		r.file.Settings = append(r.file.Settings, Setting{key, value.Value, line})
	}
	return nil
}

func (r *fileReader) readProperty(line int, value *yaml.Node) error {
	r.file.Breaks = result.Property(keyOf(value))
	if slices.Contains(result.Properties, r.file.Breaks) {
		return nil
	}
	names := lists.Map(result.Properties, func(p result.Property) string { return string(p) })
	return r.errorAt(line, "there is no property %.60q; the properties are %s", secret.Hide(value.Value), strings.Join(names, ", "))
}

func (r *fileReader) readTTL(line int, text string) error {
	ttl, err := workloads.ParseDuration(text)
	if err != nil {
		return r.errorAt(line, "%s: %.200v", ttlKey, err)
	}
	if ttl < minFileTTL || ttl > maxFileTTL || ttl%time.Millisecond != 0 {
		return r.errorAt(line, "%s must be whole milliseconds, from %v to %v", ttlKey, minFileTTL, maxFileTTL)
	}
	r.file.Schedule.TTL = ttl
	return nil
}

func (r *fileReader) readSteps(line int, list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return r.errorAt(line, `%s takes a list, with a line such as "- acquire A" for each step`, stepsKey)
	}
	if len(list.Content) > maxFileSteps {
		return r.errorAt(list.Content[maxFileSteps].Line, "a schedule has at most %d steps; split it", maxFileSteps)
	}
	for _, item := range list.Content {
		if item.Kind != yaml.ScalarNode {
			return r.errorAt(item.Line, `a step is plain words with no colon, as in "- acquire A"`)
		}
		step, err := ParseStep(item.Value)
		if err != nil {
			return r.errorAt(item.Line, "%.400v", err)
		}
		r.file.Schedule.Steps = append(r.file.Schedule.Steps, step)
	}
	return nil
}

func (r *fileReader) checkWhole() error {
	schedule := r.file.Schedule
	if schedule.TTL == 0 {
		return fmt.Errorf(`%s has no TTL; add a line such as "%s: 400ms"`, r.name, ttlKey)
	}
	if len(schedule.Steps) == 0 {
		return fmt.Errorf(`%s has no steps; add "%s:", and under it lines such as "- acquire A"`, r.name, stepsKey)
	}
	var total time.Duration
	for _, step := range schedule.Steps {
		total += schedule.ttls(step.ttls)
	}
	if total > maxFileTime {
		return r.errorAt(r.lines[stepsKey], "the steps can take %v, and the limit is %v; shorten the waits or the TTL", total.Round(time.Second), maxFileTime)
	}
	return nil
}
