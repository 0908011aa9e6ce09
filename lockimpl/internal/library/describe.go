// Package library holds what the adapters of outside lock libraries share.
package library

import (
	"fmt"
	"reflect"
	"runtime/debug"
)

// Describe names a library and its driver, given as module paths, with the
// versions that were linked and every tagged field of the struct options.
func Describe(module, driver string, options any) map[string]string {
	facts := map[string]string{
		"library": module, "version": version(module),
		"driver": driver, "driver_version": version(driver),
	}
	for field, value := range reflect.ValueOf(options).Fields() {
		facts[field.Tag.Get("option")] = fmt.Sprint(value)
	}
	return facts
}

func version(module string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	for _, dep := range info.Deps {
		if dep.Path != module {
			continue
		}
		if dep.Replace != nil {
			return dep.Replace.Path + " " + dep.Replace.Version
		}
		return dep.Version
	}
	return "unknown"
}
