package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
)

var (
	fileName    = regexp.MustCompile(`^# (\w+\.\w+)\n`)
	shownStatus = regexp.MustCompile(`(?m)^\$ echo \$\?\n(\d+)\n`)
	figure      = regexp.MustCompile(`\d[\d,.]*k?`)
)

// TestTheTutorialWorks follows the page in an empty folder. A block whose first
// line is a comment with a file's name is saved. A console block has one command,
// lines of its output, and its exit status if that is not 0. Output that differs
// from run to run in more than its figures is in text blocks, which are not checked.
func TestTheTutorialWorks(t *testing.T) {
	python, err := exec.LookPath(redistest.Python(t))
	require.NoError(t, err)
	s := newShell(t)
	for i, variable := range s.env {
		if strings.HasPrefix(variable, "PATH=") {
			own, rest, _ := strings.Cut(variable, ":")
			s.env[i] = own + ":" + filepath.Dir(python) + ":" + rest
		}
	}
	page, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	require.NoError(t, err)

	commands := 0
	for _, block := range fenced.FindAllStringSubmatch(string(page), -1) {
		language, text := block[1], block[2]
		if name := fileName.FindStringSubmatch(text); name != nil {
			s.write(name[1], text)
		}
		if language == "console" {
			s.follow(text)
			commands++
		}
	}
	assert.Equal(t, strings.Count(string(page), "$ lockbench "), commands, "each command needs a console block of its own")
}

// follow runs the command of a console block, and looks for each line that the
// block shows, in order.
func (s *shell) follow(block string) {
	s.Helper()
	status := 0
	if found := shownStatus.FindStringSubmatch(block); found != nil {
		var err error
		status, err = strconv.Atoi(found[1])
		require.NoError(s, err)
	}
	line, shown, _ := strings.Cut(shownStatus.ReplaceAllString(block, ""), "\n")
	printed := s.run(status, strings.TrimPrefix(line, "$ ")).stdout.String()

	rest := stablePart(printed)
	for want := range strings.Lines(shown) {
		if want == "...\n" {
			continue
		}
		var found bool
		_, rest, found = strings.Cut(rest, stablePart(want))
		require.True(s, found, "%s\nshould print\n%sbut printed\n%s", line, want, printed)
	}
}

// stablePart drops what depends on the machine's speed: figures, and with them
// the widths of columns and the wrapping of lines.
func stablePart(output string) string {
	output = strings.ReplaceAll(figure.ReplaceAllString(output, "#"), "─", "")
	return strings.Join(strings.Fields(output), " ")
}
