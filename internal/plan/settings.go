package plan

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// maxRepeat bounds the repeat setting.
const maxRepeat = 1000

// Setting is one name that users can set.
type Setting struct {
	Name, Help string
	// Choices are its usual values, for completion.
	Choices []string
	// Switch means that the flag alone turns it on.
	Switch bool
	// Circumstance means that it says where, how long or how often to test, and
	// not what.
	Circumstance bool

	// list means that all its values go to each trial, rather than make an axis.
	list bool
	// separate splits a text into values. nil splits at commas.
	separate func(text string) []string
	set      func(c *Case, text string) error
}

func (s Setting) split(text string) []string {
	if s.separate == nil {
		return strings.Split(text, ",")
	}
	return s.separate(text)
}

func settingNames() []string {
	names := make([]string, len(Settings))
	for i, setting := range Settings {
		names[i] = setting.Name
	}
	return names
}

// Lookup finds a setting by its name.
func Lookup(name string) (Setting, error) {
	names := settingNames()
	name, err := Choose("setting", name, names)
	if err != nil {
		return Setting{}, err
	}
	return Settings[slices.Index(names, name)], nil
}

// Settings lists every setting. The last axis varies fastest.
var Settings = []Setting{
	text("name", "a label for the trials", func(c *Case) *string { return &c.name }).whole(),
	{Name: "lock", Help: "the lock, with any options after it, or exec:COMMAND (default lua)", separate: splitLocks, set: setLock},
	{Name: "topology", Help: "single, cluster, independent, independent:N or sentinel (default: single, or independent for redlock)",
		Choices: []string{"single", "cluster", "independent", "sentinel"}, set: setTopology},
	count("replicas", "replicas of each master, on cluster and sentinel (default 1)", func(c *Case) *int { return &c.Servers.Replicas }, containers.MaxReplicas),
	choice("transport", "pipelined (default) or pool", func(c *Case) *lockimpl.Transport { return &c.builtin.Transport }, lockimpl.Pipelined, lockimpl.Pool),
	toggle("renew", "extend the lease while it is held", func(c *Case) *bool { return &c.builtin.Renew }),
	toggle("fence", "issue a fencing token, which the stock checks", func(c *Case) *bool { return &c.builtin.Fence }),
	choice("ack", "what must confirm a grant: none (default), wait or waitaof", func(c *Case) *lockimpl.Ack { return &c.builtin.Ack },
		lockimpl.AckNone, lockimpl.AckWait, lockimpl.AckWaitAOF),
	choice("waiting", "poll, backoff (default) or queue", func(c *Case) *workloads.Waiting { return &c.Load.Waiting },
		workloads.Poll, workloads.Backoff, workloads.Queue),
	parsed("retry-delay", "poll's period, and the start of backoff (default 1ms)", func(c *Case) *time.Duration { return &c.Load.RetryDelay }, parsePositive),
	parsed("ttl", "the lease (default 10s)", func(c *Case) *time.Duration { return &c.Load.TTL }, parseTTL),
	parsed("node-timeout", "how long one node may take over one command (default 50ms for redlock, else no limit)",
		func(c *Case) *time.Duration { return &c.builtin.NodeTimeout }, parsePositive),
	parsed("timeout", "how long a request waits for its lock (default 5s)", func(c *Case) *time.Duration { return &c.Load.Timeout }, parsePositive),

	count("clients", "workers (default 64)", func(c *Case) *int { return &c.Load.Clients }, workloads.MaxClients),
	count("instances", "lock clients, each with its own connections, that the workers are spread over (default 1)",
		func(c *Case) *int { return &c.Load.Instances }, workloads.MaxInstances),
	{Name: "keys", Help: "how many keys, or own for one a client (default 1000)", set: setKeys},
	parsed("skew", "Zipf exponent of the keys' popularity (default 0, uniform)", func(c *Case) *float64 { return &c.Load.Keys.Skew },
		func(text string) (float64, error) { return parseFloat(text, 0, workloads.MaxSkew) }),
	parsed("hold", `0 (default), a duration, or a distribution such as "p50=2ms p99=40ms"`,
		func(c *Case) *workloads.Hold { return &c.Load.Hold }, workloads.ParseHold).splitBy(splitHolds),
	{Name: "rate", Help: "arrivals a second, or max to find the highest that meets slo (default: a closed loop)", set: setRate},
	choice("arrivals", "constant (default) or poisson", func(c *Case) *workloads.Arrivals { return &c.Load.Arrivals }, workloads.Constant, workloads.Poisson),

	choice("fsync", "off (no AOF), no, everysec (default) or always", func(c *Case) *containers.Fsync { return &c.Servers.Fsync },
		containers.FsyncOff, containers.FsyncNo, containers.FsyncEverySec, containers.FsyncAlways),
	{Name: "fault", Help: `such as "power-loss at=2s node=1 for=1s"; repeat it for more in the same trial`, list: true, separate: splitAt(";"), set: addFault},
	choice("probe", "in place of a load, strike one holder at the worst moment: kill, power-loss, failover or clock-jump",
		func(c *Case) *containers.FaultKind { return &c.probe }, scenario.ProbeFaults...),

	choice("expect", "held (default), violated or any", func(c *Case) *result.Verdict { return &c.expect }, result.Held, result.Violated, result.Any),
	{Name: "require", Help: `a threshold that each trial must meet, such as "p99<5ms" or "oversold=0"`, list: true, set: addThreshold(func(c *Case) *[]Threshold { return &c.require })},
	{Name: "slo", Help: "the objective for rate max, such as p99=5ms", list: true, set: addThreshold(func(c *Case) *[]Threshold { return &c.SLO })},

	parsed("duration", "the measured window (default 2s)", func(c *Case) *time.Duration { return &c.Load.Duration }, parsePositive).circumstance(),
	parsed("warmup", "load before the window (default 300ms)", func(c *Case) *time.Duration { return &c.Load.Warmup }, workloads.ParseDuration).circumstance(),
	count("repeat", "repetitions, interleaved across the matrix (default 1)", func(c *Case) *int { return &c.Repeat }, maxRepeat).circumstance(),
	parsed("seed", "seeds keys, hold times, arrivals and random faults (default 1)", func(c *Case) *int64 { return &c.Load.Seed }, parseSeed).circumstance(),
	parsed("rtt", "added to each round trip", func(c *Case) *time.Duration { return &c.Servers.RTT }, workloads.ParseDuration).circumstance(),
	parsed("disk-latency", "added to each fsync", func(c *Case) *time.Duration { return &c.Servers.DiskLatency }, workloads.ParseDuration).circumstance(),
	choice("runtime", "auto (default), docker or process", func(c *Case) *string { return &c.Host.Runtime }, Auto, Docker, Process).circumstance(),
	text("image", "the Docker image, or host to build one from the local server", func(c *Case) *string { return &c.Host.Image }).circumstance(),
	text("server", "the local server's binary (default redis-server)", func(c *Case) *string { return &c.Host.Server }).circumstance(),

	{Name: "redis", Help: "URL of an existing deployment, in place of topology; several for independent nodes", list: true, separate: splitURLs,
		set: func(c *Case, url string) error { c.Existing.URLs = append(c.Existing.URLs, url); return nil }},
	text("tls-ca", "file with the CA for rediss://", func(c *Case) *string { return &c.Existing.CAFile }).whole(),
	text("tls-cert", "file with the client certificate for rediss://", func(c *Case) *string { return &c.Existing.CertFile }).whole(),
	text("tls-key", "file with that certificate's key", func(c *Case) *string { return &c.Existing.KeyFile }).whole(),

	{Name: "shard", Help: "this generator's share of the load on redis, such as 2/3; merge joins the results", list: true, set: setShard},
	{Name: "start", Help: "when every shard begins: a time with its zone (RFC 3339), or Unix seconds", list: true, set: setStart},

	text("out", "the folder for results.json and report.html (default: a new one under results/)", func(*Case) *string { return new(string) }).whole().circumstance(),
}

func parsed[T any](name, help string, field func(*Case) *T, parse func(string) (T, error)) Setting {
	return Setting{Name: name, Help: help, set: func(c *Case, text string) (err error) {
		*field(c), err = parse(text)
		return err
	}}
}

func text(name, help string, field func(*Case) *string) Setting {
	return parsed(name, help, field, func(text string) (string, error) { return text, nil })
}

func count(name, help string, field func(*Case) *int, most int) Setting {
	return parsed(name, help, field, func(text string) (int, error) { return parseInt(text, 1, most) })
}

func toggle(name, help string, field func(*Case) *bool) Setting {
	s := parsed(name, help, field, parseSwitch)
	s.Switch = true
	return s
}

func choice[T ~string](name, help string, field func(*Case) *T, choices ...T) Setting {
	s := parsed(name, help, field, func(text string) (T, error) { return Choose("value", text, choices) })
	for _, choice := range choices {
		s.Choices = append(s.Choices, string(choice))
	}
	return s
}

func (s Setting) circumstance() Setting {
	s.Circumstance = true
	return s
}

func (s Setting) splitBy(separate func(string) []string) Setting {
	s.separate = separate
	return s
}

func (s Setting) whole() Setting {
	return s.splitBy(func(text string) []string { return []string{text} })
}

func splitAt(separator string) func(string) []string {
	return func(text string) []string { return strings.Split(text, separator) }
}

// splitHolds leaves a distribution whole, since people put commas in those.
func splitHolds(text string) []string {
	if strings.Contains(text, "=") {
		return []string{strings.ReplaceAll(text, ",p", " p")}
	}
	return strings.Split(text, ",")
}

var nextURL = regexp.MustCompile(`(?i)[,\s]+(rediss?://)`)

// splitURLs leaves the commas in a password alone.
func splitURLs(text string) []string {
	return strings.Split(nextURL.ReplaceAllString(text, "\n$1"), "\n")
}

func parseTTL(text string) (time.Duration, error) {
	ttl, err := parsePositive(text)
	if err == nil && ttl%time.Millisecond != 0 {
		err = fmt.Errorf("%q is not whole milliseconds, which is how Redis takes it", text)
	}
	return ttl, err
}

func parseSeed(text string) (int64, error) {
	seed, err := parseInt(text, 0, math.MaxInt32)
	return int64(seed), err
}

func setTopology(c *Case, text string) (err error) {
	name, nodes, sized := strings.Cut(text, ":")
	c.Servers.Topology, err = Choose("topology", name, []lockimpl.Topology{lockimpl.Single, lockimpl.Cluster, lockimpl.Independent, lockimpl.Sentinel})
	switch {
	case err != nil || !sized:
		return err
	case c.Servers.Topology != lockimpl.Independent:
		return errors.New("only independent takes a number of nodes")
	}
	c.Servers.Nodes, err = parseInt(strings.TrimSpace(nodes), 1, 32)
	return err
}

func setKeys(c *Case, text string) (err error) {
	if c.Load.Keys.Own = strings.EqualFold(text, "own"); !c.Load.Keys.Own {
		if c.Load.Keys.Count, err = parseInt(text, 1, workloads.MaxKeys); err != nil {
			return fmt.Errorf("%w, nor own", err)
		}
	}
	return nil
}

func setRate(c *Case, text string) (err error) {
	if c.SeekCapacity = strings.EqualFold(text, "max"); !c.SeekCapacity {
		c.Load.Rate, err = parseFloat(strings.TrimSuffix(text, "/s"), 0.001, workloads.MaxRate)
	}
	return err
}
