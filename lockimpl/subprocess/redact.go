package subprocess

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
)

const (
	tailBytes  = 2 << 10 // of standard error, in an error
	quoteBytes = 200     // of a bad line, in an error
)

// redactor makes a child's text fit to be shown. It holds the spellings of the
// password.
type redactor []string

func newRedactor(password string) redactor {
	if password == "" {
		return nil
	}
	sent, _ := json.Marshal(password) // A string always encodes.
	var r redactor
	for _, quoted := range []string{string(sent), strconv.QuoteToASCII(password), strconv.Quote(password)} {
		r = append(r, quoted[1:len(quoted)-1])
	}
	return append(r, password)
}

// clean hides the password, and drops what could steer a terminal.
func (r redactor) clean(text string) string {
	for _, secret := range r {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			return ' '
		}
		return c
	}, text)
}

// quote returns the start of a line.
func (r redactor) quote(line []byte) string {
	text := r.clean(string(line))
	if len(text) > quoteBytes {
		text = text[:quoteBytes] + "..."
	}
	return "`" + strings.ToValidUTF8(text, "") + "`"
}

// tail keeps the end of what is written to it.
type tail struct {
	redactor redactor
	kept     []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if cut := len(t.kept) - tailBytes; cut > 0 {
		t.kept = append(t.kept[:0], t.kept[t.wholeSecrets(cut):]...)
	}
	return len(p), nil
}

// wholeSecrets moves a cut back if it would leave half a password behind, which
// clean could not recognise.
func (t *tail) wholeSecrets(cut int) int {
	start := cut
	for _, secret := range t.redactor {
		from := max(0, cut-len(secret)+1)
		if i := strings.Index(string(t.kept[from:min(len(t.kept), cut+len(secret)-1)]), secret); i >= 0 {
			start = min(start, from+i)
		}
	}
	return start
}

func (t *tail) String() string { return strings.TrimSpace(t.redactor.clean(string(t.kept))) }
