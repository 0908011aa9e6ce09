package subprocess

import (
	"slices"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	tailBytes  = 2 << 10 // of standard error, in an error
	quoteBytes = 200     // of a bad line, in an error
)

// redactor makes a child's text fit to be shown.
type redactor secret.Set

// newRedactor knows the target's passwords, the environment's, and those in the
// words of the child's command.
func newRedactor(target lockimpl.Target, words ...string) redactor {
	known := secret.In(append([]string{shellescape.QuoteCommand(words)}, words...)...)
	return redactor(known.With(target.Password, target.ForSentinels().Password).WithEnvironment())
}

// clean hides the passwords, and drops what could steer a terminal.
func (r redactor) clean(text string) string {
	text = secret.Set(r).Hide(text)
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
	for _, password := range t.redactor {
		from := max(0, cut-len(password)+1)
		if i := strings.Index(string(t.kept[from:min(len(t.kept), cut+len(password)-1)]), password); i >= 0 {
			start = min(start, from+i)
		}
	}
	return start
}

// String gives a line that repeats only once.
func (t *tail) String() string {
	lines := strings.Split(strings.TrimSpace(t.redactor.clean(string(t.kept))), "\n")
	return strings.Join(slices.Compact(lines), "\n")
}
