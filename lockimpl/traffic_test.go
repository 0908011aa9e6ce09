package lockimpl

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestCommandsAreCountedHoweverTheStreamIsCut(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var stream []byte
		want := source.Int64N(10)
		for range want {
			args := 1 + source.IntN(12)
			stream = fmt.Appendf(stream, "*%d\r\n", args)
			for range args {
				arg := make([]byte, source.IntN(120))
				for i := range arg {
					arg[i] = "*$\r\n1a"[source.IntN(6)]
				}
				stream = fmt.Appendf(stream, "$%d\r\n%s\r\n", len(arg), arg)
			}
		}
		var scanner commandScanner
		var got int64
		for len(stream) > 0 {
			n := source.IntN(min(len(stream), 60) + 1)
			got += scanner.scan(stream[:n])
			stream = stream[n:]
		}
		if got != want {
			t.Fatalf("counted %d commands, want %d", got, want)
		}
	}
}
