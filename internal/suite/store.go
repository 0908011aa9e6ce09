package suite

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// NewResults returns the results of a run that starts now, on this machine.
func NewResults(command, version string, skipped []result.Skip) result.Results {
	return result.Results{
		Format: result.Format, Started: time.Now().Truncate(time.Second), Command: command, Environment: environment(version),
		Trials: []result.Trial{}, Skipped: append([]result.Skip{}, skipped...),
	}
}

// store keeps results, and has each change on the disk before it returns. A change is
// appended to the journal. The results are written whole only when the journal has grown
// as large as they were, so all that a run writes is a few times their final size.
type store struct {
	path    string
	journal *os.File

	mu      sync.Mutex
	results result.Results
	// These are in bytes.
	savedSize, journalSize int64
}

// lock opens the journal, for this process alone.
func (s *store) lock(folder Folder) (err error) {
	s.path = folder.Path(result.FileName)
	s.journal, err = os.OpenFile(s.path+result.JournalSuffix, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	// Any other error is of a file system that has no locks.
	if errors.Is(syscall.Flock(int(s.journal.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return errors.Join(inputError(fmt.Errorf("the run in %s is still going on", folder)), s.journal.Close())
	}
	return nil
}

// apply is safe for concurrent use.
func (s *store) apply(c result.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Number = s.results.Unfinished.Changes + 1
	s.results.Apply(c)
	line, err := json.Marshal(c)
	if err != nil {
		return fmt.Errorf("encode a trial: %w", err)
	}
	s.journalSize += int64(len(line))
	if s.journalSize >= s.savedSize {
		return s.save()
	}
	if _, err := s.journal.Write(append(line, '\n')); err != nil {
		return err
	}
	return s.journal.Sync()
}

// save writes the results whole, and then empties the journal.
func (s *store) save() error {
	if err := s.results.Save(s.path); err != nil {
		return err
	}
	saved, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	s.savedSize, s.journalSize = saved.Size(), 0
	return s.journal.Truncate(0)
}

// close leaves the journal only if the results could not be saved.
func (s *store) close() error {
	if len(s.results.Unfinished.Left) == 0 {
		s.results.Unfinished = nil
	}
	if err := s.results.Save(s.path); err != nil {
		return errors.Join(err, s.journal.Close())
	}
	return s.removeJournal()
}

func (s *store) removeJournal() error {
	return errors.Join(os.Remove(s.journal.Name()), s.journal.Close())
}
