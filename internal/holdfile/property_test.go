package holdfile

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEveryLayoutGivesBackItsTimesOrAsksForTheColumn(t *testing.T) {
	source := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		names := []string{"spent_ms", "wait_ms", "ttl", "duration", "who"}
		source.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		delimiter, lineEnd := []string{",", ";", "\t", "|"}[source.IntN(4)], []string{"\n", "\r\n", "\n\n"}[source.IntN(3)]
		table, lines := strings.Join(names, delimiter)+lineEnd, ""
		var want []time.Duration
		for range 10 + source.IntN(80) {
			want = append(want, time.Duration(source.IntN(1e6))*10*time.Microsecond)
			cells := map[string]string{"spent_ms": fmt.Sprintf("%.2f", want[len(want)-1].Seconds()*1000),
				"wait_ms": strconv.Itoa(source.IntN(50)), "ttl": "30000", "duration": "0.5", "who": `"a b"`}
			var row, fields []string
			for _, name := range names {
				row, fields = append(row, cells[name]), append(fields, fmt.Sprintf("%q: %s", name, cells[name]))
			}
			table += strings.Join(row, delimiter) + lineEnd
			lines += "{" + strings.Join(fields, ", ") + "}" + lineEnd
		}
		for _, text := range []string{table, lines} {
			_, err := Parse(text, Options{})
			require.ErrorContains(t, err, "--hold-column", text)
			samples, err := Parse(text, Options{Column: "spent_ms"})
			require.NoError(t, err, text)
			require.Equal(t, want, samples.Times, text)
		}
	}
}

func TestATableOfCountsIsItsHoldsOrAQuestion(t *testing.T) {
	source := rand.New(rand.NewPCG(7, 8))
	for range 200 {
		text := "ms,seen\n"
		var want []time.Duration
		rows := 4 + source.IntN(10)
		for i := range rows {
			count := 2 + source.IntN(50)
			if i == rows-1 {
				count = 1
			}
			text += fmt.Sprintf("%d,%d\n", 1<<i, count)
			want = append(want, slices.Repeat([]time.Duration{time.Millisecond << i}, count)...)
		}
		_, err := Parse(text, Options{Column: "ms"})
		require.ErrorContains(t, err, `--hold-count "seen"`, text)
		samples, err := Parse(text, Options{Count: "seen"})
		require.NoError(t, err, text)
		require.Equal(t, want, samples.Times, text)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestATableKeepsNoRowInMemory(t *testing.T) {
	const rows = 50_000
	for line, open := range map[string]func(string) (table, error){
		"a,b,1ms\n":       func(text string) (table, error) { return delimitedTable(text, "") },
		`{"ms":1}` + "\n": jsonTable,
	} {
		text := strings.Repeat(line, rows)
		before, grown := liveHeap(), int64(0)
		opened, err := open(text)
		require.NoError(t, err)
		visited := 0
		require.NoError(t, opened.each(func(row) error {
			if visited++; visited == rows {
				grown = liveHeap() - before
			}
			return nil
		}))
		require.Equal(t, rows, visited)
		require.Less(t, grown, int64(len(text)), line)
	}
}
