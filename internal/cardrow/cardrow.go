// Package cardrow lists the rows of a lock's report card. Results store a row's
// id as the trial's variant, so an id never changes. Its title is only shown.
package cardrow

import "slices"

// The ids of the contract's trials. Search is no row: it fills one for each property.
const (
	Excludes = "excludes"
	Search   = "search"
)

// The ids of the rows that the search has replaced. Stored cards still have them.
const (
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

// FaultProbes are the rows that are also values of the probe setting. Each is named
// after its fault.
var FaultProbes = []string{Kill, PowerLoss, Failover, ClockJump}

// NodeDown is the one probe that is no row.
const NodeDown = "node-down"

// Probes are the values of the probe setting, and so the columns of the trade-off table.
var Probes = append(slices.Clone(FaultProbes), NodeDown)

// Row is one row of a card.
type Row struct{ ID, Title string }

// Contract begins the first part of a card, which is what every lock must do. The
// properties of the search follow it.
var Contract = []Row{{Excludes, "excludes under contention"}}

// Retired are the rows that follow Contract on a card from before the search.
var Retired = []Row{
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
	for _, row := range slices.Concat(Contract, Retired, Faults) {
		if row.ID == id {
			return row.Title
		}
	}
	return id
}
