package html

import (
	"image/color"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// opening is the answer with which the page of a trade-off begins.
type opening struct {
	// Status is the run's headline, if the page has another.
	Status    string
	Choices   []choice
	TTL, Next string
	Figure    figure
	Table     tables.Table
	Terms     []summary.Fact
}

type choice struct{ Faults, FaultsMeaning, Design, DesignMeaning string }

var faultMeanings = map[string]string{
	cardrow.Kill:      "In a kill, a server's process dies, and starts again with its files.",
	cardrow.PowerLoss: "In a power loss, a server also loses what it had not synced to disk.",
	cardrow.Failover:  "In a failover, a master is lost, and a replica that lags takes over, if there is one.",
	cardrow.ClockJump: "In a clock jump (emulated), a server's keys expire early.",
}

// tradeOffTerms are the words of the table that its notes leave out.
var tradeOffTerms = []summary.Fact{
	{Name: "lua", Value: "The usual lock: SET with NX and an expiry, released by a script that checks the owner."},
	{Name: "redlock", Value: "RedLock sets the key on several masters, and holds the lock if most of them vote for it. A bare majority is just enough votes: 2 of 3."},
	{Name: "single, independent", Value: "One Redis server; three that know nothing of each other."},
	{Name: "cluster, sentinel", Value: "A Redis Cluster of three masters; one master that Sentinel watches. Each master has a replica, or as many as the row says."},
	{Name: "fsync", Value: "When Redis forces its log of writes (the AOF) to disk. off: there is no log. no: when the system likes. everysec: once a second. always: before each answer."},
	{Name: "ack=wait", Value: "A grant counts only once a replica has confirmed it, through the WAIT command. But " + ackwait.Limit(ackwait.ReplicasToGoOn) + "."},
	{Name: "p99", Value: "99 requests in 100 waited no longer than this. In a closed loop a client asks again only when it is done, so a stall delays few requests and p99 understates it."},
}

// tradeOff opens the page with the answer if there is one, and else gives the table a chapter.
func (p *Page) tradeOff(s *summary.Summary) {
	timings := block{Fold: "Which timing broke which design", Story: s.TradeOff.TimingNotes()}
	for _, table := range tables.TradeOff(s.TradeOff) {
		if s.TradeOff.Answer == nil {
			p.chapter("The trade-off", block{Tables: []tables.Table{untitled(table)}}, timings)
			continue
		}
		p.open(s, table)
		findings := lists.Map(p.Findings, func(f summary.Finding) item {
			return item{tables.Cell{Text: string(f.Topic), Tone: tables.Tone(f.Topic)}, f.Text}
		})
		p.Findings = nil
		p.chapter("Findings", block{Items: findings}, timings)
	}
}

func (p *Page) open(s *summary.Summary, table tables.Table) {
	answer := s.TradeOff.Answer
	p.Opening = &opening{TTL: answer.TTL, Next: answer.Next, Table: table, Terms: tradeOffTerms}
	if s.Outcome == result.AsExpected {
		p.Opening.Status, p.Headline, p.Tone = p.Headline, "Which Redis lock is fastest, for the faults that you must survive?", ""
	}
	for i, c := range answer.Choices {
		shown := choice{
			Faults: strings.Join(summary.FaultWords(c.Faults), " or ") + wording.When(i > 0, " too"), Design: c.String(),
			FaultsMeaning: strings.Join(lists.Map(c.Faults, func(fault string) string { return faultMeanings[fault] }), " "),
		}
		if c.Fastest != nil {
			shown.DesignMeaning = c.Fastest.Meaning()
		}
		p.Opening.Choices = append(p.Opening.Choices, shown)
	}
	p.Opening.Figure = p.figure(speedAgainstSafety(s.TradeOff),
		"Each group survives more than the one below it. A whisker runs from the slowest repetition to the fastest.")
}

// safetyFills are by how many faults a design survives.
var safetyFills = []color.Color{blush, straw, sky, blue, green}

// speedAgainstSafety groups the designs' bars by what they survive, the safest first.
func speedAgainstSafety(t summary.TradeOff) *chart {
	rows := t.Ranked()
	slices.SortStableFunc(rows, func(a, b summary.TradeOffRow) int { return b.Survives() - a.Survives() })
	return barChart("Speed against safety", "grants a second", lists.Map(rows[:min(len(rows), mostBars)], func(r summary.TradeOffRow) bar {
		survived := r.Survives()
		heading := "Survives " + wording.List(summary.FaultWords(cardrow.FaultProbes[:survived]), survived)
		if survived == 0 {
			heading = "Not seen to survive a kill"
		}
		return bar{
			heading: heading, label: wording.Short(r.Speed.Rate.Median), value: r.Speed.Rate,
			text: clip(r.Family()+", "+r.Member(), lineColumns-16), fill: safetyFills[survived],
		}
	}))
}
