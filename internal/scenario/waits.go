package scenario

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
)

// A lock that waits for a replica or for the disk rightly refuses to grant
// while that lags. Any lock also fails now and then on a busy machine.
// The steps in this file tell the two apart by the commands that the lock sends.

// waits says what a lock has been seen to wait for before it grants.
type waits struct{ forReplica, forDisk bool }

// waitCalls counts the WAIT and WAITAOF commands that the servers have run.
type waitCalls struct{ wait, waitAOF int }

func (c waitCalls) since(before waitCalls) waits {
	forDisk := c.waitAOF > before.waitAOF // WAITAOF can wait for replicas too
	return waits{forReplica: forDisk || c.wait > before.wait, forDisk: forDisk}
}

func (d *director) countWaits() (calls waitCalls, err error) {
	for _, node := range d.masters() {
		stats, err := d.Servers.Node(node).Info(d.ctx, "commandstats").Result()
		if err != nil {
			return calls, err
		}
		calls.wait += callsOf(stats, "wait")
		calls.waitAOF += callsOf(stats, "waitaof")
	}
	return calls, nil
}

// callsOf reads one command's count from INFO commandstats.
func callsOf(stats, command string) (calls int) {
	_, rest, _ := strings.Cut(stats, "cmdstat_"+command+":calls=")
	_, _ = fmt.Sscanf(rest, "%d", &calls) // a command that has not run has no line
	return calls
}

// holdDespite is holdOn while a replica or the disk lags. If the lock waits for
// that, and refuses, catchUp ends the lag: what the lock does grant, once it
// can, must then survive the fault.
func (d *director) holdDespite(voters []int, waitsForIt bool, catchUp func() error) error {
	if waitsForIt && d.holderIsRefused() {
		if err := catchUp(); err != nil {
			return err
		}
	}
	return d.holdOn(voters)
}

func (d *director) holderIsRefused() bool {
	ctx, cancel := context.WithTimeout(d.ctx, d.Load.Timeout) // each refusal can take seconds
	defer cancel()
	for range refusals {
		if d.holder.Try(ctx) == nil {
			return false
		}
	}
	return true
}

// holdAheadOfReplicas cuts the first voter off from its replicas, and gives the
// holder the lock.
func (d *director) holdAheadOfReplicas(voters []int) (cut *bench.Strike, err error) {
	cut, err = d.Strike(containers.Fault{Kind: containers.Partition, Cut: containers.CutReplica, Node: voters[0]})
	if err != nil {
		return nil, err
	}
	return cut, d.holdDespite(voters, d.waits.forReplica, cut.Heal)
}
