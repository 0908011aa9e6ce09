// Package versions records which versions of a lock's libraries ran, among the
// facts that a trial keeps of its lock.
package versions

import (
	"maps"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/lockbench/lockbench/lockimpl"
)

// prefix sets the version of a library apart from the lock's options.
const prefix = "version:"

// Key is the name of the fact that holds a library's version.
func Key(library string) string { return prefix + library }

// IsKey reports whether Key made the name of a fact.
func IsKey(name string) bool { return strings.HasPrefix(name, prefix) }

// In maps each library that the facts name to its version.
func In(facts map[string]string) map[string]string {
	found := map[string]string{facts["library"]: facts["version"], facts["driver"]: facts["driver_version"]}
	for key, version := range facts {
		if library, ok := strings.CutPrefix(key, prefix); ok {
			found[library] = version
		}
	}
	maps.DeleteFunc(found, func(library, version string) bool { return library == "" || version == "" })
	return found
}

// List is In as text, with the lock's own library first.
func List(facts map[string]string) string {
	found := In(facts)
	var list []string
	for _, library := range append([]string{facts["library"]}, slices.Sorted(maps.Keys(found))...) {
		if version, ok := found[library]; ok {
			list = append(list, library+" "+version)
			delete(found, library)
		}
	}
	return strings.Join(list, ", ")
}

// ours matches the packages of lockbench's own locks, which need no library or name theirs.
var ours = regexp.MustCompile(`^github\.com/lockbench/lockbench/(lockimpl|internal)`)

// Describe returns what a lock says of itself. To a user's lock it adds the versions
// that were linked: Go takes the highest that any module asks for, which may be
// lockbench's and not the one that the user's service runs.
func Describe(locker lockimpl.Locker) (facts map[string]string) {
	if describer, ok := locker.(lockimpl.Describer); ok {
		facts = describer.Describe()
	}
	kind := reflect.TypeOf(locker)
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	if ours.MatchString(kind.PkgPath()) {
		return facts
	}
	all := maps.Clone(linked())
	maps.Copy(all, facts)
	return all
}

// lockLibrary matches the path of a module that may be a Redis client or a lock.
var lockLibrary = regexp.MustCompile(`(?i)redi|redsync|rueidis|valkey|[^bc]lock|mutex`)

var linked = sync.OnceValue(func() map[string]string {
	facts := map[string]string{}
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return facts
	}
	for _, m := range build.Deps {
		if !lockLibrary.MatchString(m.Path) || strings.HasSuffix(m.Path, "/lockbench") {
			continue
		}
		facts[Key(m.Path)] = m.Version
		if m.Replace != nil {
			facts[Key(m.Path)] = m.Replace.Path + " " + m.Replace.Version
		}
	}
	return facts
})
