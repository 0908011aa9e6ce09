package compat

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
)

func readJSON(t *testing.T, path string) (value any) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

// lost lists the values of stored that saved lacks or has changed. saved may have
// further fields.
func lost(path string, stored, saved any) (losses []string) {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := saved.(map[string]any)
		for name, value := range stored {
			losses = append(losses, lost(path+"."+name, value, fields[name])...)
		}
	case []any:
		items, _ := saved.([]any)
		if len(items) != len(stored) {
			return []string{fmt.Sprintf("%s: %d items became %d", path, len(stored), len(items))}
		}
		for i := range stored {
			losses = append(losses, lost(fmt.Sprintf("%s[%d]", path, i), stored[i], items[i])...)
		}
	default:
		if stored != saved && !migrated(path, stored, saved) {
			return []string{fmt.Sprintf("%s: %v became %v", path, stored, saved)}
		}
	}
	return losses
}

// migrated allows what format 2 changed: a card's row is stored by its id, where
// format 1 had its title.
func migrated(path string, stored, saved any) bool {
	if path == ".format" {
		return saved == float64(result.Format)
	}
	id, _ := saved.(string)
	return strings.HasSuffix(path, ".params.variant") && cardrow.Title(id) == stored
}

func TestLostFindsWhatIsMissingOrChanged(t *testing.T) {
	type object = map[string]any
	stored := object{"a": []any{object{"b": 0.0}}}
	assert.Empty(t, lost("", stored, object{"a": []any{object{"b": 0.0, "new": 1.0}}}))
	for _, saved := range []object{{}, {"a": []any{object{}}}, {"a": []any{object{"b": 1.0}}}} {
		assert.Len(t, lost("", stored, saved), 1, saved)
	}
}

func TestResultsOpenWhole(t *testing.T) {
	for _, path := range files(t, "stored/*.json") {
		results, err := result.Load(path)
		require.NoError(t, err)
		again := filepath.Join(t.TempDir(), result.FileName)
		require.NoError(t, results.Save(again))
		assert.Empty(t, lost("", readJSON(t, path), readJSON(t, again)), path)
	}
}

// columns reads the named columns of each row of CSV.
func columns(names ...string) reader {
	return func(t *testing.T, output string) (facts []string) {
		rows, err := csv.NewReader(strings.NewReader(output)).ReadAll()
		require.NoError(t, err)
		require.NotEmpty(t, rows)
		require.Subset(t, rows[0], names)
		for _, row := range rows[1:] {
			var cells []string
			for _, name := range names {
				cells = append(cells, row[slices.Index(rows[0], name)])
			}
			facts = append(facts, strings.Join(cells, ","))
		}
		return facts
	}
}

// matches reads every match of a pattern, in order.
func matches(pattern string) reader {
	return func(_ *testing.T, output string) []string {
		return regexp.MustCompile(pattern).FindAllString(output, -1)
	}
}

// distinct leaves out the order of facts, and how often each comes.
func distinct(read reader) reader {
	return func(t *testing.T, output string) []string {
		return slices.Compact(slices.Sorted(slices.Values(read(t, output))))
	}
}

var (
	trialVerdicts = columns("lock", "topology", "fsync", "verdict", "expected", "grants", "violations", "oversold")
	// Wording and layout are free to change, so prose is read only for these words.
	verdictWords = distinct(matches(`\b(violated|FAIL)\b`))
	junitCounts  = matches(`\b(tests|failures|errors|skipped)="\d+"`)
)

func TestEveryReportHasTheSameVerdicts(t *testing.T) {
	for format, read := range map[string]reader{
		"csv": trialVerdicts, "junit": junitCounts, "text": verdictWords, "md": verdictWords, "html": verdictWords,
		"benchfmt": matches(`\S+ grants/s`), "hlog": distinct(matches(`Tag=t\d+\.acquire,`)),
	} {
		for _, path := range files(t, "stored/*.json") {
			sameAnswer(t, read, "report", path, "--format", format)
		}
	}
}

func TestTheCardHasTheSameMarks(t *testing.T) {
	sameAnswer(t, matches(`(?m)^\|.*\| (pass|\*\*FAIL\*\*|held|violated) \|$`), "report", "stored/verify.json", "--format=md")
}

func TestCompareGivesTheSameVerdicts(t *testing.T) {
	verdicts := distinct(columns("trial_verdict"))
	for _, path := range files(t, "stored/*.json") {
		sameAnswer(t, verdicts, "compare", path, path, "--format", "csv")
	}
	for format, read := range map[string]reader{"csv": verdicts, "junit": junitCounts, "text": statusOnly, "md": statusOnly} {
		sameAnswer(t, read, "compare", "stored/paired-base.json", "stored/paired-new.json", "--format", format)
	}
}

func TestMergeGivesTheSameWhole(t *testing.T) {
	out := t.TempDir()
	t.Setenv("LOCKBENCH_OUT", out) // as a flag, it would be part of the answers' command lines
	sameAnswer(t, statusOnly, "merge", "stored/shard-1.json")
	sameAnswer(t, statusOnly, "merge", "stored/shard-1.json", "stored/shard-1.json")
	sameAnswer(t, verdictWords, "merge", "stored/shard-1.json", "stored/shard-2.json")
	_, want, _ := lockbench(t, "report", "stored/merged.json", "--format", "csv")
	_, got, _ := lockbench(t, "report", out, "--format", "csv")
	assert.Equal(t, want, got)
}
