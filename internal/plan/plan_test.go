package plan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl/redsync"
)

var catalogue = []plan.Lock{{Name: "lua"}, {Name: "redlock"}, {Name: "del"}, {Name: "redsync", Adapter: redsync.Options{}}}

func complete(p plan.Plan) (plan.Matrix, []result.Skip, error) {
	matrix, err := p.Expand(catalogue)
	if err != nil {
		return nil, nil, err
	}
	return matrix.Complete()
}

func read(text string) (plan.Matrix, []result.Skip, error) {
	p, err := plan.Parse("plan.yaml", []byte(text))
	if err != nil {
		return nil, nil, err
	}
	return complete(p)
}

func params(t *testing.T, text string) (all []result.Params) {
	t.Helper()
	combinations, _, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range combinations {
		all = append(all, c.Trial(1).Describe())
	}
	return all
}

func TestTheSmallestPlanSkipsWhatCannotExist(t *testing.T) {
	combinations, skipped, err := read("lock: [lua, redlock]\ntopology: [single, cluster]\nfsync: [no, always]\nduration: 2s\n")
	var got []string
	for _, c := range combinations {
		p := c.Trial(1).Describe()
		got = append(got, p.Lock+" "+p.Topology+" "+p.Fsync)
	}
	want := []string{"lua single no", "lua single always", "lua cluster no", "lua cluster always", "redlock cluster no", "redlock cluster always"}
	if err != nil || !slices.Equal(got, want) || len(skipped) != 2 || !strings.Contains(skipped[0].Reason, "several masters") {
		t.Errorf("combinations %q, skipped %+v, error %v", got, skipped, err)
	}
}

func TestReplicasIsAnAxisWhereThereAreReplicas(t *testing.T) {
	combinations, skipped, err := read("{topology: [single, sentinel], replicas: [1, 2]}")
	if err != nil || len(combinations) != 2 || len(skipped) == 0 || !strings.Contains(skipped[0].Reason, "use cluster or sentinel") {
		t.Fatalf("%d combinations, skipped %+v, error %v", len(combinations), skipped, err)
	}
	if one := combinations[0].Trial(1).Describe(); one != params(t, "topology: sentinel")[0] {
		t.Errorf("one replica is not the default: %+v", one)
	}
	if two := combinations[1].Trial(1).Describe(); two.Replicas != 2 || !strings.Contains(combinations[1].Flags(1), "--replicas 2") {
		t.Errorf("params %+v, flags %s", two, combinations[1].Flags(1))
	}
}

func TestAPlanAsPeopleTypeItMeansTheSame(t *testing.T) {
	clean := params(t, "lock: lua\nfsync: [off, no]\ndisk-latency: 2ms\nhold: p50=2ms p99=40ms\nfault: [kill at=1s, stall]\n")
	for _, text := range []string{
		"\ufeffLock: LUA\r\nFSYNC: Off, NO\r\n\r\ndisk_latency: 2 ms\r\nhold: P50=2ms, P99=40ms\r\nfault: KILL at = 1s; stall\r\n",
		"---\n# mine\n{lock: 'lua', fsync: ['off', \"no\"], disk-latency: 0.002s, hold: 'p99=40ms,p50=2ms', fault: [kill at=1000ms node=1, stall]}\n---\n",
		"fault:\n-\u00a0kill at=1s\n- stall\nhold: p50=2ms p99=40ms\ndisk-latency: 2000us\ntrials:\n- fsync: off\n- fsync: [no, no]\n",
	} {
		if got := params(t, text); !slices.Equal(got, clean) {
			t.Errorf("%q gave\n%+v, want\n%+v", text, got, clean)
		}
	}
}

func TestFlagsOverrideThePlanWhichOverridesTheEnvironment(t *testing.T) {
	p, err := plan.Parse("plan.yaml", []byte("clients: 2\nseed: 2\nkeys: 2\ntrials:\n- {seed: 3, keys: 3}"))
	p.Environment, p.Flags = plan.Values{}, plan.Values{}
	err = errors.Join(err, p.Environment.Add("clients", "1", "env"), p.Environment.Add("ttl", "1s", "env"), p.Flags.Add("keys", "4", "flag"))
	combinations, _, settleErr := complete(p)
	if err := errors.Join(err, settleErr); err != nil {
		t.Fatal(err)
	}
	if got := combinations[0].Trial(1).Describe(); fmt.Sprint(got.TTL, " ", got.Clients, got.Seed, " ", got.Keys) != "1s 2 3 4" {
		t.Errorf("params = %+v", got)
	}
}

func TestBadPlansNameThePlaceAndTheFix(t *testing.T) {
	hundred := "[" + strings.Repeat("1,", 99) + "1]"
	for text, want := range map[string]string{
		"lock: lua\nfsnyc: no":                  `plan.yaml:2: unknown setting "fsnyc"; did you mean "fsync"?`,
		"trails: []":                            `did you mean "trials"?`,
		"lock:\n- lua\n- redlok":                `plan.yaml:3: lock: unknown lock "redlok"; did you mean "redlock"?`,
		"fsync: false":                          `one of off, no, everysec, always`,
		"ttl: 500":                              `plan.yaml:1: ttl: "500" needs a unit`,
		"ttl: 0s":                               "more than zero",
		"ttl: 1500us":                           "whole milliseconds",
		"clients: -1":                           "from 1 to 100000",
		"clients: 10,000":                       "a comma separates values",
		"keys: 99999999999":                     "from 1 to 10000000",
		"rate: NaN":                             "not a number",
		"ttl:":                                  "a value is missing",
		"lock: []":                              "the list is empty",
		"lock: lua\nLOCK: del":                  "already set at plan.yaml:1",
		"lock: {name: lua}":                     "nothing nested",
		"lock lua":                              "name: value",
		"lock: lua\n\tttl: 1s":                  "indent with spaces",
		"```yaml\nlock: lua\n```":               "Markdown fence",
		"# nothing":                             "is empty",
		"lock: lua\n---\nlock: del":             "a second document",
		"trials:\n- trials: {}":                 "at the top",
		"&a {trials: *a}":                       "at the top",
		"lock: redsync trys=3":                  `did you mean "tries"?`,
		"lock: lua tries=3":                     "no options",
		"lock: exec:no-such-program-at-all":     "no-such-program-at-all",
		"fault: kil":                            `did you mean "kill"?`,
		"fault: kill by=1s":                     `unknown parameter "by"`,
		"fault: kill at=5s":                     "raise duration",
		"fault: failover":                       "has no replica",
		"fault: switchover":                     "has no replica",
		"{fault: reshard, topology: sentinel}":  "has no slots",
		"fault: kill node=2":                    "last node is 1",
		"rate: max":                             "add slo",
		"require: p99 5ms":                      "not a threshold",
		"{lock: redlock, fence: on}":            "cannot fence",
		"{lock: redsync, renew: on}":            "for the built-in locks",
		"ack: wait":                             "needs a replica",
		"{redis: 'redis://db', fault: kill}":    "never breaks",
		"{redis: 'redis://db', fsync: always}":  "as it is",
		"{repeat: 1000, seed: " + hundred + "}": "over 10000 trials",
		"{keys: &a " + hundred + ", seed: *a, clients: *a}": "over 10000 trials",
		"lock: " + strings.Repeat("[", 100_000):             "depth",
	} {
		if _, _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error = %v, want %q", text, err, want)
		}
	}
}

func TestThresholdsCompareTheRightWay(t *testing.T) {
	trial := &result.Trial{Acquire: result.Latency{Count: 100, P99: 5}, Exposure: result.Exposure{Grants: 100}, Fairness: 0.9, Oversold: 1}
	for text, met := range map[string]bool{
		"p99<5ms": false, "p99<=5ms": true, "P99 = 6ms": true, "p99=4999us": false,
		"fairness=0.8": true, "fairness>0.9": false, "oversold=0": false, "violations=0": true,
	} {
		if threshold, err := plan.ParseThreshold(text); err != nil || threshold.Check(trial).Met != met {
			t.Errorf("%s: %v, %+v", text, err, threshold.Check(trial))
		}
	}
}

func TestALowerBoundMeetsNoThreshold(t *testing.T) {
	trial := &result.Trial{Acquire: result.Latency{Count: 100}, Attempts: result.Attempts{GaveUp: 2}, AvailabilityMeasured: true, Unrecovered: true}
	for text, met := range map[string]bool{"p95<1s": true, "p99<1s": false, "max<1s": false, "recovery<1h": false} {
		if check, err := plan.Assess(text, trial); err != nil || check.Met != met || check.Unjudged {
			t.Errorf("%s: %v, %+v", text, err, check)
		}
	}
}

func TestEachRepetitionDrawsItsOwnFaults(t *testing.T) {
	combinations, _, err := read("{fault: random, duration: 1m, topology: cluster}")
	if err != nil {
		t.Fatal(err)
	}
	faults := func(repetition int) string { return fmt.Sprint(combinations[0].Trial(repetition).Faults) }
	if first := faults(1); first != faults(1) || first == faults(2) {
		t.Errorf("first %s\nsecond %s", first, faults(2))
	}
	if drawn := faults(1) + faults(2) + faults(3); !strings.Contains(drawn, "switchover") || !strings.Contains(drawn, "reshard") {
		t.Errorf("a cluster never gets a switchover or a reshard: %s", drawn)
	}
}

// FuzzParse holds that any plan is either refused, or gives trials whose printed
// command makes the same trial again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"lock: [lua, 'redsync tries=2 fail-fast=on']\nkeys: [own, 5]\nskew: 0.99\nname: it's $HOME; 锁",
		"lock: redlock\ntopology: independent:5\nfault: [partition instances=1 cut=replies, clock-jump by=-2s]\nrenew: on",
		"duration: 9s\ntrials:\n- {fault: random every=1s, rate: 100, arrivals: poisson}\n- {probe: kill, rtt: 1ms}",
		"{rate: max, slo: [p99=5ms, p50<1ms], hold: p50=1ms p99=2ms}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		combinations, _, err := read(text)
		if err != nil || combinations[0].IsExisting() {
			return
		}
		args, err := shellwords.Parse(combinations[0].Flags(1))
		again := plan.Plan{Flags: plan.Values{}}
		for i := 0; i < len(args) && err == nil; i++ {
			name, value, joined := strings.Cut(strings.TrimPrefix(args[i], "--"), "=")
			if !joined {
				i++
				value = args[i]
			}
			err = again.Flags.Add(name, value, "flag")
		}
		repeated, _, settleErr := complete(again)
		if err != nil || settleErr != nil || len(repeated) != 1 || repeated[0].Trial(1).Describe() != combinations[0].Trial(1).Describe() {
			t.Errorf("%s does not repeat %+v (%v, %v)", combinations[0].Flags(1), combinations[0].Trial(1).Describe(), err, settleErr)
		}
	})
}
