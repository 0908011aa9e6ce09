package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/internal/textfile"
	"github.com/lockbench/lockbench/internal/yamlfile"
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
	document, err := yamlfile.Document(name, data, yamlfile.Fixes{
		Empty:   `the least it needs is a line such as "lock: lua"`,
		NotYAML: `write each setting as "name: value", and indent with spaces`,
		Second:  "list more groups of settings under " + groupsKey,
	})
	if err != nil {
		return Plan{}, err
	}
	r := reader{name: name}
	r.plan.Shared, err = r.settings(document, true)
	return r.plan, err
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
		if err := checkScalar(setting, dealias(item)); err != nil {
			return setting.errorAt(r.place(item), err)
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
	if err := checkSpacing(setting, items(value)); err != nil {
		return setting.errorAt(r.place(value), err)
	}
	return nil
}

var variable = regexp.MustCompile(`\$[\pL_{(]`)

// checkScalar refuses what other programs' YAML gives a meaning, and a plan would not.
func checkScalar(setting Setting, node *yaml.Node) error {
	switch {
	case !strings.HasPrefix(node.Tag, "!!"):
		return errors.New("a word that begins with ! is a YAML tag, and a plan has none; drop it, or put the value in quotes")
	case setting.isPath && node.Tag == yamlfile.NullTag && node.Value != "":
		return fmt.Errorf("%s is YAML for no value; give a path, or drop the line", node.Value)
	case setting.isPath && variable.MatchString(node.Value):
		return fmt.Errorf("a plan does not expand variables; write the path in full, or give it as --%s", setting.Name)
	}
	return nil
}

// checkSpacing refuses the likes of [1,500, 2,500], where only some commas have a
// space after them, and the others may be inside numbers.
func checkSpacing(setting Setting, list []*yaml.Node) error {
	var runs [][]string
	for i, item := range list {
		if i == 0 || item.Line != list[i-1].Line || item.Column != list[i-1].Column+len(list[i-1].Value)+len(",") {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], dealias(item).Value)
	}
	if len(runs) == 1 {
		return nil
	}
	for _, run := range runs {
		if err := setting.checkClear(strings.Join(run, ",")); err != nil {
			return err
		}
	}
	return nil
}
