package summary

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// The methods in this file name a design for someone who has not met its terms.

// placeMeanings are by Label.Place.
var placeMeanings = map[string]string{
	"lua/single":          "one key on one server",
	"lua/sentinel":        "one key on a master that Sentinel can replace",
	"lua/cluster":         "one key in a cluster",
	"redlock/cluster":     "a key on each of a cluster's 3 masters, and 2 votes win",
	"redlock/independent": "a key on each of 3 separate servers, and 2 votes win",
}

var fsyncMeanings = map[string]string{
	"off":      "Redis keeps no log of its writes",
	"no":       "Redis logs each write, and the system syncs the log to disk when it likes",
	"everysec": "Redis logs its writes, and syncs the log to disk once a second",
	"always":   "Redis syncs each write to disk before it answers",
}

// cure is a setting that protects a design, and that its row names in words.
type cure struct{ setting, name, meaning string }

var cures = []cure{
	{"restart-delay=on", "restart delay", "with a restart delay, a server that died stays down until the locks that it knew have expired"},
	{"fence=on", "fencing", "with fencing, each grant has a higher number, and the database refuses a write with an old one"},
}

func (r TradeOffRow) cures() []cure {
	return lists.Filter(cures, func(c cure) bool { return slices.Contains(strings.Fields(r.Label.Rest), c.setting) })
}

// Family names the design without its fsync mode and cures: "lua/cluster ack=wait".
func (r TradeOffRow) Family() string {
	rest := " " + r.Label.Rest + " "
	for _, c := range r.cures() {
		rest = strings.Replace(rest, " "+c.setting+" ", " ", 1)
	}
	return wording.Join(" ", r.Label.Place, strings.TrimSpace(rest), wording.When(r.Load != "", "("+r.Load+")"))
}

// Member names the design within its family: "always + fencing".
func (r TradeOffRow) Member() string {
	return wording.Join(" + ", append([]string{r.Label.Fsync}, lists.Map(r.cures(), func(c cure) string { return c.name })...)...)
}

// Name is both together.
func (r TradeOffRow) Name() string { return r.Family() + ", fsync " + r.Member() }

// FamilyMeaning is empty for a lock that is not built in.
func (r TradeOffRow) FamilyMeaning() string {
	meaning := placeMeanings[label.Of(r.Design).Place]
	if meaning != "" && r.Design.Ack == "wait" {
		return meaning + ", that a replica confirms"
	}
	return meaning
}

// Meaning explains each term of Name.
func (r TradeOffRow) Meaning() string {
	terms := []string{r.FamilyMeaning(), fsyncMeanings[r.Design.Fsync]}
	for _, c := range r.cures() {
		terms = append(terms, c.meaning)
	}
	meaning := wording.Join("; ", terms...)
	return meaning + wording.When(meaning != "", ".")
}
