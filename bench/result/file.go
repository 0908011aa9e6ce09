package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/textfile"
)

// FileName is what results are called in their folder.
const FileName = "results.json"

// maxFileSize is some ten times the results of the largest plan.
const maxFileSize = 2 << 30

// Save replaces the file at path in one step, so that it is whole whenever the
// run is stopped.
func (r *Results) Save(path string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("encode results: %w", err)
	}
	if err := renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// Load reads a results file, or the one in a folder, with any journal beside it.
func Load(path string) (*Results, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	data, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	r, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.Unfinished != nil {
		if err := r.catchUp(path + JournalSuffix); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Decode reads the text of a results file.
func Decode(data []byte) (*Results, error) {
	var r Results
	decoder := json.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&r)
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is cut off; copy it again from where the run wrote it")
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("line %d is not JSON (%w); give the %s that a run wrote",
			1+bytes.Count(data[:syntax.Offset], []byte("\n")), err, FileName)
	case r.Format > Format: // before err, which a later format may well cause
		return nil, fmt.Errorf("it has format %d, and this lockbench reads up to %d; upgrade lockbench", r.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("the file is damaged, or another program has rewritten it: %w", err)
	case r.Format < 1:
		return nil, fmt.Errorf(`it has no "format", so it is not the %s of a run`, FileName)
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return nil, errors.New("more text follows the results; give one run's file")
	}
	for i := range r.Trials {
		if verdict := r.Trials[i].Verdict; !slices.Contains([]Verdict{Held, Violated, Inconclusive}, verdict) {
			return nil, fmt.Errorf("the file is damaged: trial %d has the verdict %q", i+1, verdict)
		}
	}
	if err := r.Unfinished.check(len(r.Trials)); err != nil {
		return nil, err
	}
	r.migrate()
	r.hidePasswords()
	return &r, nil
}

// hidePasswords masks those that earlier releases stored in a lock's command.
func (r *Results) hidePasswords() {
	var labels []string
	for _, skip := range r.Skipped {
		labels = append(labels, skip.Params.Lock, skip.Params.Name)
	}
	for i := range r.Trials {
		labels = append(labels, r.Trials[i].Params.Lock, r.Trials[i].Params.Name)
	}
	slices.Sort(labels)
	secrets := secret.In(slices.Compact(labels)...)
	r.Command = secrets.Replace(r.Command)
	for i := range r.Skipped {
		r.Skipped[i].Params.hide()
		r.Skipped[i].Reason = secrets.Replace(r.Skipped[i].Reason)
	}
	for i := range r.Trials {
		r.Trials[i].Hide(secrets)
	}
}

// Hide masks passwords in a trial that another release of lockbench recorded.
func (t *Trial) Hide(secrets secret.Set) {
	t.Params.hide()
	if t.Shard != nil {
		t.Shard.Whole.hide()
	}
	t.Command, t.Error = secrets.Replace(t.Command), secrets.Replace(t.Error)
	for _, texts := range [][]string{t.Warnings, t.Doubts, t.Untested} {
		for i, text := range texts {
			texts[i] = secrets.Replace(text)
		}
	}
	for i, check := range t.Checks {
		t.Checks[i].Observed = secrets.Replace(check.Observed)
	}
	for i, fault := range t.Faults {
		t.Faults[i].Evidence = secrets.Replace(fault.Evidence)
	}
	for name, value := range t.Library {
		t.Library[name] = secrets.Replace(value)
	}
}

func (p *Params) hide() { p.Lock, p.Name = secret.Set{}.Hide(p.Lock), secret.Set{}.Hide(p.Name) }
