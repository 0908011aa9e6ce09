package holdfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockbench/lockbench/workloads"
)

type file struct {
	text    string
	options Options
}

// Each has the same three times.
var goodFiles = map[string]file{
	"list":                {text: "1.5ms\n20 MS\n1.2345s"},
	"one line":            {text: "1.5ms, 20ms, 1234.5ms\n"},
	"one line of words":   {text: "1500µs 20ms 1234.5ms\n"},
	"unit as an option":   {"1.5\r\n20\r\n1234.5\r\n", Options{Unit: "ms"}},
	"seconds":             {text: "# from the log\nholdSeconds\r1.5e-3\r.02\r1.2345\r"},
	"clock":               {text: "elapsed\n00:00:00.0015\n0:00:00.02\n00:00:01.2345\n"},
	"wide digits":         {text: "```\n１.５ms\n20\u00a0ms\n1\u202f234.5 ms\n```\n"},
	"decimal commas":      {"ms\n1,5\n20\n1.234,5\n", Options{Decimal: "comma"}},
	"semicolons":          {text: "sep=;\nid;Dauer (ms)\n1;1,5\n2;20\n3;1.234,5\n"},
	"tabs":                {text: "\twait_ms\thold_ms\na\t1\t1.5\n\t2\t20\nc\t\t1234.5\n"},
	"log":                 {text: "time_ms,note,duration_ms\n17e11,a&amp;b,1.5\n17e11,\"x,\ny\",20\n17e11,,\"1,234.5\"\n"},
	"titles, gaps, total": {text: "Orders\nExported,2026\n\nid,who,hold [ms],\n1,a,1.5,\n,,\n2,b,n/a\n3,c,20\n4,d,1234.5\nTotal,,1256\n"},
	"joined files":        {text: "id,hold_ms\n1,1.5\nid,hold_ms\n2,20\n3,1234.5\n"},
	"column by name":      {"a_ms,b_ms\n9,1.5\n9,20\n9,1234.5\n", Options{Column: "B ms"}},
	"column by number":    {"9,1.5\n9,20\n9,1234.5\n", Options{Column: "2", Unit: "ms"}},
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for name, f := range goodFiles {
		samples, err := Parse(f.text, f.options)
		require.NoError(t, err, name)
		require.Equal(t, "[1.5ms 20ms 1.2345s]", fmt.Sprint(samples.Times), name)
	}
	samples, _ := Parse(goodFiles["titles, gaps, total"].text, Options{})
	require.Equal(t, `3 samples from column "hold [ms]"; left out 1 row with no value; left out 1 summary row`, samples.String())
}

var badFiles = map[file]string{
	{text: ""}:                           "no samples",
	{text: "hold_ms\n"}:                  "no samples",
	{text: "12\n13\n"}:                   `line 1: "12" has no unit; add --hold-unit`,
	{text: "12ms\n13\n"}:                 `line 2: "13" has no unit`,
	{text: "hold_min\n12\n"}:             "has no unit",
	{text: "holds/s\n12\n"}:              "has no unit",
	{text: "12mss\n13ms\n"}:              `line 1: "12mss" is not a time`,
	{text: "hold_ms\ninf\n13\n"}:         `line 2: "inf" is not a time`,
	{text: "1ms\n2ms 3ms\n"}:             "line 2",
	{text: "1ms\n-2ms\n"}:                "negative",
	{text: "end_ms\n1700000000000\n"}:    "over the limit",
	{text: "ms\n\"1,234\"\n12\n"}:        "line 2: \"1,234\" can be read in two ways",
	{text: "id;ms\n1;1.234\n"}:           "--hold-decimal",
	{text: "id;ms\n1;1.5\n2;2,5\n"}:      "line 3",
	{text: "1,5ms\n2,5ms\n"}:             "--hold-decimal comma",
	{text: "hold_ms\n1,5\n2,5\n"}:        "--hold-decimal comma",
	{text: "id,ms\n1,2\n2,3\n3,1,234\n"}: "line 4 has 3 fields",
	{text: "a_ms,b_ms\n1,2\n"}:           `--hold-column by its name ("a_ms", "b_ms")`,
	{text: "id,ms\n1,\"2\n3,4\n"}:        "quote",
	{text: "1\x00m\x00s\x00"}:            "UTF-8",
	{"ms\n1\n", Options{Unit: "s"}}:      "another unit",
	{"1\n", Options{Unit: "parsec"}}:     "--hold-unit is",
	{"1\n", Options{Decimal: "."}}:       "point or comma",
	{"ms\n1\n", Options{Column: "hold"}}: `0 columns are called "hold"`,
}

func TestAnUnclearFileIsRefusedWithItsFix(t *testing.T) {
	for f, want := range badFiles {
		_, err := Parse(f.text, f.options)
		require.ErrorContains(t, err, want, "%q", f.text)
	}
}

func TestAFileIsDecodedAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "holds.csv")
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("hold (µs)\r\n15\r\n")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	samples, err := Read(path, Options{})
	require.NoError(t, err)
	require.Equal(t, "[15µs]", fmt.Sprint(samples.Times))

	require.NoError(t, os.Truncate(path, MaxSize+1))
	_, err = Read(path, Options{})
	require.ErrorContains(t, err, "over the limit of 16 MB")
}

func FuzzWhatIsReadIsInRangeAndReadsBackTheSame(f *testing.F) {
	for _, good := range goodFiles {
		f.Add(good.text, good.options.Column, good.options.Unit, good.options.Decimal)
	}
	for bad := range badFiles {
		f.Add(bad.text, bad.options.Column, bad.options.Unit, bad.options.Decimal)
	}
	f.Fuzz(func(t *testing.T, text, column, unit, decimal string) {
		samples, err := Parse(text, Options{column, unit, decimal})
		if err != nil {
			return
		}
		list := ""
		for _, d := range samples.Times {
			require.True(t, d >= 0 && d <= workloads.MaxDuration, d)
			list += d.String() + "\n"
		}
		again, err := Parse(list, Options{})
		require.NoError(t, err)
		require.Equal(t, samples.Times, again.Times)
	})
}
