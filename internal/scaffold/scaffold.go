// Package scaffold writes the files with which a project starts to test its own
// lock: an exec: adapter, a plan and a CI workflow.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// The places of a scaffold, from the root of a project.
const (
	Folder   = "lockcheck"
	Workflow = ".github/workflows/lockbench.yml"
)

// templates has a folder for each language, the files that they share, and the workflow.
//
//go:embed all:templates
var templates embed.FS

// Language is one for which there is an adapter.
type Language struct {
	Name string
	// Adapter is the file in Folder that the user fills in.
	Adapter string
	// Needs says what the adapter runs on, as it is written.
	Needs string
	// Packages are those of Debian and Ubuntu that provide it on GitHub's runners.
	Packages []string
	// Compiled means that the adapter cannot run until it has been built.
	Compiled bool
}

// Languages lists them all.
var Languages = []Language{
	{Name: "go", Adapter: "adapter.go", Needs: "Go 1.18 or later and go-redis v9", Compiled: true},
	{Name: "python", Adapter: "adapter.py", Needs: "Python 3.8 or later and the package redis", Packages: []string{"python3-redis"}},
	{Name: "php", Adapter: "adapter.php", Needs: "PHP 8 with the extensions redis and pcntl", Packages: []string{"php-cli", "php-redis"}},
	{Name: "ruby", Adapter: "adapter.rb", Needs: "Ruby and the gem redis", Packages: []string{"ruby-bundler", "ruby-redis"}},
	{Name: "node", Adapter: "adapter.cjs", Needs: "Node 18 or later and the package redis", Packages: []string{"node-redis"}},
	{Name: "java", Adapter: "Adapter.java", Needs: "a JDK, 17 or later", Compiled: true},
}

// ErrInTheWay means that Write would have replaced something.
var ErrInTheWay = errors.New("nothing was written")

type file struct {
	path string // from the project's root, with slashes
	text []byte
}

// Write adds the scaffold to the project at root, and returns the paths of its files.
// It writes all of them or none, and replaces nothing. The workflow installs the
// given version of lockbench if that is a release, and else the latest.
func (l Language) Write(root, version string) (paths []string, err error) {
	files, err := l.files(version)
	if err != nil {
		return nil, err
	}
	var clashes []string
	for _, f := range files {
		paths = append(paths, f.path)
		if clash := inTheWay(root, f.path); clash != "" && !slices.Contains(clashes, clash) {
			clashes = append(clashes, clash)
		}
	}
	if clashes != nil {
		return nil, fmt.Errorf("%w, because these exist: %s; move them away, or start in an empty folder and copy what you need", ErrInTheWay, strings.Join(clashes, ", "))
	}
	for i, f := range files {
		if err := f.create(root); err != nil {
			for _, written := range paths[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(root, written)))
			}
			return nil, err
		}
	}
	return paths, nil
}

func (l Language) files(version string) (files []file, err error) {
	for _, folder := range []string{"templates/" + l.Name, "templates/shared"} {
		entries, err := templates.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			text, err := templates.ReadFile(path.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file{path.Join(Folder, entry.Name()), text})
		}
	}
	workflow, err := l.workflow(version)
	return append(files, file{Workflow, workflow}), err
}

var release = regexp.MustCompile(`^v\d+\.\d+\.\d+$`)

func (l Language) workflow(version string) ([]byte, error) {
	if !release.MatchString(version) {
		version = "latest"
	}
	// GitHub's own expressions use the usual delimiters.
	t, err := template.New("workflow.yml").Delims("{%", "%}").ParseFS(templates, "templates/workflow.yml")
	if err != nil {
		return nil, err
	}
	packages := append([]string{"redis-tools"}, l.Packages...)
	var text bytes.Buffer
	err = t.Execute(&text, struct{ Packages, Version string }{strings.Join(packages, " "), version})
	return text.Bytes(), err
}

// inTheWay returns name if it exists, or the file that stands where one of its
// folders must go.
func inTheWay(root, name string) string {
	if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
		return name
	}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := os.Stat(filepath.Join(root, folder)); err == nil && !info.IsDir() {
			return folder
		}
	}
	return ""
}

func (f file) create(root string) error {
	name, mode := filepath.Join(root, f.path), fs.FileMode(0o666)
	if path.Ext(f.path) == ".sh" {
		mode = 0o777
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.text)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}
