package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/secret"
)

// Flags are the arguments, quoted for a shell, that run this combination alone as far
// as one of its repetitions.
func (c *Combination) Flags(repetition int) string {
	values := maps.Clone(c.values)
	delete(values, "repeat")
	if repetition > 1 {
		values["repeat"] = []Value{{Text: strconv.Itoa(repetition)}}
	}
	values["shard"], values["start"] = nil, nil // that time has passed
	values["lock"] = []Value{{Text: strings.TrimSpace(c.lock.Name + " " + c.options)}}
	return values.Flags()
}

// Flags spells the values as arguments, quoted for a shell. It leaves out
// passwords, and out, since results are never overwritten.
func (v Values) Flags() string {
	var args []string
	for _, setting := range Settings {
		var texts []string
		for _, value := range v[setting.Name] {
			texts = append(texts, value.Text)
		}
		switch {
		case setting.Name == "redis" && texts != nil:
			texts = []string{existing.Config{URLs: texts}.String()}
		case setting.Name == "store":
			texts = lists.Map(texts, showStore)
		default:
			texts = lists.Map(texts, secret.Hide)
		}
		if joined := strings.Join(texts, ","); len(texts) > 1 && slices.Equal(setting.split(joined), texts) && setting.checkClear(joined) == nil {
			texts = []string{joined}
		}
		for _, text := range texts {
			if setting.Switch {
				args = append(args, "--"+setting.Name+"="+text)
			} else if setting.Name != "out" {
				args = append(args, "--"+setting.Name, text)
			}
		}
	}
	return shellescape.QuoteCommand(args)
}
