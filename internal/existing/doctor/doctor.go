// Package doctor finds what endangers locks on an existing deployment. It only
// reads.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/existing"
)

// patience bounds an examination, after the servers have been greeted.
const patience = time.Minute

// Status is the outcome of a check.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Note is worth knowing, and harmless as things stand.
	Note Status = "note"
	// Unknown means that the servers would not tell.
	Unknown Status = "unknown"
	// Danger is a way for two clients to hold one lock.
	Danger Status = "danger"
)

// Finding is what one check saw.
type Finding struct {
	Check  string
	Status Status
	// Observed and Fix are sentences. Every Danger and Unknown has a Fix.
	Observed, Fix string
	// Servers are the addresses that it holds for. Empty means all.
	Servers []string
}

// Examine returns an error only if it cannot connect, or ctx ends.
func Examine(ctx context.Context, servers existing.Config) ([]Finding, error) {
	survey, err := servers.Survey(ctx)
	if err != nil {
		return nil, err
	}
	defer survey.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the servers did not answer within %v", patience))
	defer cancel()
	findings := slices.Concat(
		deployment(survey, len(servers.URLs)),
		onEach(ctx, "eviction", survey.Servers, eviction),
		onEach(ctx, "persistence", survey.Servers, persistence),
		named("replicas", replicas(survey)),
		named("clocks", clocks(ctx, survey.Servers)...),
		named("independence", independence(survey)...),
		onEach(ctx, "WAITAOF", survey.Servers, waitAOF),
	)
	return findings, context.Cause(ctx)
}

func named(check string, findings ...Finding) []Finding {
	for i := range findings {
		findings[i].Check = check
	}
	return findings
}

// onEach checks every server, and joins the findings that read the same.
func onEach(ctx context.Context, name string, servers []*existing.Server, check func(context.Context, *existing.Server) Finding) []Finding {
	var findings []Finding
	for _, server := range servers {
		found := check(ctx, server)
		i := slices.IndexFunc(findings, func(f Finding) bool { return f.Observed == found.Observed })
		if i < 0 {
			i, findings = len(findings), append(findings, found)
		}
		findings[i].Servers = append(findings[i].Servers, server.Addr)
	}
	if len(findings) == 1 {
		findings[0].Servers = nil
	}
	return named(name, findings...)
}

func deployment(survey *existing.Survey, urls int) []Finding {
	var versions []string
	for _, server := range survey.Servers {
		versions = append(versions, server.Version)
	}
	slices.Sort(versions)
	masters := len(survey.Masters())
	findings := []Finding{{Status: Note, Observed: fmt.Sprintf("Topology %s, on %s. Examined %s and %s.",
		survey.Topology, strings.Join(slices.Compact(versions), " and "),
		count(masters, "master"), count(len(survey.Servers)-masters, "replica"))}}
	findings = append(findings, seeds(survey, urls)...)
	for _, warning := range survey.Warnings {
		findings = append(findings, troubled(Unknown, warning))
	}
	return named("deployment", findings...)
}

func troubled(status Status, trouble existing.Trouble) Finding {
	sentence := func(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
	return Finding{Status: status, Observed: trouble.Problem + ".", Fix: sentence(trouble.Fix)}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
