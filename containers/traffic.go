package containers

import "time"

// RTT is what the proxy adds to each round trip of a client.
func (d *Deployment) RTT() time.Duration { return d.config.RTT }

// Trace tells whether clients go through the proxy, which rtt and the network
// faults need. Until stop is called it looks for text in their commands. bypassed
// reports whether the proxy has carried none with it to a replica set, counted from 1.
// It is always false in a deployment without a proxy.
func (d *Deployment) Trace(text string) (bypassed func(replicaSet int) bool, stop func()) {
	if d.network == nil {
		return func(int) bool { return false }, func() {}
	}
	sent, stop := d.network.Trace(text)
	return func(replicaSet int) bool {
		for _, n := range d.replicaSets[replicaSet-1].nodes {
			if sent(n.number) {
				return false
			}
		}
		return true
	}, stop
}
