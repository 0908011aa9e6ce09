package check

import (
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// LateCommits follows sales that are committed after their lock is released, and
// finds those that were made on a stale count: the holder read it while the sale
// of the holder before was not yet committed, and then both sold. It is safe for
// concurrent use.
type LateCommits struct {
	config Config

	mu sync.Mutex
	// pending has, for each key, the last sale to be released, until its commit has returned.
	pending  map[int]*Sale
	stale    int64
	examples []result.Violation
}

// Sale is one holder's sale of one key.
type Sale struct {
	key       int
	left      int64 // as it was read
	hold      result.Hold
	committed bool
	// earlier was pending at the grant, and this one was at those of later.
	earlier *Sale
	later   []*Sale
}

// NewLateCommits takes no notice of Config.Keys.
func NewLateCommits(config Config) *LateCommits {
	return &LateCommits{config: config, pending: map[int]*Sale{}}
}

// Begin is called between the grant of h and its read of the stock.
func (l *LateCommits) Begin(h *Request) *Sale {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &Sale{key: h.index, earlier: l.pending[h.index]}
	if s.earlier != nil {
		s.earlier.later = append(s.earlier.later, s)
	}
	return s
}

// Release is called just before the End of h, if it is to commit. left is the count
// that it read.
func (l *LateCommits) Release(s *Sale, h *Request, left int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.left, s.hold = left, h.describe(l.config.Now())
	l.pending[s.key] = s
}

// End is called when the commit has returned. released is when the release did.
func (l *LateCommits) End(s *Sale, released time.Duration, committed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.committed, s.hold.ReleasedMS, s.hold.CommittedMS = committed, result.MS(released), result.MS(l.config.Now())
	if l.pending[s.key] == s {
		delete(l.pending, s.key)
	}
	// Each pair is judged by whichever of the two commits last.
	if s.earlier != nil {
		l.judge(s.earlier, s)
	}
	for _, later := range s.later {
		l.judge(s, later)
	}
	s.earlier, s.later = nil, nil // or a chain of sales would never be freed
}

func (l *LateCommits) judge(earlier, later *Sale) {
	// A commit takes effect a little before it returns.
	sawIt := later.left == earlier.left-1
	overlapped := later.hold.GrantedMS < earlier.hold.EndedMS // which has a cause of its own
	if !earlier.committed || !later.committed || sawIt || overlapped {
		return
	}
	l.stale++
	if len(l.examples) < examplesPerCause {
		l.examples = append(l.examples, result.Violation{
			Key: l.config.KeyName(later.key), AtMS: later.hold.GrantedMS, Cause: result.ReleaseBeforeCommit, Earlier: earlier.hold, Later: later.hold,
		})
	}
}

// Report returns how many sales were made on a stale count, and the first few.
func (l *LateCommits) Report() (stale int64, examples []result.Violation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stale, l.examples
}
