package plan

import (
	"fmt"
	"os"
	"strings"
)

// ExpandHome reads a leading ~ as the home folder. A shell does not do so in a plan,
// in quotes, or after the = of a flag.
func ExpandHome(path string) (string, error) {
	first, _, hasFolder := strings.Cut(path, "/")
	switch {
	case first == "~":
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%.60q: %w; write the path in full", path, err)
		}
		return home + path[1:], nil
	case hasFolder && strings.HasPrefix(first, "~"):
		return "", fmt.Errorf("%.60q: only ~/ is read as a home folder; write the path in full, or begin it with ./", path)
	}
	return path, nil
}
