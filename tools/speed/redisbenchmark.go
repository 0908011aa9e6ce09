package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net"
	"os/exec"
	"strconv"

	"github.com/lockbench/lockbench/lockimpl"
)

// token is as long as the built-in locks'.
const token = "0123456789012345678901"

// scriptedServer returns a node that has the release script, and the script's name.
func (s *suite) scriptedServer() (target lockimpl.Target, sha string, err error) {
	servers, err := s.deploy(site{})
	if err != nil {
		return target, "", err
	}
	sha, err = servers.Node(1).ScriptLoad(s.ctx, releaseScript).Result()
	if err != nil {
		return target, "", err
	}
	target, err = servers.Target(1)
	return target, sha, err
}

// redisBenchmarks spreads the commands in flight over different numbers of
// connections.
func (s *suite) redisBenchmarks(inFlight int) (sides []side) {
	for _, connections := range []int{1, 2, 4, 8} {
		sides = append(sides, side{fmt.Sprintf("redis-benchmark, %d×%d", connections, inFlight/connections), func() (float64, error) {
			return s.redisBenchmark(connections, inFlight)
		}})
	}
	return sides
}

// redisBenchmark times SET and EVALSHA one after the other, since the tool sends
// one command a run. It does not look at replies, and so is flattered: nearly
// every SET finds its key taken, and nearly every script has nothing to delete.
func (s *suite) redisBenchmark(connections, inFlight int) (float64, error) {
	target, sha, err := s.scriptedServer()
	if err != nil {
		return 0, err
	}
	host, port, _ := net.SplitHostPort(target.Addrs[0])
	const key = "lb:__rand_int__:k1"
	seconds := 0.0
	for _, command := range [][]string{{"set", key, token, "px", "10000", "nx"}, {"evalsha", sha, "1", key, token}} {
		// The password is a throwaway server's, and the tool takes it no other way.
		out, err := exec.CommandContext(s.ctx, "redis-benchmark", append([]string{
			"-h", host, "-p", port, "-a", target.Password, "--csv", "-n", "300000", "-r", strconv.Itoa(inFlight),
			"-c", strconv.Itoa(connections), "-P", strconv.Itoa(inFlight / connections),
		}, command...)...).Output()
		if err != nil {
			return 0, fmt.Errorf("redis-benchmark: %w", err)
		}
		rows, err := csv.NewReader(bytes.NewReader(out)).ReadAll()
		if err != nil || len(rows) != 2 {
			return 0, fmt.Errorf("redis-benchmark printed %q", out)
		}
		rate, err := strconv.ParseFloat(rows[1][1], 64)
		if err != nil {
			return 0, err
		}
		seconds += 1 / rate
	}
	return 1 / seconds, nil
}
