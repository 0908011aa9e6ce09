package secret

import (
	"regexp"
	"strings"
)

// place is the bytes of a text that hold a password.
type place struct {
	from, to int
	userinfo bool // they may begin with a user and a colon
}

const (
	// name matches what a flag, a variable or a URL's parameter for a password is called.
	name = `(?:[\w.-]*(?:password|passwd|passphrase|secret|token|requirepass|masterauth|api[_-]?key|[_.-]pwd)|(?:[\w.-]*[_.-])?(?:pass|pw|auth))`
	// word matches one word of a shell, with any quotes.
	word = `((?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'])+)`
)

// forms match a password in their one group that takes part.
var forms = []*regexp.Regexp{
	regexp.MustCompile(`(?i)\b` + name + `(?:\[\w*\]|\])?=` + word),                       // REDIS_PASS=x, --password=x, ?password=x, ?auth[]=x, ?ssl[passphrase]=x
	regexp.MustCompile(`(?i)(?:^|[\s"'])--?(?:` + name + `|pwd)["']?\s+` + word),          // --password x
	regexp.MustCompile(`(?:^|[\s"'])-a(?:=|["']?\s+)` + word),                             // redis-cli's -a x
	regexp.MustCompile(`(?i)["']` + name + `["']\s*:\s*(?:"([^"]+)"|'([^']+)')`),          // {"password": "x"}
	regexp.MustCompile(`://[^\s/@:]*:([^\s\d@][^@\n"']*)@`),                               // a URL whose password has spaces
	regexp.MustCompile(`://:([^\s@"']*[^\s\d@"'/][^\s@"']*)(?:$|[\s"'])`),                 // a URL that stops at its password
	regexp.MustCompile(`(?i)-c\s+["']|"-*` + name + `=([^"]+)"|'-*` + name + `=([^']+)'`), // "PASSWORD=x y", but not sh -c "PASSWORD=x program"
}

var (
	// beforeAt matches a word up to its last @, less the prefix of an exec: lock.
	beforeAt = regexp.MustCompile(`(?i)(?:["']?exec:)?(\S*)@(sha256:)?`)
	// scheme also matches one that lacks its colon or a slash.
	scheme  = regexp.MustCompile(`[A-Za-z][\w+.-]*(?::/+|;?//+)`)
	nextURL = regexp.MustCompile(`[,;][A-Za-z][A-Za-z+-]*://`)
)

func locate(text string) (places []place) {
	for _, form := range forms {
		for _, match := range form.FindAllStringSubmatchIndex(text, -1) {
			for group := 2; group < len(match); group += 2 {
				if match[group] >= 0 {
					places = append(places, place{from: match[group], to: match[group+1]})
				}
			}
		}
	}
	// Each URL of a list has credentials of its own.
	apart := nextURL.ReplaceAllStringFunc(text, func(next string) string { return " " + next[1:] })
	for _, match := range beforeAt.FindAllStringSubmatchIndex(apart, -1) {
		from, to, imageDigest := match[2], match[3], match[4] >= 0
		if start := userinfoStart(apart[from:to]); start >= 0 && from+start < to && !imageDigest {
			places = append(places, place{from + start, to, true})
		}
	}
	return places
}

// userinfoStart finds the credentials in what comes before an @: after the scheme,
// or else from the first colon. It is -1 if there is neither.
func userinfoStart(text string) int {
	colon := strings.Index(text, ":")
	if match := scheme.FindStringIndex(text); match != nil && (colon < 0 || match[0] < colon) {
		return match[1]
	}
	return colon
}
