package result_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/resulttest"
)

func TestSettingsCoverEveryFieldUnderItsOwnName(t *testing.T) {
	zero := result.Params{}.Settings()
	for i, field := range reflect.VisibleFields(reflect.TypeFor[result.Params]()) {
		var p result.Params
		resulttest.SetField(reflect.ValueOf(&p).Elem().Field(i), 1)
		changed := lists.Filter(p.Settings(), func(s result.Setting) bool { return !slices.Contains(zero, s) })
		require.Len(t, changed, 1, "Settings must list %s", field.Name)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		require.Equal(t, strings.ReplaceAll(key, "_", "-"), changed[0].Name)
	}
}
