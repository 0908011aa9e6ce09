package reports_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/reportstest"
	"github.com/lockbench/lockbench/reports"
)

// onOneLine writes a report with no regard for where its lines break.
func onOneLine(t *testing.T, write func(io.Writer, *result.Results) error, r *result.Results) string {
	var text strings.Builder
	require.NoError(t, write(&text, r))
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestEveryFormatOfACardTellsTheFindingsAndTheExtent(t *testing.T) {
	r := reportstest.Verified("")
	text, markdown, junit := onOneLine(t, reports.Text, r), onOneLine(t, reports.Markdown, r), onOneLine(t, reports.JUnit, r)
	for _, report := range []string{text, markdown, junit} {
		for _, want := range []string{
			"A and B both hold the lock. This breaks exclusion.", "A key has no holder. This only costs time.", "the lock uses one node",
			"So does B.", "- drop-reply B", "schedules/overlap.yaml", "12,345 schedules in 30 s, at a TTL of 400ms", "77 crash", "acquire: SET", "321", "A note.",
		} {
			assert.Contains(t, report, want)
		}
	}
	assert.Contains(t, text, "FAIL one holder at a time (overlap)")
	assert.Contains(t, text, "(stuck): tested by 1,000 schedules")
	assert.Contains(t, text, "mine: 1 failed, 1 allowed, 7 passed, 1 n/a.")
	assert.Contains(t, markdown, "| survives a lost reply | **allowed** |")
	assert.Contains(t, markdown, "102.0 ms B <- node 1 [lost]: (nil)")
	assert.Contains(t, junit, `tests="10" failures="1" errors="0" skipped="1"`)
}

func TestAReplaySaysPlainlyWhichPropertyBroke(t *testing.T) {
	for named, want := range map[result.Property]string{
		result.PropertyOverlap: "mine: the schedule breaks overlap.",
		"":                     "mine: the schedule breaks overlap.",
		result.PropertyOrphan:  "mine: orphan, which the file names, did not break, but overlap did.",
	} {
		r := reportstest.Replayed("", named)
		assert.Contains(t, onOneLine(t, reports.Markdown, r), want)
		text := onOneLine(t, reports.Text, r)
		assert.Contains(t, text, want)
		assert.Contains(t, text, "102.0 ms B <- node 1 [lost]: (nil)")
	}
}
