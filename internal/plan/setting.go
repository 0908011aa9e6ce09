package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
)

// Setting is one name that users can set.
type Setting struct {
	Name, Help string
	// Choices are its usual values, for completion.
	Choices []string
	// Switch means that the flag alone turns it on.
	Switch bool
	// KeepsDefaultPlan means that it says where, how long or how often to test,
	// not what, so that it adjusts the default plan rather than replace it.
	KeepsDefaultPlan bool

	// list means that all its values go to each trial, rather than make an axis.
	list bool
	// separate splits a text into values. nil splits at commas.
	separate func(text string) []string
	set      func(c *Combination, text string) error
	// verbatim means that its text is a name, a command or an address, whatever digits it has.
	verbatim bool
	// fractional means that its bare numbers are seldom whole, and never reach a thousand.
	fractional bool
	// isPath means that it names a file or a folder.
	isPath bool
	// store records it in a trial's Params. It is nil for a setting that is not
	// stored, or that the runner stores because the Go API has it too.
	store func(c *Combination, p *result.Params)
	// ownServers means that it shapes servers that lockbench starts, and so cannot
	// go with redis.
	ownServers bool
	// ofLoad means that it shapes the load, so a probe ignores it. ofBuiltin means
	// that it applies only to a built-in lock.
	ofLoad, ofBuiltin bool
}

func (s Setting) split(text string) []string {
	if s.separate == nil {
		return strings.Split(text, ",")
	}
	return s.separate(text)
}

// errorAt names the place, and the setting unless the place is its flag.
func (s Setting) errorAt(place string, err error) error {
	if place == "--"+s.Name {
		return fmt.Errorf("%s: %w", place, err)
	}
	return fmt.Errorf("%s: %s: %w", place, s.Name, err)
}

func settingNames() []string {
	names := make([]string, len(Settings))
	for i, setting := range Settings {
		names[i] = setting.Name
	}
	return names
}

// Lookup finds a setting by its name.
func Lookup(name string) (Setting, error) {
	names := settingNames()
	name, err := Choose("setting", name, names)
	if err != nil {
		return Setting{}, err
	}
	return Settings[slices.Index(names, name)], nil
}

func parsed[T any](name, help string, field func(*Combination) *T, parse func(string) (T, error)) Setting {
	return Setting{Name: name, Help: help, set: func(c *Combination, text string) (err error) {
		*field(c), err = parse(text)
		return err
	}}
}

func text(name, help string, field func(*Combination) *string) Setting {
	return parsed(name, help, field, func(text string) (string, error) { return text, nil }).asVerbatim()
}

func path(name, help string, field func(*Combination) *string) Setting {
	s := text(name, help, field)
	s.isPath = true
	return s
}

func count(name, help string, field func(*Combination) *int, most int) Setting {
	return parsed(name, help, field, func(text string) (int, error) { return parseInt(text, 1, most) })
}

func toggle(name, help string, field func(*Combination) *bool) Setting {
	s := parsed(name, help, field, parseSwitch)
	s.Switch = true
	return s
}

func choice[T ~string](name, help string, field func(*Combination) *T, choices ...T) Setting {
	s := parsed(name, help, field, func(text string) (T, error) { return Choose("value", text, choices) })
	for _, choice := range choices {
		s.Choices = append(s.Choices, string(choice))
	}
	return s
}

func (s Setting) keepsDefaultPlan() Setting {
	s.KeepsDefaultPlan = true
	return s
}

func (s Setting) asVerbatim() Setting {
	s.verbatim = true
	return s
}

func (s Setting) asFractional() Setting {
	s.fractional = true
	return s
}

func (s Setting) splitBy(separate func(string) []string) Setting {
	s.separate = separate
	return s
}

// whole never splits a text into several values.
func (s Setting) whole() Setting {
	return s.splitBy(func(text string) []string { return []string{text} })
}

func (s Setting) stored(store func(c *Combination, p *result.Params)) Setting {
	s.store = store
	return s
}

func (s Setting) forOwnServers() Setting {
	s.ownServers = true
	return s
}

func (s Setting) forLoad() Setting {
	s.ofLoad = true
	return s
}

func (s Setting) forBuiltin() Setting {
	s.ofBuiltin = true
	return s
}

// custom is a setting with a parser of its own.
func custom(name, help string, set func(c *Combination, text string) error, choices ...string) Setting {
	return Setting{Name: name, Help: help, Choices: choices, set: set}
}

// asList gives each trial all of the setting's values.
func (s Setting) asList() Setting {
	s.list = true
	return s
}
