package reports

import (
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/lockbench/lockbench/bench/result"
)

// token makes text one part of a benchmark's name, and keeps different texts apart.
func token(text string) string { return separators.Replace(result.Printable(text)) }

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
	inName := map[string]bool{"lock": true, "topology": true, "fsync": true}
	for _, name := range r.Varying() {
		inName[name] = true
	}
	for _, s := range trials[0].Params.Settings() {
		// Another seed is another sample of the same thing.
		if !inName[s.Name] && s.Value != "" && s.Name != "seed" {
			config = append(config, benchConfig(s.Name, s.Value))
		}
	}
	out := benchfmt.NewWriter(w)
	higher := &benchfmt.UnitMetadata{UnitMetadataKey: benchfmt.UnitMetadataKey{Unit: "grants/s", Key: "better"}, OrigUnit: "grants/s", Value: "higher"}
	if err := out.Write(higher); err != nil {
		return err
	}
	for _, t := range trials {
		name := "Lock"
		for _, s := range t.Params.Settings() {
			if inName[s.Name] && s.Value != "" {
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
	return benchfmt.Config{Key: key, Value: []byte(result.Printable(value)), File: true}
}

func benchValues(t *result.Trial) []benchfmt.Value {
	values := []benchfmt.Value{{Value: t.GrantsPerSecond, Unit: "grants/s"}}
	measured := func(v float64, unit string) {
		if v > 0 {
			values = append(values, benchfmt.Value{Value: v, Unit: unit})
		}
	}
	measured(math.Round(t.Acquire.P50*1e6), "p50-ns")
	measured(math.Round(t.Acquire.P99*1e6), "p99-ns")
	measured(math.Round(t.Service.P99*1e6), "service-p99-ns")
	measured(t.Cost.CommandsPerGrant, "commands/op")
	measured(t.Cost.RoundTripsPerGrant, "roundtrips/op")
	if t.AvailabilityMeasured {
		values = append(values, benchfmt.Value{Value: math.Round(t.UnavailableMS * 1e6), Unit: "unavailable-ns"})
	}
	return append(values,
		benchfmt.Value{Value: t.Cost.AllocsPerGrant, Unit: "allocs/op"},
		benchfmt.Value{Value: float64(t.Attempts.GaveUp + t.Attempts.NeverStarted), Unit: "unserved"},
		benchfmt.Value{Value: float64(t.Violations), Unit: "violations"})
}
