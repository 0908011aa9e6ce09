package reportstest

import (
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
)

// Verified is a card whose search found an overlap and a waived orphan. text is in
// everything that the lock can say.
func Verified(text string) *result.Results {
	search := schedules(text, result.ContractScenario, cardrow.Search)
	search.Schedules.Findings = append(search.Schedules.Findings, result.Finding{
		Property: result.PropertyOrphan, Harm: result.CostsTime, Allowed: true, Summary: "A key has no holder.", TTL: "1s", Steps: []string{"drop-reply A", "acquire A"},
	})
	search.Judge()
	excludes := result.Trial{Params: search.Params, Repetition: 1, Verdict: result.Held, Expected: result.Held, Exposure: result.Exposure{Grants: 9, Contended: 9}}
	excludes.Params.Variant = cardrow.Excludes
	return run(search, excludes)
}

// Replayed is the replay of a file that names a property, in which overlap broke.
func Replayed(text string, named result.Property) *result.Results {
	replay := schedules(text, result.ReplayScenario, string(named))
	replay.Judge()
	return run(replay)
}

func schedules(text, scenario, variant string) result.Trial {
	s := &result.Schedules{
		Played: 12_345, Seconds: 30, TTLs: []string{"400ms"}, Steps: map[string]int64{"crash": 77}, Notes: []string{"A note. " + text},
		Coverage: []result.Coverage{{During: "acquire", Command: "SET" + text, Sent: 5000, Met: map[string]int64{"drop-reply": 321}}},
		Findings: []result.Finding{{
			Property: result.PropertyOverlap, Harm: result.BreaksExclusion, Summary: "A and B both hold the lock." + text,
			Story: []string{"A gets the lock.", "So does B." + text}, TTL: "400ms", Steps: []string{"drop-reply B", "acquire A", "acquire B"},
			File: "schedules/overlap.yaml", Command: "lockbench replay out/schedules/overlap.yaml", Broke: 5, Replays: 6,
			Events: []result.Event{
				{AtMS: 0, Kind: result.EventAcquire, Client: "A"},
				{AtMS: 1, Kind: result.EventCommand, Client: "A", Node: 1, Text: "SET KEY a NX" + text, Fault: "hold-request"},
				{AtMS: 2, Kind: result.EventFault, Node: 1, Text: "node 1 loses the key" + text},
				{AtMS: 3, Kind: result.EventCommand, Client: "A", Node: 1, Text: "SET KEY a NX" + text, Late: true},
				{AtMS: 4, Kind: result.EventReply, Client: "A", Node: 1, Text: "OK" + text},
				{AtMS: 5, Kind: result.EventGranted, Client: "A", LeaseEndMS: 400},
				{AtMS: 100, Kind: result.EventAcquire, Client: "B"},
				{AtMS: 101, Kind: result.EventCommand, Client: "B", Node: 1, Text: "SET KEY b NX"},
				{AtMS: 102, Kind: result.EventReply, Client: "B", Node: 1, Text: "(nil)", Fault: "drop-reply"},
				{AtMS: 103, Kind: result.EventGranted, Client: "B", LeaseEndMS: 500},
				{AtMS: 104, Kind: result.EventBroke, Text: "A and B both hold the lock." + text},
			},
		}},
	}
	for _, p := range result.Properties {
		s.Properties = append(s.Properties, result.Tested{Property: p, Schedules: 1000})
	}
	s.Properties[len(s.Properties)-1] = result.Tested{Property: result.PropertyMinority, NotApplicable: "the lock uses one node"}
	return result.Trial{
		Params:  result.Params{Name: "mine", Lock: "mine" + text, Topology: "single", Fsync: "off", Scenario: scenario, Variant: variant},
		Command: "lockbench verify", Repetition: 1, Expected: result.Held, Schedules: s,
	}
}
