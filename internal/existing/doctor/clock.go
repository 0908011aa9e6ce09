package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/existing"
)

const (
	// maxOffset is more than NTP leaves, and the 1% that RedLock allows a 10 s lease.
	maxOffset = 100 * time.Millisecond
	// The quickest of clockSamples round trips gives the reading.
	clockSamples = 8
)

// offset is how far one clock is ahead of another: by, give or take doubt.
type offset struct {
	clock, reference string
	by, doubt        time.Duration
}

func (o offset) least() time.Duration { return o.by.Abs() - o.doubt }
func (o offset) most() time.Duration  { return o.by.Abs() + o.doubt }

func (o offset) String() string {
	const precision = 100 * time.Microsecond
	side := "ahead of"
	if o.by < 0 {
		side = "behind"
	}
	return fmt.Sprintf("%s is %v (±%v) %s %s", o.clock, o.by.Abs().Round(precision), o.doubt.Truncate(precision)+precision, side, o.reference)
}

// readClock knows only that the server read its clock during the round trip.
func readClock(ctx context.Context, server *existing.Server) (offset, error) {
	best := offset{clock: server.Addr, reference: "this machine"}
	for i := range clockSamples {
		sent := time.Now()
		told, err := server.Client.Time(ctx).Result()
		if err != nil {
			return offset{}, err
		}
		if half := time.Since(sent) / 2; i == 0 || half < best.doubt {
			best.by, best.doubt = told.Sub(sent.Add(half)), half
		}
	}
	return best, nil
}

func clocks(ctx context.Context, servers []*existing.Server) []Finding {
	var (
		findings      []Finding
		here, between []offset
		unread        []string
	)
	for _, server := range servers {
		read, err := readClock(ctx, server)
		if err != nil {
			unread = append(unread, server.Addr)
			continue
		}
		for _, other := range here {
			between = append(between, offset{read.clock, other.clock, read.by - other.by, read.doubt + other.doubt})
		}
		here = append(here, read)
	}
	if here != nil {
		findings = append(findings, judgeClocks(here, "this machine's", "a lock that sends its expiry as a time of day ends early or late"))
	}
	if between != nil {
		findings = append(findings, judgeClocks(between, "each other's", "a lock ends early or late after a failover, or when the clock is put right"))
	}
	if unread != nil {
		findings = append(findings, Finding{Status: Unknown, Observed: "The time cannot be read.", Fix: "Allow +time.", Servers: unread})
	}
	return findings
}

// judgeClocks gives OK only if every offset is within maxOffset for certain,
// and Danger only if one is beyond it for certain.
func judgeClocks(offsets []offset, reference, harm string) Finding {
	surest, widest := offsets[0], offsets[0]
	for _, o := range offsets {
		if o.least() > surest.least() {
			surest = o
		}
		if o.most() > widest.most() {
			widest = o
		}
	}
	switch {
	case surest.least() > maxOffset:
		return Finding{Status: Danger, Observed: fmt.Sprintf("%v: %s.", surest, harm), Fix: "Run NTP on every machine, set to slew the clock and not to step it."}
	case widest.most() > maxOffset:
		return Finding{Status: Unknown, Observed: fmt.Sprintf("%v, which may or may not be over %v.", widest, maxOffset), Fix: "Run the doctor nearer to the servers."}
	}
	return Finding{Status: OK, Observed: fmt.Sprintf("Within %v of %s.", widest.most().Truncate(time.Millisecond)+time.Millisecond, reference)}
}
