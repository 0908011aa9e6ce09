package proxy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// handshake is the commands by which a client connects, finds the nodes and
// loads its scripts.
var handshake = []string{
	"HELLO", "AUTH", "CLIENT", "SELECT", "PING", "CLUSTER", "COMMAND", "READONLY", "INFO", "ROLE", "SCRIPT",
}

// onlyHandshake reports whether data is whole commands, all of the handshake.
func onlyHandshake(data []byte) bool {
	for len(data) > 0 {
		words, rest, ok := header(data, '*')
		if !ok || words == 0 {
			return false
		}
		for i := range words {
			size, word, ok := header(rest, '$')
			if !ok || size > len(word)-len("\r\n") {
				return false
			}
			if i == 0 && !slices.Contains(handshake, strings.ToUpper(string(word[:size]))) {
				return false
			}
			rest = word[size+len("\r\n"):]
		}
		data = rest
	}
	return true
}

// header reads a line such as "*3" or "$5".
func header(data []byte, kind byte) (n int, rest []byte, ok bool) {
	line, rest, found := bytes.Cut(data, []byte("\r\n"))
	if !found || len(line) == 0 || line[0] != kind {
		return 0, nil, false
	}
	n, err := strconv.Atoi(string(line[1:]))
	return n, rest, err == nil && n >= 0
}

// onlyRefusals reports whether data is all errors that say that a command did
// not run and is to be sent again. To swallow one would not be a lost reply of
// a command that ran.
func onlyRefusals(data []byte) bool {
	for line := range bytes.Lines(data) {
		if !bytes.HasPrefix(line, []byte("-NOSCRIPT ")) && !bytes.HasPrefix(line, []byte("-MOVED ")) {
			return false
		}
	}
	return true
}
