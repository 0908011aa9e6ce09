// Package cardrow lists the rows of a lock's report card. Results store a row's
// id as the trial's variant, so an id never changes. Its title is only shown.
package cardrow

import "slices"

// The ids of the contract's rows.
const (
	Excludes      = "excludes"
	TTL           = "ttl"
	Expiry        = "expiry"
	LateRelease   = "late-release"
	ReleaseRace   = "release-race"
	LostReply     = "lost-reply"
	ScriptFlush   = "script-flush"
	CancelAcquire = "cancel-acquire"
	CancelRelease = "cancel-release"
	Renewal       = "renewal"
)

// The ids of the faults' rows.
const (
	Overrun      = "overrun"
	PausedHolder = "paused-holder"
	Kill         = "kill"
	PowerLoss    = "power-loss"
	Failover     = "failover"
	ClockJump    = "clock-jump"
	Eviction     = "eviction"
)

// Probes are the rows that are also values of the probe setting, and so the columns of
// the trade-off table. Each is named after its fault.
var Probes = []string{Kill, PowerLoss, Failover, ClockJump}

// Row is one row of a card.
type Row struct{ ID, Title string }

// Contract is the first part of a card: what every lock must do.
var Contract = []Row{
	{Excludes, "excludes under contention"},
	{TTL, "asks for the given TTL"},
	{Expiry, "always sets an expiry"},
	{LateRelease, "late release is harmless"},
	{ReleaseRace, "release is atomic"},
	{LostReply, "survives a lost reply"},
	{ScriptFlush, "survives a script flush"},
	{CancelAcquire, "cancelled acquire cleans up"},
	{CancelRelease, "cancelled release frees"},
	{Renewal, "renewal stops at release"},
}

// Faults is the second part of a card: what a lock may or may not survive.
var Faults = []Row{
	{Overrun, "overrun"},
	{PausedHolder, "paused holder"},
	{Kill, "kill"},
	{PowerLoss, "power loss"},
	{Failover, "failover"},
	{ClockJump, "clock jump"},
	{Eviction, "eviction"},
}

// Title returns the title of a row, or the id itself if no row has it.
func Title(id string) string {
	for _, row := range slices.Concat(Contract, Faults) {
		if row.ID == id {
			return row.Title
		}
	}
	return id
}
