package summary

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// attempt is a client's one try on some nodes. It is granted for 400 ms if the reply is OK.
func attempt(atMS float64, client, reply string, nodes ...int) []result.Event {
	events := []result.Event{{AtMS: atMS, Kind: result.EventAcquire, Client: client}}
	for _, half := range []result.Event{{Kind: result.EventCommand, Text: "SET"}, {Kind: result.EventReply, Text: reply}} {
		for _, node := range nodes {
			half.AtMS, half.Client, half.Node = atMS, InstanceOf(client), node
			events = append(events, half)
		}
	}
	if reply == "OK" {
		return append(events, result.Event{AtMS: atMS, Kind: result.EventGranted, Client: client, LeaseEndMS: atMS + 400})
	}
	return append(events, result.Event{AtMS: atMS, Kind: result.EventRefused, Client: client, Text: "busy"})
}

func told(events ...[]result.Event) string {
	return strings.Join(lists.Map(Sequence(slices.Concat(events...)), Entry.String), "\n")
}

func TestASequenceFoldsPollsAndWaitsAndKeepsTheTryThatWon(t *testing.T) {
	var polls []result.Event
	for at := 100.0; at < 400; at += 10 {
		polls = append(polls, attempt(at, "Z", "(nil)", 2, 1)...)
	}
	assert.Equal(t, `A asks for the lock
  A -> node 1,2: SET
  A <- node 1,2: OK
A gets the lock, with a lease until 400.0 ms
... 100 ms later
Z asks for the lock
  Z -> node 1,2: SET
  Z <- node 1,2: (nil)
Z does not get the lock: busy
... more of the same from Z, until 390.0 ms
A's lease ends
Z asks for the lock
  Z -> node 1,2: SET
  Z <- node 1,2: OK
Z gets the lock, with a lease until 810.0 ms`, told(attempt(0, "A", "OK", 1, 2), polls, attempt(410, "Z", "OK", 1, 2)))
}

func TestASequenceKeepsAPollThatAFaultStruck(t *testing.T) {
	struck := attempt(20, "B", "(nil)", 1)
	struck[2].Fault = dropReply
	assert.Contains(t, told(attempt(0, "B", "(nil)", 1), attempt(10, "B", "(nil)", 1), struck),
		"until 10.0 ms\nB asks for the lock\n  B -> node 1: SET\n  B <- node 1 [lost]: (nil)")
}

func TestASequenceEndsNoLeaseThatMayHaveBeenRenewed(t *testing.T) {
	grant, rival := attempt(0, "A", "OK", 1), attempt(500, "B", "(nil)", 1)
	renewal := []result.Event{{AtMS: 200, Kind: result.EventCommand, Client: "A", Node: 1, Text: "PEXPIRE"}}
	release := func(leaseEndMS float64) []result.Event {
		return []result.Event{{AtMS: 550, Kind: result.EventRelease, Client: "A", LeaseEndMS: leaseEndMS}}
	}
	const ends = "A's lease ends"
	assert.Contains(t, told(grant, rival), ends)
	assert.NotContains(t, told(grant, renewal, rival), ends)
	assert.NotContains(t, told(grant, renewal, rival, release(600)), ends)
	assert.Contains(t, told(grant, renewal, rival, release(400)), ends)
}

func TestASequenceEndsALeaseDuringASlowReleaseButNotAfterAQuickOne(t *testing.T) {
	grant, rival := attempt(0, "A", "OK", 1), attempt(500, "B", "OK", 1)
	release := []result.Event{{AtMS: 10, Kind: result.EventRelease, Client: "A", LeaseEndMS: 400}}
	released := func(atMS float64) []result.Event {
		return []result.Event{{AtMS: atMS, Kind: result.EventReleased, Client: "A"}}
	}
	assert.Contains(t, told(grant, release, rival, released(600)), "A's lease ends")
	assert.NotContains(t, told(grant, release, released(11), rival), "A's lease ends")
}

func TestASequenceJoinsAMessageToManyNodesAndKeepsTheOrderOfEach(t *testing.T) {
	exchange := func(node int, command, reply string) []result.Event {
		return []result.Event{
			{Kind: result.EventCommand, Client: "A", Node: node, Text: command}, {Kind: result.EventReply, Client: "A", Node: node, Text: reply},
		}
	}
	assert.Equal(t, "  A -> node 1,2,3: SET\n  A <- node 1,3: OK\n  A <- node 2: nil",
		told(exchange(3, "SET", "OK"), exchange(2, "SET", "nil"), exchange(1, "SET", "OK")))
	assert.Contains(t, told(exchange(1, "SET", "OK"), exchange(2, "DEL", "0"), exchange(2, "SET", "OK")), "node 2: 0\n  A -> node 2: SET")
}
