package doctor

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/lockimpl"
)

func replicas(survey *existing.Survey) Finding {
	masters := survey.Masters()
	replicated := survey.Topology == lockimpl.Sentinel || len(masters) < len(survey.Servers) ||
		slices.ContainsFunc(masters, func(s *existing.Server) bool {
			return s.Info["connected_slaves"] != "" && s.Info["connected_slaves"] != "0"
		})
	switch {
	case replicated:
		return Finding{
			Status: Danger, Observed: "Replication is asynchronous: a promoted replica may lack a held lock.",
			Fix: "Have the resource check a fencing token, or use RedLock on nodes without replicas. WAIT only narrows the gap.",
		}
	case slices.ContainsFunc(masters, func(s *existing.Server) bool { return s.Info["connected_slaves"] == "" }):
		return Finding{Status: Unknown, Observed: "The number of replicas cannot be read.", Fix: "Allow +info, or ask your provider whether it fails over."}
	}
	return Finding{Status: OK, Observed: "No replica is connected."}
}

// seeds cannot be a Danger: nothing says that the URLs were meant as independent nodes.
func seeds(survey *existing.Survey, urls int) []Finding {
	if survey.Topology != lockimpl.Cluster || urls == 1 {
		return nil
	}
	return []Finding{{
		Status: Note, Observed: fmt.Sprintf("The %d URLs are nodes of one cluster, not independent nodes.", urls),
		Fix: "If RedLock takes them for independent, give it servers that are not in cluster mode.",
	}}
}

func independence(survey *existing.Survey) []Finding {
	var findings []Finding
	for _, conflict := range survey.Conflicts {
		findings = append(findings, troubled(Danger, conflict))
	}
	if survey.Topology.OneKeyspace() {
		return findings
	}
	findings = append(findings, sharedHosts(survey.Servers)...)
	switch {
	case len(findings) > 0:
		return findings
	case slices.ContainsFunc(survey.Servers, func(s *existing.Server) bool { return s.Info["run_id"] == "" }):
		return []Finding{{Status: Unknown, Observed: "The nodes are masters at different IP addresses, but their run_id cannot be read.", Fix: "Allow +info."}}
	}
	return []Finding{{Status: OK, Observed: "The nodes are different masters at different IP addresses. Shared hardware cannot be seen from here."}}
}

func sharedHosts(servers []*existing.Server) []Finding {
	var hosts []netip.Addr
	on := map[netip.Addr][]string{}
	for _, server := range servers {
		host := server.Peer.Addr().Unmap()
		if host.IsLoopback() {
			host = netip.IPv6Loopback() // All loopback addresses are one machine.
		}
		if on[host] == nil {
			hosts = append(hosts, host)
		}
		on[host] = append(on[host], server.Addr)
	}
	var findings []Finding
	for _, host := range hosts {
		if len(on[host]) > 1 {
			findings = append(findings, Finding{
				Status: Danger, Servers: on[host],
				Observed: "Nodes are on one host, or behind one proxy: one power loss or clock jump can take all their votes.",
				Fix:      "Give each node a machine of its own.",
			})
		}
	}
	return findings
}
