package reports_test

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/charmbracelet/x/ansi"
	"github.com/sebdah/goldie/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/perf/benchfmt"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/reportstest"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports"
)

type format func(io.Writer, *result.Results) error

var formats = map[string]format{
	"text": reports.Text, "md": reports.Markdown, "csv": reports.CSV, "junit": reports.JUnit,
	"benchfmt": reports.Benchfmt, "hlog": reports.Hlog,
}

func (f format) of(t *testing.T, r *result.Results) string {
	t.Helper()
	var b strings.Builder
	require.NoError(t, f(&b, r))
	return b.String()
}

// To accept a change: go test ./reports -run Golden -update
func TestFormatsMatchTheirGoldenFiles(t *testing.T) {
	for _, name := range []string{"text", "md", "csv", "junit", "benchfmt"} {
		goldie.New(t).Assert(t, "mixed."+name, []byte(formats[name].of(t, reportstest.Mixed(t))))
	}
}

func TestNoFormatPassesOnControlCharacters(t *testing.T) {
	for run, r := range reportstest.All(t) {
		for name, f := range formats {
			for _, c := range f.of(t, r) {
				if c != '\n' && !unicode.IsGraphic(c) {
					t.Fatalf("%s of the %s run has %q", name, run, c)
				}
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestEveryFormatReportsAFailedWrite(t *testing.T) {
	r := reportstest.Mixed(t)
	for name, f := range formats {
		require.ErrorContains(t, f(fullDisk{}, r), "disk full", name)
	}
}

func TestTextFitsEightyColumns(t *testing.T) {
	runs := reportstest.All(t)
	runs["large"] = reportstest.Large(t, 100)
	runs["Chinese"] = reportstest.Named(t, strings.Repeat("库存锁", 30))
	runs["one long word"] = reportstest.Named(t, strings.Repeat("x", 200))
	for name, r := range runs {
		for i := range r.Trials {
			r.Trials[i].Command = "lockbench run" + strings.Repeat(" --fault 'pause at=1s for=1s'", 6)
		}
		for line := range strings.Lines(formats["text"].of(t, r)) {
			require.LessOrEqual(t, ansi.StringWidth(line), 80, "%s: %s", name, line)
		}
	}
}

func TestTextKeepsEveryFigureOfATableThatIsTooWide(t *testing.T) {
	r := reportstest.Mixed(t)
	r.Trials[0].Attempts = result.Attempts{Timeout: 111e9, NoQuorum: 222e9, ServerError: 333e9, Unknown: 444e9, ReleaseFailed: 555e9}
	text := formats["text"].of(t, r)
	for _, billions := range []string{"111", "222", "333", "444", "555"} {
		require.Contains(t, text, billions+",000,000,000")
	}
}

func TestMarkdownKeepsMarkupAsText(t *testing.T) {
	for line := range strings.Lines(formats["md"].of(t, reportstest.Named(t, "<b>a|b</b>"))) {
		if !strings.HasPrefix(line, "    ") { // a code block
			require.NotContains(t, line, "<b>")
			require.NotContains(t, line, "a|b")
		}
	}
}

func TestCSVHasARowForEachTrialAndNoFormula(t *testing.T) {
	for _, text := range []string{reportstest.Hostile, "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"} {
		r := reportstest.Named(t, text)
		rows, err := csv.NewReader(strings.NewReader(formats["csv"].of(t, r))).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, len(r.Trials)+1)
		require.Equal(t, "'"+wording.Printable(text), rows[1][slices.Index(rows[0], "name")])
		for _, cell := range slices.Concat(rows...) {
			require.NotRegexp(t, `^\s*[-=+@]`, cell)
		}
	}
}

func TestJUnitIsWellFormedAndFailsWhenTheRunDoes(t *testing.T) {
	runs := reportstest.All(t)
	unmet := reportstest.Mixed(t)
	unmet.Trials = slices.DeleteFunc(unmet.Trials, func(t result.Trial) bool { return t.Params.Rate != 4500 })
	unmet.Planned, runs["unmet search"] = 1, unmet
	for name, r := range runs {
		var got struct {
			Suite struct {
				Tests    int `xml:"tests,attr"`
				Failures int `xml:"failures,attr"`
				Errors   int `xml:"errors,attr"`
				Cases    []struct {
					Name string `xml:"name,attr"`
				} `xml:"testcase"`
			} `xml:"testsuite"`
		}
		text := formats["junit"].of(t, r)
		require.NoError(t, xml.Unmarshal([]byte(text), &got), name)
		suite := got.Suite
		require.Len(t, suite.Cases, suite.Tests, name)
		require.Equal(t, strings.Count(text, "<failure "), suite.Failures, name)
		require.Equal(t, strings.Count(text, "<error "), suite.Errors, name)
		require.Equal(t, r.Outcome() == result.Unexpected, suite.Failures > 0, name)
		require.Equal(t, r.Outcome() == result.AsExpected, suite.Failures+suite.Errors == 0, name)
		seen := map[string]bool{}
		for _, c := range suite.Cases {
			require.False(t, seen[c.Name], "%s: two cases are called %s", name, c.Name)
			seen[c.Name] = true
		}
	}
}

func timed(r *result.Results) []result.Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t result.Trial) bool { return !t.Timed() })
}

func TestBenchfmtIsReadBackWithOneNameForEachCombination(t *testing.T) {
	for name, r := range reportstest.All(t) {
		want, named := timed(r), map[string]result.Params{}
		reader := benchfmt.NewReader(strings.NewReader(formats["benchfmt"].of(t, r)), name)
		for reader.Scan() {
			switch line := reader.Result().(type) {
			case *benchfmt.SyntaxError:
				t.Fatal(line)
			case *benchfmt.Result:
				rate, _ := line.Value("grants/s")
				require.Equal(t, want[0].GrantsPerSecond, rate, name)
				p99, _ := line.Value("p99-sec")
				require.InDelta(t, want[0].Acquire.P99/1000, p99, 1e-9, name)
				if earlier, seen := named[line.Name.String()]; seen {
					require.Equal(t, earlier, want[0].Params, name)
				}
				named[line.Name.String()], want = want[0].Params, want[1:]
			}
		}
		require.NoError(t, reader.Err())
		require.Empty(t, want, name)
	}
}

func TestBenchfmtNamesTheCommitWithoutMakingItConfiguration(t *testing.T) {
	r := reportstest.Named(t, reportstest.Hostile)
	without := formats["benchfmt"].of(t, r)
	r.Environment.Commit, r.Environment.Dirty = "0123abc", true
	require.Equal(t, "# git-commit: 0123abc\n# git-dirty: true\n"+without, formats["benchfmt"].of(t, r))
}

func TestHlogIsReadBackWithEverySample(t *testing.T) {
	r := reportstest.Named(t, reportstest.Hostile)
	reader := hdr.NewHistogramLogReader(bytes.NewBufferString(formats["hlog"].of(t, r)))
	samples, whole := map[string]int64{}, map[string]*hdr.Histogram{}
	for {
		h, err := reader.NextIntervalHistogram()
		require.NoError(t, err)
		if h == nil {
			break
		}
		samples[h.Tag()] += h.TotalCount()
		whole[h.Tag()] = h
	}
	second := r.Trials[1]
	require.Equal(t, second.Acquire.Count, samples["t2.acquire"])
	require.Equal(t, second.Acquire.Count, samples["t2.acquire.interval"])
	h := whole["t2.acquire"]
	require.InEpsilon(t, second.Acquire.P99*1e6, h.ValueAtPercentile(99), 0.01)
	require.Equal(t, []int64{1000, 2000}, []int64{h.StartTimeMs() - r.Started.UnixMilli(), h.EndTimeMs() - r.Started.UnixMilli()})
}

func TestProgressOffATerminalIsOnePlainLineForEachTrial(t *testing.T) {
	r := reportstest.Named(t, reportstest.Hostile)
	var b strings.Builder
	p := reports.NewProgress(&b, 2, 0)
	for i := range r.Trials {
		p.Begin(r.Trials[i].Params)
		p.Done(&r.Trials[i])
	}
	p.Close()
	p.Close()
	lines := slices.Collect(strings.Lines(b.String()))
	require.Len(t, lines, len(r.Trials)+1)
	require.Regexp(t, `^\[1/2\] .*: held, uncontended, 100k grants/s`, lines[1])
	require.Contains(t, lines[3], "[3/3]", "a run may outgrow its plan")
	require.NotContains(t, b.String(), "\x1b")
}
