package result

import "github.com/lockbench/lockbench/internal/cardrow"

// format1Rows gives the id of each card row that format 1 stored under another
// text, which was the row's title at the time.
var format1Rows = map[string]string{
	"excludes under contention":   cardrow.Excludes,
	"asks for the given TTL":      cardrow.TTL,
	"always sets an expiry":       cardrow.Expiry,
	"late release is harmless":    cardrow.LateRelease,
	"release is atomic":           cardrow.ReleaseRace,
	"survives a lost reply":       cardrow.LostReply,
	"survives a script flush":     cardrow.ScriptFlush,
	"cancelled acquire cleans up": cardrow.CancelAcquire,
	"cancelled release frees":     cardrow.CancelRelease,
	"renewal stops at release":    cardrow.Renewal,
	"paused holder":               cardrow.PausedHolder,
	"power loss":                  cardrow.PowerLoss,
	"clock jump":                  cardrow.ClockJump,
}

// migrate brings results of an earlier format up to Format.
func (r *Results) migrate() {
	if r.Format == 1 {
		for i := range r.Skipped {
			r.Skipped[i].Params.migrateRow()
		}
		for i := range r.Trials {
			r.Trials[i].Params.migrateRow()
		}
	}
	r.Format = Format
}

func (p *Params) migrateRow() {
	if id, renamed := format1Rows[p.Variant]; renamed && p.OnCard() {
		p.Variant = id
	}
}
