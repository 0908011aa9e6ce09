package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/internal/textfile"
)

const (
	maxPlanSize = 1 << 20
	// maxValues bounds what aliases can blow a plan up to.
	maxValues = 100_000
	groupsKey = "trials"
)

// ReadFile reads a YAML plan.
func ReadFile(path string) (Plan, error) {
	data, err := textfile.Read(path, maxPlanSize)
	if err != nil {
		return Plan{}, err
	}
	return Parse(path, data)
}

// Parse reads the text of a plan; name is for errors. Values are taken as they
// are spelt, never as YAML types, so that "fsync: no" is the mode.
func Parse(name string, data []byte) (Plan, error) {
	// Plans get pasted from web pages and chats.
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
		return Plan{}, fmt.Errorf("%s starts with a Markdown fence; remove the ``` lines", name)
	}
	data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return Plan{}, fmt.Errorf("%s is empty; the least it needs is a line such as \"lock: lua\"", name)
	}
	if err != nil {
		return Plan{}, notYAML(name, err)
	}
	err = decoder.Decode(&second)
	if err != nil && !errors.Is(err, io.EOF) {
		return Plan{}, notYAML(name, err)
	}
	if err == nil && second.Content[0].Tag != "!!null" {
		return Plan{}, fmt.Errorf("%s:%d: a second document; list more groups of settings under %s", name, second.Line, groupsKey)
	}
	r := reader{name: name}
	r.plan.Shared, err = r.settings(document.Content[0], true)
	return r.plan, err
}

func notYAML(name string, err error) error {
	return fmt.Errorf("%s is not YAML: %s; write each setting as \"name: value\", and indent with spaces",
		name, strings.TrimPrefix(err.Error(), "yaml: "))
}

type reader struct {
	name   string
	plan   Plan
	values int
}

func (r *reader) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", r.name, node.Line) }

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// items takes a lone value as a list of one.
func items(node *yaml.Node) []*yaml.Node {
	node = dealias(node)
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func (r *reader) settings(node *yaml.Node, top bool) (Values, error) {
	mapping := dealias(node)
	if mapping.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s: settings are expected here, each written as \"name: value\"", r.place(node))
	}
	values := Values{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		var err error
		switch {
		case !strings.EqualFold(key.Value, groupsKey):
			err = r.setting(values, key, value, top)
		case !top || r.plan.Groups != nil:
			err = fmt.Errorf("%s: %s goes once, at the top of the plan", r.place(key), groupsKey)
		default:
			err = r.groups(value)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (r *reader) groups(node *yaml.Node) error {
	for _, item := range items(node) {
		group, err := r.settings(item, false)
		if err != nil {
			return err
		}
		r.plan.Groups = append(r.plan.Groups, group)
	}
	if r.plan.Groups == nil {
		return fmt.Errorf("%s: %s is empty; list groups of settings under it, or drop it", r.place(node), groupsKey)
	}
	return nil
}

func (r *reader) setting(values Values, key, value *yaml.Node, top bool) error {
	if key.Tag == "!!merge" {
		return fmt.Errorf("%s: << is not supported; put shared settings at the top of the plan", r.place(key))
	}
	setting, err := Lookup(key.Value)
	if err != nil && top {
		_, err = Choose("setting", key.Value, append(settingNames(), groupsKey))
	}
	switch name := setting.Name; {
	case err != nil:
		return fmt.Errorf("%s: %w", r.place(key), err)
	case values[name] != nil:
		return fmt.Errorf("%s: %s is already set at %s; for several values write [a, b]", r.place(key), name, values[name][0].Place)
	case name == "out" && !top:
		return fmt.Errorf("%s: out is for the whole run; move it to the top of the plan", r.place(key))
	case len(items(value)) == 0:
		return fmt.Errorf("%s: %s: the list is empty; give a value, or drop the line", r.place(key), name)
	}
	for _, item := range items(value) {
		if dealias(item).Kind != yaml.ScalarNode {
			return fmt.Errorf("%s: %s takes a value or a list of values, and nothing nested; quote a value that has a colon",
				r.place(item), setting.Name)
		}
		before := len(values[setting.Name])
		if err := values.Add(setting.Name, dealias(item).Value, r.place(item)); err != nil {
			return err
		}
		r.values += len(values[setting.Name]) - before
		if r.values > maxValues {
			return fmt.Errorf("%s: the plan has over %d values", r.place(item), maxValues)
		}
	}
	return nil
}
