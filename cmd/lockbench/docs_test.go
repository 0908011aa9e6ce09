package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/plan"
)

const root = "../.."

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	command  = regexp.MustCompile(`(?m)^ *(?:\$ )?(?:bin/)?(lockbench [a-z].*)$`)
	indented = regexp.MustCompile(`(?m)^ {4}.*$`)
	link     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID  = regexp.MustCompile(`[^\w -]`)
	docsPath = regexp.MustCompile(`\b(docs/[\w/-]+\.md)(?:#([\w-]+))?`)
	trailing = regexp.MustCompile(`\s+(#|>|\|).*$`)
)

// pages maps each document to its text, with continued lines joined.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	nested, err := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	require.NoError(t, err)
	front, err := filepath.Glob(filepath.Join(root, "*.md"))
	require.NoError(t, err)
	all := map[string]string{}
	for _, path := range slices.Concat(front, paths, nested) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		all[path] = strings.ReplaceAll(string(text), "\\\n", "")
	}
	return all
}

// TestDocumentedCommandsWork runs the lockbench commands of each block that is
// marked sh, in order, and a page's plans as far as their check. Commands in
// other blocks take minutes, or need the reader's own servers and files, so they
// are only checked.
func TestDocumentedCommandsWork(t *testing.T) {
	for path, text := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			examples, err := filepath.Abs(filepath.Join(root, "examples"))
			require.NoError(t, err)
			require.NoError(t, os.Symlink(examples, filepath.Join(s.dir, "examples")))
			prose := fenced.ReplaceAllString(text, "")
			others := strings.Join(indented.FindAllString(prose, -1), "\n")
			for _, parts := range fenced.FindAllStringSubmatch(text, -1) {
				switch {
				case parts[1] == "sh":
					for _, line := range command.FindAllStringSubmatch(parts[2], -1) {
						s.run(0, line[1])
					}
					continue
				case parts[1] == "yaml" && isPlan(parts[2]):
					s.write("plan.yaml", parts[2])
					s.run(0, "lockbench run plan.yaml --dry-run")
				}
				others += "\n" + parts[2]
			}
			for _, found := range command.FindAllStringSubmatch(others, -1) {
				switch line := trailing.ReplaceAllString(found[1], ""); {
				case strings.HasSuffix(line, "."): // a sentence in a block of output
				case strings.HasPrefix(line, "lockbench run") && !regexp.MustCompile(`redis |--resume|\.yaml|hold-file|exec:|\$`).MatchString(line):
					s.run(0, line+" --dry-run")
				default:
					s.run(0, line+" --help")
				}
			}
		})
	}
}

func isPlan(text string) bool {
	first, _, _ := strings.Cut(text, ":")
	_, err := plan.Lookup(first)
	return err == nil && !strings.Contains(text, "redis:") && !strings.Contains(text, "jobs:")
}

// anchors returns what may follow # in a link to a page with this text.
func anchors(text string) []string {
	ids := []string{""}
	for _, title := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		ids = append(ids, strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return ids
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, found := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, path)
			assert.Contains(t, anchors(all[target]), found[2], "%s links to %s", path, target)
		}
	}
}

// TestPagesNamedInCodeExist covers messages, comments, scripts and examples.
func TestPagesNamedInCodeExist(t *testing.T) {
	all := pages(t)
	// internal/compat is frozen at the last release, and the others hold build output.
	skipped := []string{".git", "bin", "dist", "results", filepath.Join("internal", "compat")}
	named := 0
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(skipped, strings.TrimPrefix(path, root+"/")) {
			return filepath.SkipDir
		}
		if !entry.Type().IsRegular() || all[path] != "" {
			return nil
		}
		text, err := os.ReadFile(path)
		for _, found := range docsPath.FindAllStringSubmatch(string(text), -1) {
			named++
			page, exists := all[filepath.Join(root, found[1])]
			assert.True(t, exists, "%s names %s", path, found[1])
			assert.Contains(t, anchors(page), found[2], "%s names %s", path, found[0])
		}
		return err
	}))
	assert.NotZero(t, named)
}

func TestEverySettingIsDocumented(t *testing.T) {
	page := pages(t)[filepath.Join(root, "docs", "reference", "settings.md")]
	for _, setting := range plan.Settings {
		assert.True(t, strings.Contains(page, "`"+setting.Name+"`"), setting.Name)
	}
}
