package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/reports/html"
)

const (
	pageName  = "report.html"
	plotsName = "plots"
)

// folder is where one run's output goes.
type folder string

// claimFolder takes the folder out, or else a new one under results/, for this
// run alone. It refuses one that has output in it: nothing is ever overwritten.
// The claim is an empty results.json, which the caller must replace.
// others are the files that the run writes besides the usual ones.
func claimFolder(out string, others ...string) (folder, error) {
	if out != "" {
		err := folder(out).claim(others)
		if held := (heldError{}); errors.As(err, &held) {
			return "", badInput(fmt.Errorf("%s already holds %s; choose another folder with --out", out, held.name))
		}
		return folder(out), err
	}
	name := filepath.Join("results", time.Now().Format("2006-01-02-150405"))
	for f, n := folder(name), 2; ; f, n = folder(name+"-"+strconv.Itoa(n)), n+1 {
		if err := f.claim(others); !errors.As(err, new(heldError)) {
			return f, err
		}
	}
}

// heldError names what a folder holds that a run would overwrite.
type heldError struct{ name string }

func (e heldError) Error() string { return "the folder holds " + e.name }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) claim(others []string) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return fmt.Errorf("cannot make the output folder (%w); choose another with --out", err)
	}
	for _, name := range append([]string{result.FileName, pageName, plotsName}, others...) {
		if _, err := os.Lstat(f.path(name)); err == nil {
			return heldError{"a " + name}
		}
	}
	file, err := os.OpenFile(f.path(result.FileName), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return heldError{"a " + result.FileName}
	} else if err != nil {
		return fmt.Errorf("cannot write to the output folder (%w); choose another with --out", err)
	}
	return file.Close()
}

// abandon gives up a folder that has nothing worth keeping.
func (f folder) abandon() {
	_ = os.Remove(f.path(result.FileName))
	_ = os.Remove(string(f)) // only if it is empty
}

// write makes a file whole or not at all.
func (f folder) write(name string, data []byte) error {
	path := f.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// writePage saves a page, and each of its plots.
func (f folder) writePage(page *html.Page) error {
	var text bytes.Buffer
	if err := page.Write(&text); err != nil {
		return err
	}
	errs := []error{f.write(pageName, text.Bytes())}
	for _, plot := range page.Plots {
		errs = append(errs, f.write(filepath.Join(plotsName, plot.Name), plot.SVG))
	}
	return errors.Join(errs...)
}
