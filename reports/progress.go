package reports

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// Progress shows how far a run has come: as a bar on a terminal, and otherwise
// as a line for each finished trial. It is safe for concurrent use. Write errors
// are ignored, so that a closed standard error does not end a run.
type Progress struct {
	mu       sync.Mutex
	w        io.Writer
	total    int
	done     int
	started  time.Time
	estimate time.Duration
	running  []string
	figures  string // of the trial that is running
	name     func(result.Params) string
	terse    bool

	bar    *progressbar.ProgressBar // nil off a terminal, and once closed
	fd     int
	redraw *time.Timer
}

// barWidth is the room, in columns, that the bar takes beside its description.
const barWidth = 20

// NewProgress starts to show a run of so many trials, which should take about
// estimate, or 0 if that is not known. Close it before writing anything else to w.
func NewProgress(w io.Writer, trials int, estimate time.Duration) *Progress {
	p := &Progress{w: w, total: trials, started: time.Now(), estimate: estimate, name: label.Brief}
	p.mu.Lock()
	defer p.mu.Unlock()
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.fd = int(f.Fd())
		p.bar = progressbar.NewOptions(barSteps+1, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(barWidth-8),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionUseANSICodes(true))
		p.redraw = time.AfterFunc(time.Second, p.tick)
	}
	p.print("Running " + wording.Count(trials, "trial") + p.timeLeft())
	return p
}

// barSteps is a full bar. The library's own has one more, since a bar that it
// takes for finished is never drawn again, and a capacity search can add trials.
const barSteps = 1000

// NameBy sets how trials are named, in place of label.Brief.
func (p *Progress) NameBy(name func(result.Params) string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.name = name
}

// OnlySurprises leaves no line for a trial that did as expected, on a terminal or off one.
func (p *Progress) OnlySurprises() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.terse = true
}

// Begin notes that a trial has started.
func (p *Progress) Begin(params result.Params) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, p.name(params))
	p.draw()
}

// Show puts the figures of the running trial under the bar, until the trial ends.
// Off a terminal it does nothing.
func (p *Progress) Show(figures string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.figures = figures
	p.draw()
}

// Done notes that a trial has ended. Under a bar, only one in which something went
// wrong leaves a line behind.
func (p *Progress) Done(t *result.Trial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	name, trouble := p.name(t.Params), summary.Trouble(t)
	// The finished trial may know settings that were open when it began. Such a
	// trial is a load, and runs alone.
	if len(p.running) > 0 {
		i := max(0, slices.Index(p.running, name))
		p.running = slices.Delete(p.running, i, i+1)
	}
	p.figures = ""
	p.done++
	p.total = max(p.total, p.done)
	calm := p.terse || p.bar != nil && trouble == ""
	if calm && t.Outcome() == result.AsExpected {
		p.draw()
		return
	}
	outcome, _, _ := strings.Cut(t.Surprise(), "\n") // the report tells the findings in full
	outcome = wording.Join("; ", cmp.Or(outcome, summary.SafetyOf(t).Word()), summary.Broke(t))
	if t.Timed() {
		outcome += ", " + wording.Short(t.GrantsPerSecond) + " grants/s"
	}
	if trouble != "" {
		outcome = trouble + "; " + outcome
	}
	p.print(fmt.Sprintf("[%d/%d] %s: %s%s", p.done, p.total, name, outcome, p.timeLeft()))
}

// Note writes a line that stays.
func (p *Progress) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(wording.Printable(text))
}

// Close removes the bar. It may be called more than once.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		p.redraw.Stop()
		p.clear()
		p.bar = nil
	}
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		p.draw()
		p.redraw.Reset(time.Second)
	}
}

func (p *Progress) print(line string) {
	if p.bar != nil {
		p.clear()
	}
	_, _ = fmt.Fprintln(p.w, line)
	p.draw()
}

// clear erases the bar and the figures.
func (p *Progress) clear() {
	_ = p.bar.Clear()
	_, _ = fmt.Fprint(p.w, "\r"+ansi.EraseScreenBelow)
}

func (p *Progress) draw() {
	if p.bar == nil {
		return
	}
	text := fmt.Sprintf("%d/%d%s", p.done, p.total, p.timeLeft())
	if len(p.running) > 0 {
		text += "  " + p.running[0]
	}
	if len(p.running) > 1 {
		text += fmt.Sprintf(" +%d", len(p.running)-1)
	}
	// A line that wrapped could not be drawn over.
	columns, _, _ := term.GetSize(p.fd)
	if columns == 0 {
		columns = lineWidth
	}
	p.clear()
	if p.figures != "" {
		// The cursor goes back up, to the bar's line.
		_, _ = fmt.Fprint(p.w, "\n"+ansi.Truncate(p.figures, columns-1, "…")+ansi.CursorUp(1)+"\r")
	}
	p.bar.Describe(ansi.Truncate(text, max(0, columns-barWidth-2), "…"))
	_ = p.bar.Set(barSteps * p.done / max(1, p.total))
}

// timeLeft counts the estimate down, since it knows that trials differ in
// length. Once that has run out, it goes by the pace so far.
func (p *Progress) timeLeft() string {
	elapsed := time.Since(p.started)
	left := p.estimate - elapsed
	if left <= 0 && p.done > 0 {
		left = elapsed / time.Duration(p.done) * time.Duration(p.total-p.done)
	}
	if left <= 0 || p.done == p.total {
		return ""
	}
	return fmt.Sprintf(", about %s left", max(time.Second, left.Round(time.Second)))
}
