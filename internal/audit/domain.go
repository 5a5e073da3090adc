package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

type domain struct{ key, value string }

func (d domain) String() string { return strings.TrimSuffix(d.key+"="+d.value, "=") }

func domainOf(n *event.Node, key string) domain { return domain{key, n.Domain(key)} }

// turnDomains returns the domains whose turn the node takes for oneAtATime, indexed as the spec's topology is. They are
// its own, unless it has started with a gang in the turn of another node.
func (r *rollout) turnDomains(n *event.Node) []domain {
	var borrowed []string
	if progress := r.progress[n.Name]; progress != nil {
		borrowed = progress.Turn.Domains.Split()
	}
	domains := make([]domain, len(r.Spec.Topology))
	for i, t := range r.Spec.Topology {
		if domains[i] = domainOf(n, t.Key); len(borrowed) == len(domains) {
			domains[i].value = borrowed[i]
		}
	}
	return domains
}

// slotDomains returns the domains in which the node counts as in progress. A repair starts without its gang, so it counts in the node's own domains.
func (r *rollout) slotDomains(n *event.Node) []domain {
	domains := r.turnDomains(n)
	if progress := r.progress[n.Name]; progress != nil && progress.Failed {
		for i := range domains {
			domains[i] = domainOf(n, domains[i].key)
		}
	}
	return domains
}

// borrowedDomain returns a problem if the node takes the turn of a domain that no node of its set is in.
func (s start) borrowedDomain() string {
	for _, d := range s.rollout.turnDomains(s.node.Node) {
		if !s.repair && !slices.ContainsFunc(s.set, func(n *node) bool { return domainOf(n.Node, d.key) == d }) {
			return fmt.Sprintf("the node was started in the turn of %s, with no gang that ties it to that domain", d)
		}
	}
	return ""
}

// leftDomainUnfinished returns a problem if this start begins a new domain while another one is unfinished. Only
// the first topology key with oneAtATime is checked, because later keys only order the nodes within its domains.
func (s start) leftDomainUnfinished() string {
	r, progress := s.rollout, s.rollout.progress[s.node.Name]
	at := slices.IndexFunc(r.Spec.Topology, func(t event.Topology) bool { return t.OneAtATime })
	if at < 0 || s.repair || s.slotless || slices.ContainsFunc(s.set, r.needsNoTurn) {
		return ""
	}
	own := r.turnDomains(s.node.Node)[at]
	r.started[s.node.Name] = true
	// The rest visits every node, so it runs only when the domain changes.
	if own == r.domain {
		return ""
	}
	r.domain = own
	begun, waiting, passed := map[domain]bool{}, map[domain]bool{}, r.status.Waves.Passed
	for name, other := range r.progress {
		if n := s.nodes[name]; n != nil && n.Node != nil && n != s.node {
			d := r.turnDomains(n.Node)[at]
			// r.progress already reflects the whole batch. Ignore a node in another domain that was
			// admitted after this one, as can happen if it needs no slot.
			later := d != own && progress != nil && r.hadTurn(progress) && other.turnSequence > progress.turnSequence
			begun[d] = begun[d] || r.hadTurn(other) && !later || r.started[name] && other.Phase == event.Current
			waiting[d] = waiting[d] || r.awaitsTurn(n, other) && (passed >= len(r.Spec.Waves) || r.Spec.Waves[passed].Nodes.Matches(n.Labels))
		}
	}
	problem := ""
	for d := range begun {
		if begun[d] && waiting[d] && !begun[own] {
			problem = max(problem, fmt.Sprintf("the node was started in %s before %s was finished, in spite of oneAtATime", own, d))
		}
	}
	return problem
}
