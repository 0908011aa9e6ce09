package redistest

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

// ending records how a test would have ended.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Fatalf(string, ...any) { e.how = "failed" }
func (e *ending) Skipf(string, ...any)  { e.how = "skipped" }

func TestAMissingToolSkipsATestButFailsItInCI(t *testing.T) {
	missing := errors.New("not found")
	for _, test := range []struct {
		noSkip string
		err    error
		want   string
	}{{"", nil, ""}, {"1", nil, ""}, {"", missing, "skipped"}, {"1", missing, "failed"}} {
		t.Setenv(noSkipVariable, test.noSkip)
		got := &ending{TB: t}
		Need(got, "a tool", test.err)
		assert.Equal(t, test.want, got.how, "%+v", test)
	}
}
