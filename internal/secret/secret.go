// Package secret keeps passwords out of text that is shown or stored. It knows a
// password by its place in a URL or a command, or by its value.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The environment variables that hold the passwords of an existing deployment.
const (
	Variable         = "LOCKBENCH_PASSWORD"
	SentinelVariable = "LOCKBENCH_SENTINEL_PASSWORD"
)

const mask = "***"

// distinctive is the length from which a password is hidden even inside a word.
// A shorter one would garble words that merely contain it.
const distinctive = 6

// Hide masks the passwords in URLs and commands, and those of the environment.
func Hide(text string) string { return Set{}.WithEnvironment().Hide(text) }

// Found reports whether text has a password in a URL or a command.
func Found(text string) bool { return len(locate(text)) > 0 }

// Masked reports whether Hide has taken a password out of text.
func Masked(text string) bool { return strings.Contains(text, mask) }

// Set is the spellings of some passwords, longest first. It is for text that may
// repeat one out of its place, as a program's error message can.
type Set []string

// In finds the passwords in URLs and commands.
func In(texts ...string) (s Set) {
	for _, text := range texts {
		for _, p := range locate(text) {
			found := text[p.from:p.to]
			if _, password, hasUser := strings.Cut(found, ":"); p.userinfo && hasUser {
				found = password
			}
			decoded, _ := url.PathUnescape(found) // empty if it is not percent-encoded
			s = s.With(found, decoded, unquote.Replace(found))
			// A parser may split the text, and complain of one piece.
			for _, piece := range strings.FieldsFunc(found, func(r rune) bool { return strings.ContainsRune(`,;& "'`, r) }) {
				if len(piece) >= distinctive {
					s = s.With(piece)
				}
			}
		}
	}
	return s
}

var unquote = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\`, "", `"`, "", `'`, "")

// With adds passwords, as they are and as JSON, Go and URLs escape them.
func (s Set) With(passwords ...string) Set {
	all := slices.Clone(s)
	for _, password := range passwords {
		inJSON, _ := json.Marshal(password) // A string always encodes.
		for _, quoted := range []string{string(inJSON), strconv.QuoteToASCII(password), strconv.Quote(password)} {
			all = append(all, quoted[1:len(quoted)-1])
		}
		all = append(all, password, url.QueryEscape(password), url.PathEscape(password))
	}
	all = slices.DeleteFunc(all, func(spelling string) bool { return spelling == "" })
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

// WithEnvironment adds the values of Variable and SentinelVariable.
func (s Set) WithEnvironment() Set { return s.With(os.Getenv(Variable), os.Getenv(SentinelVariable)) }

// Hide masks the set's passwords, and any other in a URL or a command.
func (s Set) Hide(text string) string { return cover(text, append(locate(text), s.locate(text)...)) }

// Replace masks the set's passwords alone.
func (s Set) Replace(text string) string { return cover(text, s.locate(text)) }

func (s Set) locate(text string) (places []place) {
	for _, spelling := range s {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], spelling)
			if i < 0 {
				break
			}
			from += i
			to := from + len(spelling)
			before, _ := utf8.DecodeLastRuneInString(text[:from])
			after, _ := utf8.DecodeRuneInString(text[to:])
			if len(spelling) >= distinctive || !inWord(before) && !inWord(after) {
				places = append(places, place{from: from, to: to})
			}
		}
	}
	return places
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// cover puts one mask over each place, or over each run of places that overlap.
func cover(text string, places []place) string {
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.from, b.from) })
	var covered strings.Builder
	end := 0
	for i, p := range places {
		if i == 0 || p.from > end {
			covered.WriteString(text[end:p.from] + mask)
		}
		end = max(end, p.to)
	}
	return covered.String() + text[end:]
}
