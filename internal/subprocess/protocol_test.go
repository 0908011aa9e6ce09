package subprocess

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/lockimpl"
)

var goodLines = []string{
	`{"id":1,"status":"ok","protocol":1,"library":"x","version":"1","options":{"a":"b"}}`,
	`{"id":2,"status":"ok","until_ms":1790000000000.5,"fence":18446744073709551615,"later":[1]}` + "\r",
	`{"id":3,"status":"error","message":"\u00e9"}`,
	`{"event":"renewed","lease":2,"until_ms":1790000001000}`,
	`{"event":"lost","lease":2}`,
}

var badLines = []string{
	``, `null`, `[]`, `{}`, `{"id":1}`, `{"id":"1","status":"ok"}`, `{"id":-1,"status":"ok"}`, `{"id":1,"status":"OK"}`,
	`{"id":1,"status":"ok"} x`, `{"id":1,"status":"ok","until_ms":1e18}`, `{"id":1,"status":"ok","fence":1.5}`,
	`{"event":"lost"}`, `{"event":"renewed","lease":1}`, `{"event":"gone","lease":1}`,
}

func TestParseTellsGoodLinesFromBad(t *testing.T) {
	for _, line := range goodLines {
		_, err := parse([]byte(line))
		require.NoError(t, err, line)
	}
	for _, line := range badLines {
		_, err := parse([]byte(line))
		require.Error(t, err, line)
	}
}

// requireSound checks that a line is refused, or else is JSON that addresses
// one request or lease and means the same when it is written out again.
func requireSound(t *testing.T, line []byte) {
	m, err := parse(line)
	if err != nil {
		return
	}
	require.True(t, json.Valid(line))
	_, known := outcomes[m.Status]
	require.True(t, m.Event == "" && m.ID > 0 && known || m.Event != "" && m.Lease > 0, "%q", line)
	written, err := json.Marshal(m)
	require.NoError(t, err)
	again, err := parse(written)
	require.NoError(t, err)
	require.Equal(t, m, again)
}

func FuzzParse(f *testing.F) {
	for _, line := range append(goodLines, badLines...) {
		f.Add([]byte(line))
	}
	f.Fuzz(requireSound)
}

func TestDamagedLinesAreRefusedOrSound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		line := []byte(goodLines[random.IntN(len(goodLines))])
		for range 1 + random.IntN(3) {
			line[random.IntN(len(line))] = line[random.IntN(len(line))]
		}
		requireSound(t, line)
	}
}

func TestTheTailNeverShowsPartOfThePassword(t *testing.T) {
	const password = `QZ<"é">XJ`
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		kept := tail{redactor: newRedactor(lockimpl.Target{Password: password})}
		var text strings.Builder
		for text.Len() < 2*tailBytes {
			text.WriteString(strings.Repeat(".", random.IntN(9)) + kept.redactor[random.IntN(len(kept.redactor))])
		}
		for rest := text.String(); rest != ""; {
			n, _ := kept.Write([]byte(rest[:min(len(rest), 1+random.IntN(900))]))
			rest = rest[n:]
		}
		require.Empty(t, strings.Trim(kept.String(), ".*"))
		require.Less(t, len(kept.kept), tailBytes+100)
	}
}
