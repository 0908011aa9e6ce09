package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2"

	"github.com/lockbench/lockbench/bench/result"
)

// Folder is where one run's output goes.
type Folder string

// ClaimFolder takes the folder out, or else a new one under results/, for this
// run alone. It refuses one that has output in it: nothing is ever overwritten.
// The claim is an empty results.json, which the caller must replace.
// others are the files that the run writes besides that.
func ClaimFolder(out string, others ...string) (Folder, error) {
	if out != "" {
		err := Folder(out).claim(others)
		var occupied occupiedError
		if errors.As(err, &occupied) {
			return "", inputError(fmt.Errorf("%s already holds %s; choose another folder with --out", out, occupied.name))
		}
		return Folder(out), err
	}
	name := filepath.Join("results", time.Now().Format("2006-01-02-150405"))
	folder := Folder(name)
	for n := 2; ; n++ {
		err := folder.claim(others)
		if !errors.As(err, new(occupiedError)) {
			return folder, err
		}
		folder = Folder(name + "-" + strconv.Itoa(n))
	}
}

// occupiedError names what a folder holds that a run would overwrite.
type occupiedError struct{ name string }

func (e occupiedError) Error() string { return "the folder holds " + e.name }

// Path is that of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) claim(others []string) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return fmt.Errorf("cannot make the output folder (%w); choose another with --out", err)
	}
	for _, name := range append([]string{result.FileName}, others...) {
		if _, err := os.Lstat(f.Path(name)); err == nil {
			return occupiedError{"a " + name}
		}
	}
	file, err := os.OpenFile(f.Path(result.FileName), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return occupiedError{"a " + result.FileName}
	}
	if err != nil {
		return fmt.Errorf("cannot write to the output folder (%w); choose another with --out", err)
	}
	return file.Close()
}

// Abandon gives up a folder that has nothing worth keeping.
func (f Folder) Abandon() {
	_ = os.Remove(f.Path(result.FileName))
	_ = os.Remove(string(f)) // only if it is empty
}

// Write makes a file whole or not at all.
func (f Folder) Write(name string, data []byte) error {
	path := f.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
