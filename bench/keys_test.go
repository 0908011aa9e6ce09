package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAKeyIsFoundHoweverALibraryWrapsItsName(t *testing.T) {
	keys := newKeyspace(20, 2)
	spare := keys.newSpare(anyName)
	for _, form := range []string{"KEY", "lock:{KEY}:owner", keys.prefix + "0:KEY", keys.prefix + "2:KEY"} {
		for _, want := range []int{0, 11, spare} {
			name := strings.Replace(form, "KEY", keys.names[want], 1)
			got, found := keys.index(name)
			assert.True(t, found, name)
			assert.Equal(t, want, got, name)
		}
		for _, unchecked := range []string{keys.newFresh(anyName), "app:k1"} {
			name := strings.Replace(form, "KEY", unchecked, 1)
			_, found := keys.index(name)
			assert.False(t, found, name)
		}
	}
}
