package holdfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
	"semicolons":          {text: "sep=;\nid;Dauer (ms)\na;1,5\nb;20\nc;1.234,5\n"},
	"tabs":                {"\twait_ms\thold_ms\na\t1\t1.5\n\t2\t20\nc\t\t1234.5\n", Options{Column: "hold_ms"}},
	"log":                 {"time_ms,note,duration_ms\n17e11,a&amp;b,1.5\n17e11,\"x,\ny\",20\n17e11,,\"1,234.5\"\n", Options{Column: "duration_ms"}},
	"titles, gaps, total": {text: "Orders\nExported,2026\n\nid,who,hold [ms],\nA1,a,1.5,\n,,\nA2,b,n/a\nA3,c,20\nA4,d,1234.5\nTotal,,1256\n"},
	"joined files":        {text: "id,hold_ms\na,1.5\nid,hold_ms\nb,20\nc,1234.5\n"},
	"column by name":      {"a_ms,b_ms\n9,1.5\n9,20\n9,1234.5\n", Options{Column: "B ms"}},
	"column by number":    {"9,1.5\n9,20\n9,1234.5\n", Options{Column: "2", Unit: "ms"}},
	"one metric of many":  {"metric,value\nhold,1.5\nbytes,900\nHold,20\nhold,1234.5\n", Options{Where: "metric=hold", Unit: "ms"}},
	"two conditions":      {"op,status,ms\nbuy,200,1.5\nbuy,500,9\nsell,200,20\nbuy,201,1234.5\n", Options{Where: "op=*, status!=500", Column: "ms"}},
	"called total":        {"op,ms\ntotal,1.5\npay,1\ntotal,20\ntotal,1234.5\n", Options{Where: "op=total"}},
	"total among others":  {"who,ms\npay,1.5\ntotal,20\npay,1234.5\n", Options{Where: "who=*"}},
	"footers":             {text: "who,ms\na,1.5\nb,20\nc,1234.5\nAverage:,418.7\nMedian,20\nCount,3\n"},
	"counted":             {"ms,n\n1234.5,1\n7,0\n1.5,1\n20,1\nTotal,3\n", Options{Count: "n"}},
	"not counted":         {"ms,count\n1.5,4\n20,1\n1234.5,2\n", Options{Column: "ms", Count: "none"}},
	"JSON lines":          {text: `{"at":"noon","hold_ms":1.5}` + "\r\n\n" + `{"at":"x"}` + "\n" + `{"hold_ms":"20"}` + "\n" + `{"hold_ms":1.2345e3}`},
	"JSON durations":      {text: `{"took":"1.5ms"}` + "\n" + `{"took":null}` + "\n" + `{"took":"20ms"}` + "\n" + `{"took":"1.2345s"}`},
	"accents in JSON":     {`{"op":"\u00e9","ms":1.5}` + "\n" + `{"op":"e\u0301","ms":20}` + "\n" + `{"op":"É","ms":1234.5}`, Options{Where: "op=é"}},
	"nested JSON": {`{"metric":"hold","data":{"value":1.500}}` + "\n" + `{"metric":"sent","data":{"value":7,"size":1}}` + "\n" +
		`{"metric":"hold","data":{"value":20}}` + "\n" + `{"metric":"hold","data":{"value":1234.500}}`, Options{Where: "metric=hold", Unit: "ms"}},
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
	{text: "id;ms\na;1.234\n"}:           "--hold-decimal",
	{text: "id;ms\na;1.5\nb;2,5\n"}:      "line 3",
	{text: "1,5ms\n2,5ms\n"}:             "--hold-decimal comma",
	{text: "hold_ms\n1,5\n2,5\n"}:        "--hold-decimal comma",
	{text: "id,ms\n1,2\n2,3\n3,1,234\n"}: "line 4 has 3 fields",
	{text: "a_ms,b_ms\n1,2\n"}:           `--hold-column one of "a_ms", "b_ms"`,
	{text: "id,ms\n1,\"2\n3,4\n"}:        "quote",
	{text: "1\x00m\x00s\x00"}:            "UTF-8",
	{"ms\n1\n", Options{Unit: "s"}}:      "another unit",
	{"1\n", Options{Unit: "parsec"}}:     "--hold-unit is",
	{"1\n", Options{Decimal: "."}}:       "point or comma",
	{"ms\n1\n", Options{Column: "hold"}}: `0 columns are called "hold"`,

	{text: "lease_ms,spent\n9000,3\n9000,4\n"}:                       `--hold-column one of "lease_ms", "spent"`,
	{text: "id,hold_ms\n1,3\n2,4\n"}:                                 `--hold-column one of "id", "hold_ms"`,
	{text: "wait_ms,hold_ms\n1,\n2,\n"}:                              `--hold-column one of "wait_ms", "hold_ms"`,
	{text: "ms,count\n2,70\n4,9\n"}:                                  `add --hold-count "count"`,
	{"ms,Number of holds\n2,70\n", Options{Column: "ms"}}:            `add --hold-count "Number of holds"`,
	{"ms,Anzahl\n2,70\n4,90\n8,6\n16,1\n", Options{Column: "ms"}}:    `add --hold-count "Anzahl"`,
	{"ms,n\n2,70\n4,79\n8,80\n", Options{Count: "n"}}:                "look cumulative",
	{"le_ms,n\n2,70\n4,79\n", Options{Count: "n"}}:                   "look cumulative",
	{"ms,n\n2,0.7\n", Options{Count: "n"}}:                           `line 2: "0.7" is not a count`,
	{"ms,n\n2,9.000\n", Options{Count: "n"}}:                         `line 2: "9.000" is not a count`,
	{"ms,n\n2,5\nNULL,3\n", Options{Count: "n"}}:                     "line 3 counts holds, but has no time",
	{"\n", Options{Column: "ms"}}:                                    "no samples",
	{"ms,n\n2,0\n", Options{Count: "n"}}:                             "counts no holds",
	{"ms,n\n2,1\n", Options{Count: "ms", Column: "ms"}}:              "the same column",
	{text: "p50,2ms\np99,30ms\n"}:                                    "table of percentiles",
	{text: "stat,ms\nmin,1\navg,3\nmax,30\n"}:                        "table of percentiles",
	{"share,ms\n0.5,2\n0.9,7\n0.999,30\n", Options{Column: "ms"}}:    "table of percentiles",
	{"Percentile,ms\n10,2\n20,7\n", Options{Column: "ms"}}:           "table of percentiles",
	{text: "day,p99_ms\nMon,30\nTue,34\n"}:                           "a statistic of many holds",
	{text: "metric_name,ms\nhold,3\nwait,1\n"}:                       `differ in column "metric_name" ("hold", "wait")`,
	{text: "who,ms\npay,3\ntotal,40\npay,4\n"}:                       `line 3: "total" may name an operation`,
	{text: "who,ms\ntotal,40\n"}:                                     `line 2: "total" may name an operation`,
	{"who,ms\npay,3\n", Options{Where: "who=buy"}}:                   "no row that meets --hold-where",
	{"who,ms\npay,3\n", Options{Where: "what=pay"}}:                  `0 columns are called "what"`,
	{"who,ms\npay,3\n", Options{Where: "pay"}}:                       "not NAME=VALUE",
	{text: `{"ts":17,"hold_ms":3}`}:                                  `--hold-column one of "hold_ms", "ts"`,
	{text: `{"msg":"got","ms":3}` + "\n" + `{"msg":"freed","ms":9}`}: `--hold-where "msg=VALUE"`,
	{text: `{"ms":3}` + "\npanic: no\n"}:                             "line 2 is not one whole JSON object",
	{text: `{"ms":3}{"ms":4}`}:                                       "line 1 is not one whole JSON object",
	{text: `{"ms":3}` + "\n" + `{"ms":[4]}`}:                         `line 2: "[4]" is not a time`,
	{text: `[{"ms":3}]`}:                                             "JSON array",
	{text: "msg,ms\nredis://me:hunter2@db,3\nok,4\n"}:                "***@db",
}

func TestAnUnclearFileIsRefusedWithItsFix(t *testing.T) {
	for f, want := range badFiles {
		_, err := Parse(f.text, f.options)
		assert.ErrorContains(t, err, want, "%q", f.text)
	}
}

func TestLinesAndColumnsAreBounded(t *testing.T) {
	var fields string
	for i := range maxColumns + 1 {
		fields += fmt.Sprintf(`{"%d":1}`+"\n", i)
	}
	for text, want := range map[string]string{
		"1ms\n" + strings.Repeat("1", maxLine+1):                  "line 2 is over the limit of 1 MB",
		strings.Repeat(strings.Repeat("1,", maxColumns)+"1\n", 2): "over 1000 columns",
		fields: "over 1000 columns",
	} {
		_, err := Parse(text, Options{})
		assert.ErrorContains(t, err, want)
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
		f.Add(good.text, good.options.Column, good.options.Where, good.options.Count, good.options.Unit, good.options.Decimal)
	}
	for bad := range badFiles {
		f.Add(bad.text, bad.options.Column, bad.options.Where, bad.options.Count, bad.options.Unit, bad.options.Decimal)
	}
	f.Add(scrape, "held_seconds", "lock=a", "", "", "")
	f.Fuzz(func(t *testing.T, text, column, where, count, unit, decimal string) {
		samples, err := Parse(text, Options{column, where, count, unit, decimal})
		if err != nil {
			return
		}
		require.NotEmpty(t, samples.Times)
		samples.Times = samples.Times[:min(len(samples.Times), 100)]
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
