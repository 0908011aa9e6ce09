package result

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResultsComeBackWholeOrNameTheCause(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, FileName)
	saved := &Results{Format: Format, Planned: 1, Trials: []Trial{{Verdict: Held, Grants: 7, Params: Params{Name: "<锁>"}}}}
	if err := saved.Save(path); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	whole := string(data)
	for text, want := range map[string]string{
		whole: "", "\ufeff" + whole + "\r\n": "",
		"": "empty", whole[:len(whole)/2]: "cut off", whole + whole: "more text", "lock: lua": "not JSON", "{}": `no "format"`,
		`{"format": 3, "trials": "new"}`: "upgrade", `{"format": 1, "trials": [{}]}`: "verdict", `{"format": 1, "trials": 3}`: "damaged",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Load(dir)
		if want == "" && !reflect.DeepEqual(got, saved) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.40q: got %+v and %v, want %q", text, got, err, want)
		}
	}
}

func TestHeldNeedsEverythingToHaveGoneRight(t *testing.T) {
	for _, test := range []struct {
		trial Trial
		want  Verdict
	}{
		{Trial{Grants: 1}, Held},
		{Trial{}, Inconclusive},
		{Trial{Grants: 1, Error: "a server died"}, Inconclusive},
		{Trial{Grants: 1, Faults: []Fault{{TookEffect: true}, {}}}, Inconclusive},
		{Trial{Violations: 1, Error: "a server died"}, Violated},
		{Trial{Grants: 1, FenceRegressions: 1}, Violated},
	} {
		if test.trial.Judge(); test.trial.Verdict != test.want {
			t.Errorf("%+v, want %s", test.trial, test.want)
		}
	}
}

func TestAPasswordThatAnEarlierReleaseStoredIsHidden(t *testing.T) {
	r, err := Decode([]byte(`{"format":1,"command":"lockbench run --lock 'exec:a --password hunter2'","trials":[
		{"verdict":"held","params":{"lock":"exec:a --password hunter2"},"error":"bad hunter2",
		"checks":[{"observed":"bad hunter2"}],"doubts":["bad hunter2"],"faults":[{"evidence":"bad hunter2"}]}]}`))
	require.NoError(t, err)
	trial := r.Trials[0]
	assert.Equal(t, []string{"bad ***", "bad ***", "bad ***"}, []string{trial.Checks[0].Observed, trial.Doubts[0], trial.Faults[0].Evidence})
	assert.Equal(t, []string{"lockbench run --lock 'exec:a --password ***'", "exec:a --password ***", "bad ***"},
		[]string{r.Command, r.Trials[0].Params.Lock, r.Trials[0].Error})
}
