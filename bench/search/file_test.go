package search

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

func anyStep(random *rand.Rand) Step {
	s := Step{verb: verbs[random.IntN(len(verbs))]}
	if s.verb.takesClient() {
		s.clients = lists.Map(random.Perm(int(clientZ)), func(c int) client { return client(c) })
		if s.verb == crash {
			s.clients = slices.DeleteFunc(s.clients, func(c client) bool { return c == clientC })
		}
		n := 1
		if s.verb == acquire {
			n += random.IntN(len(s.clients))
		}
		s.clients = s.clients[:n]
	}
	if s.verb == wait || s.verb == acquire && random.IntN(2) == 0 {
		s.ttls = 0.001 + 3*random.Float64()
	}
	for node := 1; node <= 5 && s.verb.takesNodes(); node++ {
		if random.IntN(4) == 0 {
			s.nodes = append(s.nodes, node)
		}
	}
	if s.verb.isTrap() {
		s.after, s.times = random.IntN(3), []int{1, 2, maxCount, always}[random.IntN(4)]
	}
	return s
}

// anyText is made of what YAML, a terminal or a parser could take for more than text.
func anyText(random *rand.Rand) string {
	pieces := []string{
		"a", "lock", " ", ": ", ":", " #", "\n", "\r", "\t", "\u0085", "\u2028", "\ufeff", "\x00", "\x1b[31m", "库", "😀", "'", `"`, `\`, "- ", "[", "{", "&a", "*a",
		"!", "|", ">", "%", "~", "null", "\nttl: 1h\n", "\n---\n", "1", ",", "ttl", "node", "acquire", "always",
	}
	var text strings.Builder
	for range 1 + random.IntN(8) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestAStepReadsBackAsItWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		step := anyStep(random)
		for _, text := range []string{step.String(), strings.ToUpper(step.String()), " " + strings.ReplaceAll(step.String(), " ", " \t")} {
			read, err := ParseStep(text)
			require.NoError(t, err, text)
			require.Equal(t, step, read, text)
		}
	}
}

func TestAGarbledStepIsRefusedOrIsAStep(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	refused := 0
	for range 5000 {
		words := strings.Fields(anyStep(random).String() + " " + wordsOf(anyStep(random))[0] + " " + anyText(random))
		random.Shuffle(len(words)-1, func(i, j int) { words[i+1], words[j+1] = words[j+1], words[i+1] })
		step, err := ParseStep(strings.Join(words[:1+random.IntN(len(words))], " "))
		if err != nil {
			refused++
			continue
		}
		again, err := ParseStep(step.String())
		require.NoError(t, err)
		require.Equal(t, step, again)
	}
	assert.True(t, 1000 < refused && refused < 5000, "%d were refused", refused)
}

func wordsOf(s Step) []string { return strings.Fields(s.String()) }

func TestAFileReadsBackWhateverTheLockSaid(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		want := Schedule{TTL: time.Duration(10+random.IntN(3000)) * time.Millisecond}
		for range 1 + random.IntN(8) {
			want.Steps = append(want.Steps, anyStep(random))
		}
		finding := result.Finding{
			Property: result.Properties[random.IntN(len(result.Properties))], TTL: want.TTL.String(), Steps: lists.Map(want.Steps, Step.String),
			Summary: anyText(random), Story: []string{anyText(random), strings.Repeat(anyText(random), 20)},
		}
		lock := anyText(random)
		text := Text(finding, result.Params{Lock: lock}, anyText(random))
		file, err := Parse("a.yaml", text)
		require.NoError(t, err, "%s", text)
		require.Equal(t, finding.Property, file.Breaks)
		require.Equal(t, want, file.Schedule)
		require.Equal(t, []string{"lock", lock}, []string{file.Settings[0].Name, file.Settings[0].Value}, "%s", text)
		require.Len(t, file.Settings, 1)
	}
}

const saved = `# Both hold.
#
# A gets it. So does B.
#
# To play it: lockbench replay overlap.yaml
schedule: 1
breaks: overlap
lock: redlock flaw=no-validity-check
renew: on
node-timeout: 50ms
topology: independent:5
ttl: 400ms
steps:
  - hold-reply A node 1,2
  - acquire A B
`

func TestAFileHasTheSettingsThatDifferFromTheDefaults(t *testing.T) {
	finding := result.Finding{
		Property: result.PropertyOverlap, Summary: "Both hold.", Story: []string{"A gets it.", "So does B."},
		TTL: "400ms", Steps: []string{"hold-reply A node 1,2", "acquire A B"},
	}
	params := result.Params{
		Lock: "redlock", Options: "flaw=no-validity-check", Renew: true, Ack: "none", Transport: "pipelined", NodeTimeout: "50ms",
		Topology: "independent:5", Fsync: "everysec", Runtime: "docker",
	}
	assert.Equal(t, saved, string(Text(finding, params, "lockbench replay overlap.yaml")))
}

func TestNoPasswordReachesAFile(t *testing.T) {
	const url = "redis://user:hunter2secret@db:6379"
	finding := result.Finding{Summary: "It said " + url, Story: []string{"It dialled " + url + " again."}}
	assert.NotContains(t, string(Text(finding, result.Params{Lock: "exec:./lock " + url}, "play "+url)), "hunter2")
}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	load := func(text string) File {
		path := filepath.Join(t.TempDir(), "a.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		file, err := Load(path)
		require.NoError(t, err)
		return file
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	require.NoError(t, err)
	shouted := strings.NewReplacer("schedule:", "Schedule:", "overlap", "OVERLAP", "node-timeout", "NODE_TIMEOUT", "400ms", "400 MS", "acquire A B", "ACQUIRE a, b")
	for _, text := range []string{"\ufeff" + saved, strings.ReplaceAll(saved, "\n", "\r\n"), utf16, shouted.Replace(saved), strings.ReplaceAll(saved, "  -", "\u00a0 -")} {
		assert.Equal(t, load(saved), load(text))
	}
}

func TestAnErrorNamesTheLineAndTheFix(t *testing.T) {
	change := func(old, new string) string { return strings.Replace(saved, old, new, 1) }
	for text, want := range map[string]string{
		"":                                              "a.yaml is empty",
		"```yaml\n" + saved:                             "remove the ``` lines",
		"lock: lua":                                     `not a schedule: it has no line "schedule: 1"`,
		"- acquire A":                                   "not a schedule",
		saved + "---\n" + saved:                         "a.yaml:16: a second document",
		change("  - acq", "\t- acq"):                    "indent with spaces",
		change("schedule: 1", "schedule: 2"):            "a.yaml:6: this lockbench reads only",
		change("s: overlap", "s: overlab"):              `a.yaml:7: there is no property "overlab"; the properties are overlap,`,
		change("renew", "redis"):                        `a.yaml:9: a schedule has no "redis"; it takes`,
		change("renew", "LOCK"):                         "a.yaml:9: lock is already set in line 8",
		change(": on", ": [on, off]"):                   "a.yaml:9: renew takes one value",
		change("400ms", "400"):                          `a.yaml:12: ttl: "400" needs a unit`,
		change("400ms", "2m"):                           "a.yaml:12: ttl must be whole milliseconds, from 10ms to 1m0s",
		change("400ms", "0s"):                           "a.yaml:12: ttl must be",
		change("ttl: 400ms", ""):                        "has no TTL; add",
		"schedule: 1\nttl: 1s":                          "has no steps; add",
		"schedule: 1\nsteps: acquire A":                 "a.yaml:2: steps takes a list",
		change("acquire A B", "acquire: A"):             "a.yaml:15: a step is plain words",
		change("acquire A B", "acquire Z"):              "a.yaml:15: acquire needs a client",
		change("acquire A B", "wait NaN ttl"):           "a.yaml:15: a time is a number of TTLs",
		saved + strings.Repeat("  - heal A\n", 200):     "a.yaml:214: a schedule has at most 200 steps",
		saved + strings.Repeat("  - wait 100 ttl\n", 8): "a.yaml:13: the steps can take 5m20s, and the limit is 5m0s",
	} {
		_, err := Parse("a.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
	path := filepath.Join(t.TempDir(), "large.yaml")
	require.NoError(t, os.WriteFile(path, []byte(saved+strings.Repeat("#", maxFileSize)), 0o600))
	_, err := Load(path)
	assert.ErrorContains(t, err, "over the limit")
}
