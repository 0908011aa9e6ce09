package gate

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/lockimpl"
)

// anyValue is a value of RESP2 or RESP3, and its plain words.
func anyValue(r *rand.Rand, depth int) (wire string, words []string) {
	switch kind := r.IntN(4 + 3*min(depth, 1)); kind {
	case 0:
		return "+OK\r\n", []string{"OK"}
	case 1:
		n := fmt.Sprint(r.IntN(2000) - 1000)
		return ":" + n + "\r\n", []string{n}
	case 2:
		return []string{"$-1\r\n", "_\r\n", "*-1\r\n"}[r.IntN(3)], []string{"nil"}
	case 3:
		text := strings.Repeat([]string{"a", "\r\n", "$3\r\n", "*"}[r.IntN(4)], r.IntN(3)*r.IntN(600))
		return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text), []string{text}
	default:
		count, each := 1+r.IntN(3), 1+kind/6
		wire = fmt.Sprintf("%c%d\r\n", "*>%"[kind-4], count)
		for range count * each {
			inner, innerWords := anyValue(r, depth-1)
			wire, words = wire+inner, append(words, innerWords...)
		}
		return wire, words
	}
}

func TestFramesAreReadWholeHoweverTheyArrive(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var stream bytes.Buffer
	var wires []string
	var words [][]string
	for range 300 {
		wire, plain := anyValue(r, 3)
		stream.WriteString(wire)
		wires, words = append(wires, wire), append(words, plain)
	}
	in := bufio.NewReaderSize(iotest.HalfReader(&stream), 16)
	for i, wire := range wires {
		frame, err := readFrame(in)
		require.NoError(t, err)
		require.Equal(t, wire, string(frame))
		require.Equal(t, fmt.Sprintf("%q", words[i]), fmt.Sprintf("%q", frame.Words()))
	}
}

func TestWhatIsNoFrameIsRefused(t *testing.T) {
	for _, wire := range []string{"$x\r\n", "$999999999\r\n", "*2\r\n:1\r\n", "$5\r\nab", strings.Repeat("*1\r\n", 100) + ":1\r\n"} {
		_, err := readFrame(bufio.NewReader(strings.NewReader(wire)))
		assert.Error(t, err, "%q", wire)
	}
}

func TestAStaleNameIsInItsNamesSlot(t *testing.T) {
	for range 200 {
		key := NewKey()
		for _, name := range []string{key, key + ":fence", "lock:" + key, "{" + key + "}:queue"} {
			stale := StaleName(name, key)
			require.NotEqual(t, name, stale)
			require.Equal(t, lockimpl.Slot(name), lockimpl.Slot(stale), name)
		}
	}
}
