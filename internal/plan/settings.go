package plan

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/holdfile"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// maxRepeat bounds the repeat setting.
const maxRepeat = 1000

// Settings lists every setting. The last axis varies fastest.
var Settings = []Setting{
	text("name", "a label for the trials", func(c *Combination) *string { return &c.name }).whole().
		stored(func(c *Combination, p *result.Params) { p.Name = c.name }),
	custom("lock", "the lock, with any options after it, or exec:COMMAND (default lua)",
		setLock).splitBy(splitLocks).asVerbatim().
		stored(func(c *Combination, p *result.Params) { p.Lock, p.Options = c.lock.Name, c.options }),
	custom("topology", lockimpl.TopologiesThat(lockimpl.Topology.Known)+"; independent:N has N nodes (default: single, or independent for redlock)",
		setTopology, topologyNames()...).forOwnServers().stored(storeTopology),
	count("replicas", "replicas of each master, on cluster and sentinel (default 1)", func(c *Combination) *int { return &c.Servers.Replicas }, containers.MaxReplicas).forOwnServers().stored(storeReplicas),
	choice("transport", "pipelined (default) or pool", func(c *Combination) *lockimpl.Transport { return &c.builtin.Transport }, lockimpl.Pipelined, lockimpl.Pool).forBuiltin(),
	toggle("renew", "extend the lease while it is held", func(c *Combination) *bool { return &c.builtin.Renew }),
	toggle("fence", "issue a fencing token, which the store checks", func(c *Combination) *bool { return &c.builtin.Fence }),
	choice("ack", "what must confirm a grant: none (default), wait or waitaof", func(c *Combination) *lockimpl.Ack { return &c.builtin.Ack },
		lockimpl.AckNone, lockimpl.AckWait, lockimpl.AckWaitAOF),
	choice("waiting", "poll, backoff (default) or queue", func(c *Combination) *workloads.Waiting { return &c.Load.Waiting },
		workloads.AllWaiting...).stored(storeQueue),
	parsed("retry-delay", "poll's period, and the start of backoff (default 1ms)", func(c *Combination) *time.Duration { return &c.Load.RetryDelay }, parsePositive),
	parsed("ttl", "the lease (default 10s)", func(c *Combination) *time.Duration { return &c.Load.TTL }, parseTTL).forLoad(),
	parsed("node-timeout", "how long one node may take over one command (default 50ms for redlock, else no limit)",
		func(c *Combination) *time.Duration { return &c.builtin.NodeTimeout }, parsePositive).forBuiltin(),
	parsed("timeout", "how long a request waits for its lock (default 5s)", func(c *Combination) *time.Duration { return &c.Load.Timeout }, parsePositive),

	count("clients", "workers (default 64)", func(c *Combination) *int { return &c.Load.Clients }, workloads.MaxClients).forLoad(),
	count("instances", "lock clients, each with its own connections, that the workers are spread over (default 1)",
		func(c *Combination) *int { return &c.Load.Instances }, workloads.MaxInstances).forLoad(),
	custom("keys", "how many keys, or own for one a client (default 1000)",
		setKeys).forLoad(),
	parsed("skew", "Zipf exponent of the keys' popularity (default 0, uniform)", func(c *Combination) *float64 { return &c.Load.Keys.Skew },
		func(text string) (float64, error) { return parseFloat(text, 0, workloads.MaxSkew) }).asFractional().forLoad(),
	parsed("hold", `0 (default), a duration, or a distribution such as "p50=2ms p99=40ms"`,
		func(c *Combination) *workloads.HoldTime { return &c.Load.Hold }, workloads.ParseHold).splitBy(splitHolds).forLoad(),
	path("hold-file", fmt.Sprintf("samples of the work's time, as a list, CSV, JSON lines or a Prometheus histogram, in place of hold (at most %d MB)", holdfile.MaxSize>>20),
		func(c *Combination) *string { return &c.holdFile.path }).whole().forLoad(),
	text("hold-column", "that file's column, by name or by number from 1; or its JSON field, or histogram", func(c *Combination) *string { return &c.holdFile.Column }).whole(),
	custom("hold-where", "its rows or series to read, as in metric=hold,status!=500,pod=*", addHoldCondition).asList().asVerbatim(),
	text("hold-count", "its column that says how many holds each row stands for, or none", func(c *Combination) *string { return &c.holdFile.Count }).whole(),
	text("hold-unit", "the unit of its bare numbers: ns, us, ms, s or min", func(c *Combination) *string { return &c.holdFile.Unit }).whole(),
	text("hold-decimal", "its decimal mark: point or comma", func(c *Combination) *string { return &c.holdFile.Decimal }).whole(),
	custom("rate", `arrivals a second, stages such as "100 for 2s then 100 to 3000 for 1s", or max to find the highest that meets slo (default: a closed loop)`,
		setRate).splitBy(splitRates).forLoad(),
	choice("arrivals", "constant (default) or poisson", func(c *Combination) *workloads.Arrivals { return &c.Load.Arrivals }, workloads.AllArrivals...),

	custom("store", "what the holders sell from: memory (default), redis (a node of its own) or a postgres:// URL",
		setStore, memoryStore, redisStore).splitBy(splitStores).asVerbatim().forLoad(),
	custom("stock", "units of each key (default unlimited)", setStock).forLoad(),
	choice("commit", "when a holder commits its sale: before-release (default) or after-release",
		func(c *Combination) *workloads.Commit { return &c.Load.Commit }, workloads.AllCommits...).forLoad(),
	count("keys-per-request", "keys that a request locks and buys together (default 1)",
		func(c *Combination) *int { return &c.Load.KeysPerRequest }, workloads.MaxKeysPerRequest).forLoad(),
	choice("key-order", "the order in which it locks them: sorted (default) or random",
		func(c *Combination) *workloads.KeyOrder { return &c.Load.KeyOrder }, workloads.AllKeyOrders...).forLoad(),

	choice("fsync", "off (no AOF), no, everysec (default) or always", func(c *Combination) *containers.Fsync { return &c.Servers.Fsync },
		containers.FsyncOff, containers.FsyncNo, containers.FsyncEverySec, containers.FsyncAlways).forOwnServers().
		stored(func(c *Combination, p *result.Params) { p.Fsync = c.ifOwnServers(string(c.Servers.Fsync)) }),
	custom("fault", strings.Join(faultNames(), ", ")+`, with any parameters, as in "power-loss at=2s node=1 for=1s"; repeat it for more in the same trial`,
		addFault, faultNames()...).asList().splitBy(splitAt(";")).
		stored(func(c *Combination, p *result.Params) { p.Fault = strings.Join(c.faultLabels, "; ") }),
	choice("probe", "in place of a load, strike one holder at the worst moment: kill, power-loss, failover, clock-jump or node-down",
		func(c *Combination) *string { return &c.probe }, cardrow.Probes...).forOwnServers(),
	toggle("restart-delay", "in a probe, keep a node that died down for one TTL, or until a replica has replaced it",
		func(c *Combination) *bool { return &c.restartDelay }).forOwnServers().
		stored(func(c *Combination, p *result.Params) { p.RestartDelay = c.restartDelay && c.probe != "" }),

	choice("expect", "held (default), violated or any", func(c *Combination) *result.Verdict { return &c.expect }, result.Held, result.Violated, result.Any),
	custom("require", `a threshold that each trial must meet, such as "p99<5ms" or "oversold=0"`,
		addThreshold(func(c *Combination) *[]Threshold { return &c.require })).asList(),
	custom("slo", "the objective for rate max, such as p99=5ms",
		addThreshold(func(c *Combination) *[]Threshold { return &c.SLO })).asList().stored(storeSLO),

	parsed("duration", "the measured window (default 2s)", func(c *Combination) *time.Duration { return &c.Load.Duration }, parsePositive).keepsDefaultPlan(),
	parsed("warmup", "load before the window (default 300ms)", func(c *Combination) *time.Duration { return &c.Load.Warmup }, workloads.ParseDuration).keepsDefaultPlan(),
	count("repeat", "repetitions, interleaved across the matrix (default 1)", func(c *Combination) *int { return &c.Repeat }, maxRepeat).keepsDefaultPlan(),
	toggle("reuse", "let trials share servers, emptied in between, rather than each start its own", func(c *Combination) *bool { return &c.reuse }).keepsDefaultPlan().forOwnServers(),
	parsed("seed", "seeds keys, hold times, arrivals and random faults (default 1)", func(c *Combination) *int64 { return &c.Load.Seed }, parseSeed).keepsDefaultPlan(),
	parsed("rtt", "added to each round trip", func(c *Combination) *time.Duration { return &c.Servers.RTT }, workloads.ParseDuration).keepsDefaultPlan().forOwnServers().
		stored(func(c *Combination, p *result.Params) { p.RTT = unlessZero(c.Servers.RTT) }),
	parsed("disk-latency", "added to each fsync", func(c *Combination) *time.Duration { return &c.Servers.DiskLatency }, workloads.ParseDuration).keepsDefaultPlan().forOwnServers().
		stored(func(c *Combination, p *result.Params) { p.DiskLatency = unlessZero(c.Servers.DiskLatency) }),
	choice("runtime", "auto (default), docker or process", func(c *Combination) *string { return &c.Host.Runtime }, Auto, Docker, Process).keepsDefaultPlan().
		stored(func(c *Combination, p *result.Params) { p.Runtime = c.ifOwnServers(c.Host.Runtime) }),
	text("image", "the Docker image, or host to build one from the local server", func(c *Combination) *string { return &c.Host.Image }).keepsDefaultPlan().
		stored(func(c *Combination, p *result.Params) { p.Image = c.ifOwnServers(c.Host.Image) }),
	path("server", "the local server's binary (default redis-server)", func(c *Combination) *string { return &c.Host.Server }).keepsDefaultPlan().
		stored(func(c *Combination, p *result.Params) { p.Server = c.ifOwnServers(c.Host.Server) }),

	custom("redis", "URL of an existing deployment, in place of topology; several for independent nodes",
		addURL).asList().splitBy(splitURLs).asVerbatim().stored(storeURLs),
	path("tls-ca", "file with the CA for rediss://", func(c *Combination) *string { return &c.Existing.CAFile }).whole(),
	path("tls-cert", "file with the client certificate for rediss://", func(c *Combination) *string { return &c.Existing.CertFile }).whole(),
	path("tls-key", "file with that certificate's key", func(c *Combination) *string { return &c.Existing.KeyFile }).whole(),

	custom("shard", "this generator's share of the load on redis, such as 2/3; merge joins the results",
		setShard).asList(),
	custom("start", "when every shard begins: a time with its zone (RFC 3339), or Unix seconds",
		setStart).asList(),

	path("out", "the folder for results.json and report.html (default: a new one under results/)", func(*Combination) *string { return new(string) }).whole().keepsDefaultPlan(),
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

var stageWord = regexp.MustCompile(`(?i)\b(for|to|then)\b`)

// splitRates leaves stages whole. A comma in them may be meant for "then", or for
// thousands, so it must not make two trials of one spike.
func splitRates(text string) []string {
	if stageWord.MatchString(text) {
		return []string{text}
	}
	return strings.Split(text, ",")
}

var nextURL = regexp.MustCompile(`(?i)[,\s]+([a-z][a-z+-]*://)`)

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

func topologyNames() []string {
	var names []string
	for _, topology := range lockimpl.Topologies() {
		names = append(names, string(topology))
	}
	return names
}

func setTopology(c *Combination, text string) (err error) {
	name, nodes, sized := strings.Cut(text, ":")
	c.Servers.Topology, err = Choose("topology", name, lockimpl.Topologies())
	switch {
	case err != nil || !sized:
		return err
	case !c.Servers.Topology.Resizable():
		return fmt.Errorf("only %s takes a number of nodes", lockimpl.TopologiesThat(lockimpl.Topology.Resizable))
	}
	c.Servers.Nodes, err = parseInt(strings.TrimSpace(nodes), 1, c.Servers.Topology.MaxMasters())
	return err
}

func setKeys(c *Combination, text string) (err error) {
	c.Load.Keys.Own = strings.EqualFold(text, "own")
	if !c.Load.Keys.Own {
		if c.Load.Keys.Count, err = parseInt(text, 1, workloads.MaxKeys); err != nil {
			return fmt.Errorf("%w, nor own", err)
		}
	}
	return nil
}

func setRate(c *Combination, text string) (err error) {
	c.SeekCapacity = strings.EqualFold(text, "max")
	switch {
	case c.SeekCapacity:
	case stageWord.MatchString(text):
		c.Load.Stages, err = workloads.ParseStages(text)
	default:
		c.Load.Rate, err = parseFloat(strings.TrimSuffix(text, "/s"), 0.001, workloads.MaxRate)
	}
	return err
}

func addURL(c *Combination, url string) error {
	c.Existing.URLs = append(c.Existing.URLs, url)
	return nil
}
