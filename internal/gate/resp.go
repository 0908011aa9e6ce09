package gate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Limits on one frame, far above what a lock sends or a server answers it.
const (
	maxBlob  = 16 << 20
	maxDepth = 32
)

var errNotRESP = errors.New("not the Redis protocol")

// Frame is one command or reply, as it was on the wire.
type Frame []byte

func readFrame(in *bufio.Reader) (Frame, error) {
	return appendValue(make(Frame, 0, min(in.Buffered(), 256)), in, maxDepth)
}

func appendValue(frame Frame, in *bufio.Reader, depth int) (Frame, error) {
	start := len(frame)
	for more := true; more; {
		part, err := in.ReadSlice('\n')
		if more = errors.Is(err, bufio.ErrBufferFull) && len(frame) < maxBlob; err != nil && !more {
			return nil, err
		}
		frame = append(frame, part...)
	}
	bytesLeft, values, err := sizes(frame[start:])
	if err != nil || depth == 0 {
		return nil, errNotRESP
	}
	end := len(frame)
	frame = slices.Grow(frame, bytesLeft)[:end+bytesLeft]
	_, err = io.ReadFull(in, frame[end:])
	for ; err == nil && values > 0; values-- {
		frame, err = appendValue(frame, in, depth-1)
	}
	return frame, err
}

// sizes says what follows a value's first line: bytes with their CRLF, or further values.
func sizes(line []byte) (size, values int, err error) {
	if !strings.ContainsRune("$!=*~>%|", rune(line[0])) {
		return 0, 0, nil
	}
	n, err := strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	switch {
	case err != nil || n > maxBlob:
		return 0, 0, errNotRESP
	case n < 0:
		return 0, 0, nil
	}
	switch line[0] {
	case '$', '!', '=':
		return n + len("\r\n"), 0, nil
	case '%':
		return 0, 2 * n, nil
	case '|': // attributes, and then the value that has them
		return 0, 2*n + 1, nil
	}
	return 0, n, nil
}

// Words are the frame's plain values in order, however they are nested. For a command
// they are its name and arguments. A null is "nil".
func (f Frame) Words() [][]byte {
	words := make([][]byte, 0, 8)
	for rest := []byte(f); len(rest) > 0; {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		if line = bytes.TrimSuffix(line, []byte("\r")); len(line) == 0 {
			continue
		}
		switch size, values, _ := sizes(line); { // readFrame has checked them
		case size > 0:
			words, rest = append(words, rest[:size-len("\r\n")]), rest[size:]
		case values > 0:
		case strings.ContainsRune("+-:,#(", rune(line[0])):
			words = append(words, line[1:])
		case strings.ContainsRune("_$*~>%", rune(line[0])):
			words = append(words, []byte("nil"))
		default: // an inline command
			words = append(words, bytes.Fields(line)...)
		}
	}
	return words
}

func commandOf(words ...[]byte) Frame {
	frame := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		frame = fmt.Appendf(frame, "$%d\r\n%s\r\n", len(word), word)
	}
	return frame
}

// command is a request, read far enough to route it.
type command struct {
	frame Frame
	words [][]byte
	name  string // in upper case
}

func parseCommand(frame Frame) command {
	c := command{frame: frame, words: frame.Words()}
	if len(c.words) > 0 {
		c.name = strings.ToUpper(string(c.words[0]))
	}
	return c
}

func (c command) word(i int) string {
	if i < 0 || i >= len(c.words) {
		return ""
	}
	return string(c.words[i])
}

// subscribes reports whether the command is answered by pushes, and has no reply.
func (c command) subscribes() bool { return strings.HasSuffix(c.name, "SUBSCRIBE") }

func (c command) awaitsReplicas() bool { return c.name == "WAIT" || c.name == "WAITAOF" }

// concludes reports whether the command names no key, and belongs to the one before it.
func (c command) concludes() bool { return c.name == "EXEC" || c.awaitsReplicas() }

// blocks reports whether the server may keep the reply until another client acts.
func (c command) blocks() bool {
	return slices.Contains([]string{
		"BLPOP", "BRPOP", "BLMOVE", "BLMPOP", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "XREAD", "XREADGROUP",
	}, c.name)
}

// isPush reports whether a frame from the server answers no command. In RESP2 that is
// told by its first word, on a connection that has subscribed.
func (f Frame) isPush(subscribed bool) bool {
	if f[0] != '*' || !subscribed {
		return f[0] == '>'
	}
	kind := f.Words()[0]
	return bytes.HasSuffix(kind, []byte("message")) || bytes.HasSuffix(kind, []byte("subscribe"))
}
