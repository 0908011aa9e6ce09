package search

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
)

// Schedule is a list of steps for a few clients that share one key.
// docs/reference/schedules.md describes the steps.
type Schedule struct {
	TTL   time.Duration
	Steps []Step
}

// has reports whether a step has one of the verbs.
func (s Schedule) has(verbs ...verb) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return slices.Contains(verbs, step.verb) })
}

// faults are the steps that are more than a call or a wait.
func (s Schedule) faults() []Step {
	return lists.Filter(s.Steps, func(step Step) bool { return step.verb.isFault() })
}

// ttls is a number of TTLs as a time.
func (s Schedule) ttls(n float64) time.Duration { return time.Duration(n * float64(s.TTL)) }

// Step is one line of a schedule.
type Step struct {
	verb verb
	// clients has one client, or for acquire several that start together. A fault
	// strikes the client's whole instance.
	clients []client
	// nodes count from 1. None means all.
	nodes []int
	// A trap lets after commands through, and then strikes times of them.
	after, times int
	// ttls is how long a wait lasts or, if it is not 0, how long an acquire may.
	ttls float64
}

// always is the times of a trap that strikes until it is healed.
const always = -1

// Limits on what a user may write.
const (
	maxTTLs  = 100
	maxCount = 1000
)

type verb string

const (
	acquire verb = "acquire"
	release verb = "release"
	cancel  verb = "cancel"
	wait    verb = "wait"

	holdRequest = verb(gate.HoldRequest)
	holdReply   = verb(gate.HoldReply)
	dropRequest = verb(gate.DropRequest)
	dropReply   = verb(gate.DropReply)
	refuse      = verb(gate.Refuse)

	freeze     verb = "freeze"
	heal       verb = "heal"
	crash      verb = "crash"
	disconnect verb = "disconnect"

	loseKey      verb = "lose-key"
	flushScripts verb = "flush-scripts"
	lagReplicas  verb = "lag-replicas"
	catchUp      verb = "catch-up"
	failOver     verb = "fail-over"
)

var (
	traps = []verb{holdRequest, holdReply, dropRequest, dropReply, refuse}
	// nodeVerbs strike servers, and so name no client.
	nodeVerbs = []verb{loseKey, flushScripts, lagReplicas, catchUp, failOver}
	verbs     = slices.Concat([]verb{acquire, release, cancel, wait}, traps, []verb{freeze, heal, crash, disconnect}, nodeVerbs)
)

func (v verb) isTrap() bool { return slices.Contains(traps, v) }

func (v verb) isFault() bool { return v != acquire && v != release && v != cancel && v != wait }

func (v verb) takesClient() bool { return v != wait && !slices.Contains(nodeVerbs, v) }

func (v verb) takesNodes() bool { return v.isTrap() || slices.Contains(nodeVerbs, v) }

// client is one caller of the lock.
type client int

// A, B and C each have an instance of the lock, and A2 shares A's. Z shares C's, and
// is in no step: it tests the lock when the steps are over.
const (
	clientA client = iota
	clientB
	clientC
	clientA2
	clientZ

	clientCount   = 5
	instanceCount = 3
)

var clientNames = []string{"A", "B", "C", "A2", "Z"}

func (c client) String() string { return clientNames[c] }

// instance counts from 0, and is also the instance's first client.
func (c client) instance() int { return [clientCount]int{0, 1, 2, 0, 2}[c] }

// String is the step as ParseStep reads it.
func (s Step) String() string {
	words := append([]string{string(s.verb)}, lists.Map(s.clients, client.String)...)
	ttls := strconv.FormatFloat(s.ttls, 'f', -1, 64)
	switch {
	case s.verb == wait:
		words = append(words, ttls, "ttl")
	case s.ttls > 0:
		words = append(words, "within", ttls, "ttl")
	}
	if len(s.nodes) > 0 {
		words = append(words, "node", strings.Join(lists.Map(s.nodes, strconv.Itoa), ","))
	}
	if s.after > 0 {
		words = append(words, "after", strconv.Itoa(s.after))
	}
	if s.times == always {
		words = append(words, "always")
	} else if s.times > 1 {
		words = append(words, "times", strconv.Itoa(s.times))
	}
	return strings.Join(words, " ")
}

// ParseStep reads one step, in any letter case.
func ParseStep(text string) (Step, error) {
	words := stepWords(strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " "))))
	s := Step{verb: verb(words.next())}
	if !slices.Contains(verbs, s.verb) {
		names := lists.Map(verbs, func(v verb) string { return string(v) })
		return Step{}, fmt.Errorf("there is no step %q; the steps are %s", s.verb, strings.Join(names, ", "))
	}
	if s.verb.isTrap() {
		s.times = 1
	}
	var err error
	if s.verb == wait {
		s.ttls, err = words.ttls()
	} else if s.verb.takesClient() {
		s.clients, err = words.clients(s.verb)
	}
	for err == nil && len(words) > 0 {
		err = s.readOption(&words)
	}
	return s, err
}

func (s *Step) readOption(words *stepWords) (err error) {
	switch option := words.next(); {
	case option == "within" && s.verb == acquire:
		s.ttls, err = words.ttls()
	case (option == "node" || option == "nodes") && s.verb.takesNodes():
		s.nodes, err = words.nodes()
	case option == "after" && s.verb.isTrap():
		s.after, err = words.count(option, 0)
	case option == "times" && s.verb.isTrap():
		s.times, err = words.count(option, 1)
	case option == "always" && s.verb.isTrap():
		s.times = always
	default:
		err = fmt.Errorf("%s does not take %q; write it as in %q", s.verb, option, s.verb.example())
	}
	return err
}

func (v verb) example() string {
	switch {
	case v == acquire:
		return "acquire A within 0.5 ttl"
	case v == wait:
		return "wait 1.2 ttl"
	case v.isTrap():
		return string(v) + " A node 1,2 after 1 times 2"
	case v.takesNodes():
		return string(v) + " node 1,2"
	}
	return string(v) + " A"
}

// stepWords are the words of a step that have not yet been read.
type stepWords []string

func (w *stepWords) peek() string {
	if len(*w) == 0 {
		return ""
	}
	return (*w)[0]
}

func (w *stepWords) next() string {
	word := w.peek()
	*w = (*w)[min(1, len(*w)):]
	return word
}

func (w *stepWords) clients(v verb) (clients []client, err error) {
	for len(clients) == 0 || v == acquire {
		c := client(slices.Index(clientNames[:clientZ], strings.ToUpper(w.peek())))
		if c < 0 || slices.Contains(clients, c) {
			break
		}
		clients = append(clients, c)
		w.next()
	}
	switch {
	case len(clients) == 0:
		return nil, fmt.Errorf("%s needs a client, which is A, B, C or A2, as in %q", v, v.example())
	case v == crash && clients[0] == clientC:
		return nil, errors.New("the instance of C tests the lock at the end, so it cannot crash; crash A or B")
	}
	return clients, nil
}

func (w *stepWords) ttls() (float64, error) {
	number, unit := w.next(), w.next()
	ttls, err := strconv.ParseFloat(number, 64)
	inRange := ttls > 0 && ttls <= maxTTLs
	if err != nil || !inRange || unit != "ttl" && unit != "ttls" {
		return 0, fmt.Errorf(`a time is a number of TTLs, above 0 and up to %d, as in "1.2 ttl"`, maxTTLs)
	}
	return ttls, nil
}

func (w *stepWords) count(option string, least int) (int, error) {
	n, err := strconv.Atoi(w.next())
	if err != nil || n < least || n > maxCount {
		return 0, fmt.Errorf("%s needs a whole number from %d to %d", option, least, maxCount)
	}
	return n, nil
}

func (w *stepWords) nodes() (nodes []int, err error) {
	for more := true; more; {
		node, err := w.count("node", 1)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
		_, notNumber := strconv.Atoi(w.peek())
		more = notNumber == nil
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}
