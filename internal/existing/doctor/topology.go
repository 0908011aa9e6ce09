package doctor

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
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
		each := fewestReplicas(survey)
		// A replica that is cut off confirms no grant, but can be back for an election.
		candidates := max(each, surveyedReplicas(survey))
		return Finding{
			Status: Danger, Observed: "Replication is asynchronous: " + ackwait.Gap + ", and so a held lock.",
			Fix: fmt.Sprintf("Use RedLock on nodes without replicas, or %s. %s. %s. lockbench advise measures both ways.",
				ackwait.Cure, wording.Capitalize(ackwait.Needs(survey.Topology, candidates)), wording.Capitalize(ackwait.Limit(each))),
		}
	case slices.ContainsFunc(masters, func(s *existing.Server) bool { return s.Info["connected_slaves"] == "" }):
		return Finding{Status: Unknown, Observed: "The number of replicas cannot be read.", Fix: "Allow +info, or ask your provider whether it fails over."}
	}
	return Finding{Status: OK, Observed: "No replica is connected."}
}

// surveyedReplicas shares out the replicas that the survey found evenly among the masters.
func surveyedReplicas(survey *existing.Survey) int {
	masters := len(survey.Masters())
	if masters == 0 {
		return 0
	}
	return (len(survey.Servers) - masters) / masters
}

// fewestReplicas counts those connected to the master that has the fewest. Where INFO is
// forbidden, it goes by the survey.
func fewestReplicas(survey *existing.Survey) int {
	masters := survey.Masters()
	if len(masters) == 0 {
		return 0
	}
	return slices.Min(lists.Map(masters, func(s *existing.Server) int {
		if connected, err := strconv.Atoi(s.Info["connected_slaves"]); err == nil {
			return connected
		}
		return surveyedReplicas(survey)
	}))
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
