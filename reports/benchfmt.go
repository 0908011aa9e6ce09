package reports

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/wording"
)

// token makes text one part of a benchmark's name, and keeps different texts apart.
func token(text string) string { return separators.Replace(wording.Printable(text)) }

var separators = strings.NewReplacer(" ", "_", "_", "%5F", "/", "%2F", "%", "%25")

// Benchfmt writes Go benchmark text, with one line for each repetition under
// load that ran to its end. Settings that vary are keys in the name, and the
// rest are configuration, so benchstat compares only like with like.
func Benchfmt(w io.Writer, r *result.Results) error {
	trials := slices.DeleteFunc(slices.Clone(r.Trials), func(t result.Trial) bool { return !t.Timed() })
	if len(trials) == 0 {
		return nil
	}
	config := []benchfmt.Config{
		benchConfig("goos", r.Environment.OS), benchConfig("goarch", r.Environment.Arch), benchConfig("cpu", r.Environment.CPU),
	}
	varying := label.Varying(lists.Map(trials, func(t result.Trial) result.Params { return t.Params }))
	inName := append(varying, "lock", "topology", "fsync")
	for _, s := range trials[0].Params.Settings() {
		// Another seed is another sample of the same thing.
		if !slices.Contains(inName, s.Name) && s.Value != "" && s.Name != "seed" {
			config = append(config, benchConfig(s.Name, s.Value))
		}
	}
	// As configuration, the commit would make benchstat put two runs in tables of
	// their own, and compare nothing.
	if env := r.Environment; env.Commit != "" {
		if _, err := fmt.Fprintf(w, "# git-commit: %s\n# git-dirty: %t\n", wording.Printable(env.Commit), env.Dirty); err != nil {
			return err
		}
	}
	out := benchfmt.NewWriter(w)
	if err := writeDirections(out); err != nil {
		return err
	}
	for _, t := range trials {
		name := "Lock"
		for _, s := range t.Params.Settings() {
			if slices.Contains(inName, s.Name) && s.Value != "" {
				name += "/" + s.Name + "=" + token(s.Value)
			}
		}
		// benchstat reads a final -N as the number of processors.
		if finalNumber.MatchString(name) {
			name += "_"
		}
		line := &benchfmt.Result{Config: config, Name: benchfmt.Name(name), Iters: int(t.Grants), Values: benchValues(&t)}
		if err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

var finalNumber = regexp.MustCompile(`-\d+$`)

func benchConfig(key, value string) benchfmt.Config {
	return benchfmt.Config{Key: key, Value: []byte(wording.Printable(value)), File: true}
}

func benchValues(t *result.Trial) (values []benchfmt.Value) {
	for _, m := range metric.All {
		value, measured := m.Value(t)
		// A time unavailable that an earlier release took from a stand-in lock is left out.
		standIn := m.Table == metric.AvailabilityTable && !t.AvailabilityMeasured
		if m.Benchfmt == "" || !measured || standIn {
			continue
		}
		if m.Unit == metric.Millis {
			value = math.Round(value * 1e6) // nanoseconds
		}
		values = append(values, benchfmt.Value{Value: value, Unit: m.Benchfmt})
	}
	return values
}

// writeDirections tells benchstat of the units in which more is better.
func writeDirections(out *benchfmt.Writer) error {
	for _, m := range metric.All {
		if m.Benchfmt == "" || !m.HigherIsBetter {
			continue
		}
		key := benchfmt.UnitMetadataKey{Unit: m.Benchfmt, Key: "better"}
		if err := out.Write(&benchfmt.UnitMetadata{UnitMetadataKey: key, OrigUnit: m.Benchfmt, Value: "higher"}); err != nil {
			return err
		}
	}
	return nil
}
