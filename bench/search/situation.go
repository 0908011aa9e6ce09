package search

import (
	"fmt"
	"strings"
	"time"
)

// situation is a schedule of the sweep, which may have a place for a fault of A.
type situation struct {
	steps string
	// long means the longest TTL, which orphan needs. Steps that wait are better off without.
	long bool
	// hangs means that the fault must make A wait.
	hangs bool
}

const faultPlace = "FAULT"

// with puts a fault in its place.
func (c situation) with(fault []Step, ttl time.Duration) Schedule {
	schedule := Schedule{TTL: ttl}
	for text := range strings.SplitSeq(c.steps, " | ") {
		if text == faultPlace {
			schedule.Steps = append(schedule.Steps, fault...)
			continue
		}
		step, _ := ParseStep(text) // A test reads them all.
		schedule.Steps = append(schedule.Steps, step)
	}
	return schedule
}

// trapSituations are played with each trap.
func (p *profile) trapSituations() []situation {
	situations := []situation{
		{steps: "FAULT | acquire A", long: true},
		{steps: "FAULT | acquire A | cancel A", long: true, hangs: true},
		{steps: "FAULT | acquire A within 0.1 ttl | wait 0.2 ttl", long: true, hangs: true},
		{steps: "FAULT | acquire A | wait 0.6 ttl", long: true, hangs: true},
		{steps: "FAULT | acquire A | crash A", hangs: true},
		{steps: "FAULT | acquire A | acquire B | release B", hangs: true},
		{steps: "FAULT | acquire A | wait 1.2 ttl | acquire B", hangs: true},
		{steps: "FAULT | acquire A | wait 0.4 ttl | heal A | wait 0.75 ttl", hangs: true},
		{steps: "acquire A | FAULT | release A", long: true},
		{steps: "acquire A | FAULT | release A | wait 1.2 ttl | acquire B", hangs: true},
		{steps: "acquire B | FAULT | acquire A"},
		{steps: "acquire B | FAULT | acquire A | release B", long: true, hangs: true},
		{steps: "acquire B | wait 1.2 ttl | FAULT | acquire A | acquire C", hangs: true},
	}
	if p.renews {
		// B tries all through a lease, whenever in it the renewals come.
		situations = append(situations, situation{steps: "acquire A | FAULT" + strings.Repeat(" | wait 0.2 ttl | acquire B", 5)})
	}
	return situations
}

// plainSituations have the faults that strike no single command, or none.
func (p *profile) plainSituations() []situation {
	situations := []situation{
		{steps: "acquire A | wait 1.2 ttl | acquire B | release A"},
		{steps: "acquire A | wait 1.2 ttl | acquire A2 | release A"},
		{steps: "acquire A | acquire B within 0.1 ttl | wait 0.3 ttl"},
		{steps: "acquire A | freeze A | wait 1.2 ttl | acquire B | heal A | wait 0.6 ttl | release A"},
	}
	if p.commands == 0 {
		return situations
	}
	situations = append(situations,
		situation{steps: "acquire A | release A | acquire B | crash B"},
		situation{steps: "acquire A | disconnect A | wait 0.6 ttl"},
		situation{steps: "acquire A | flush-scripts | wait 1.2 ttl"},
		situation{steps: "acquire A | flush-scripts | release A", long: true},
	)
	if len(p.held) > 0 {
		situations = append(situations, situation{steps: "acquire A | lose-key | acquire B | wait 0.6 ttl | release A"})
	}
	if p.waits {
		for _, leaving := range []string{"cancel A", "crash A", "disconnect A", "crash B"} {
			situations = append(situations, situation{steps: "acquire B | acquire A | acquire C | " + leaving + " | release B", long: true})
		}
	}
	if p.usesReplicas() {
		situations = append(situations,
			situation{steps: "lag-replicas | acquire A | wait 0.6 ttl | fail-over"},
			situation{steps: "acquire A | lag-replicas | wait 1.2 ttl | fail-over"},
		)
	}
	return situations
}

// ttlSituations are played with each TTL.
func (p *profile) ttlSituations(ttl time.Duration) []situation {
	situations := []situation{{steps: "acquire A | wait 0.9 ttl"}, {steps: "acquire A | acquire B | wait 0.9 ttl"}}
	if p.spans && ttl < wholeSecond {
		situations = append(situations, situation{steps: "hold-reply A node 1 | acquire A | wait 2 ttl"})
	}
	for _, idle := range []int{3, 12, 50} {
		if p.fences && time.Duration(idle)*ttl <= 5*time.Second {
			situations = append(situations, situation{steps: fmt.Sprintf("acquire A | release A | wait %d ttl | acquire B", idle)})
		}
	}
	return situations
}
