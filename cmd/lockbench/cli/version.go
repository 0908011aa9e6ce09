package cli

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/lockbench/lockbench"

// release is set by the linker, in builds from a checkout.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return cmp.Or(release, "(devel)")
}
