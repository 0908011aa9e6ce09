package plan_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-shellwords"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
)

func TestWhatReadsInTwoWaysIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"rate: 2,500":                       `plan.yaml:1: rate: "2,500" may be one value or 2; write 2500 for one, or "2, 500", with the space, for several`,
		"rate: 2,500/s":                     "write 2500/s for one",
		"rate: 100, 2,500":                  "write 2500 for one",
		"rate: 1,500,2,500":                 "write 1500 for one",
		"rate: [1,500, 2,500]":              "write 1500 for one",
		"keys: 1,250,500":                   "write 1250500 for one",
		"stock: '1,200'":                    "write 1200 for one",
		"ttl: 1,500ms":                      "as in 1500ms",
		"ttl: 1,5s":                         "as in 1.5s",
		"hold: 0,5ms":                       "write 0.5ms for one",
		"skew: 1,2":                         "write 1.2 for one",
		"skew: 0,99":                        "as in 0.99",
		"require: sold>2,500":               "as in sold>2500",
		"rate: 2.500":                       "write 2500, or 2.5",
		"rate: 100 to 10.000 for 1s":        "write 10000, or 10",
		"require: grants-per-second>20.000": "write 20000, or 20",
		"ttl: 1s 2s":                        "may be one value or several",
		"hold: [0 5ms]":                     "may be one value or several",
		"lock: lua\n---\n---\nlock: del":    "plan.yaml:3: a second document",
		"lock: lua\n---\n---\n[":            "is not YAML",
		"lock: !redlock lua":                "YAML tag",
		"out: ~":                            "YAML for no value",
		"out: $HOME/runs":                   "does not expand variables",
		"out: runs-${BUILD}":                "does not expand variables",
		"out: ~ci/runs":                     "only ~/ is read",
	} {
		_, _, err := read(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestWhatReadsInOneWayRuns(t *testing.T) {
	for text, trials := range map[string]int{
		"rate: 2, 500": 2, "rate: [2,500]": 2, "rate: 1000,2000": 2, "rate: 10,20": 2, "rate: 2.5": 1, "rate: 0.500": 1, "rate: 2_500": 1,
		"clients: 1,64,256": 3, "clients: 64,256": 2, "clients: 128,256": 2, "clients: 512,256,128": 3, "keys: 1,100,10000": 3,
		"hold: 0, 5ms": 2, "hold: 0ms,5ms": 2, "hold: 0,1ms,5ms": 3, "hold: 1.500s": 1, "duration: 1m 30s": 1, "ttl: 1 500 ms": 1,
		"skew: 0,0.99": 2, "skew: 1.200": 1, "name: 2,500": 1, "lock: exec:sleep 1.500": 1,
		"---\n---\nlock: del\n---\n# the end\n---\n": 1,
	} {
		matrix, _, err := read(text)
		assert.NoError(t, err, text)
		assert.Len(t, matrix, trials, text)
	}
}

func TestAPathMayBeginAtHome(t *testing.T) {
	holds := writeHolds(t, "7ms")
	home := filepath.Dir(holds)
	t.Setenv("HOME", home)
	p, err := plan.Parse("plan.yaml", []byte("out: ~/runs\nhold-file: ~/holds.csv\nname: ~/mine\ntls-ca: a/~/b"))
	require.NoError(t, err)
	out, err := p.Out()
	require.NoError(t, err)
	assert.Equal(t, home+"/runs", out)
	assert.Equal(t, "--name '~/mine' --hold-file "+holds+" --tls-ca 'a/~/b'", p.Shared.Flags())
}

func TestNoNumberWithGroupedDigitsRuns(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		n := 1000 + source.Int64N(99_000)
		for _, form := range []string{"rate: %s", "clients: %s", "keys: 7, %s", "stock: [7, %s]", "seed: %s", "timeout: %sms"} {
			_, _, err := read(fmt.Sprintf(form, humanize.Comma(n)))
			if isUsualList := bits.OnesCount64(uint64(n/1000)) == 1 && slices.Contains([]int64{128, 256, 512}, n%1000); isUsualList && form == "clients: %s" {
				require.NoError(t, err)
				continue
			}
			require.ErrorContains(t, err, strconv.FormatInt(n, 10), form)
		}
	}
}

func TestARecordedAxisReadsBackTheSame(t *testing.T) {
	source := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var rates []string
		for range 1 + source.IntN(4) {
			rates = append(rates, strconv.Itoa(1+source.IntN(1200)))
		}
		given, again := plan.Values{}, plan.Values{}
		require.NoError(t, given.Add("rate", strings.Join(rates, ", "), "--rate"))
		args, err := shellwords.Parse(given.Flags())
		require.NoError(t, err)
		for i := 1; i < len(args); i += 2 {
			require.NoError(t, again.Add("rate", args[i], "--rate"))
		}
		require.Equal(t, rates, lists.Map(again["rate"], func(v plan.Value) string { return v.Text }))
	}
}
