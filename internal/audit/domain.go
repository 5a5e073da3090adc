package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

type domain struct{ key, value string }

func (d domain) String() string { return strings.TrimSuffix(d.key+"="+d.value, "=") }

func domainOf(n *event.Node, key string) domain {
	value, _ := n.Labels.Lookup(key)
	return domain{key, value}
}

// leftDomainUnfinished returns a problem if this start begins a new domain while another one is unfinished. Only
// the first topology key with oneAtATime is checked, because later keys only order the nodes within its domains.
func (s start) leftDomainUnfinished() string {
	r, progress := s.rollout, s.rollout.progress[s.node.Name]
	at := slices.IndexFunc(r.Spec.Topology, func(t event.Topology) bool { return t.OneAtATime })
	if at < 0 || s.repair || s.slotless || r.goesFirst(s.node) || progress != nil && progress.onTarget {
		return ""
	}
	own := domainOf(s.node.Node, r.Spec.Topology[at].Key)
	r.started[s.node.Name] = true
	// The rest visits every node, so it runs only when the domain changes.
	if own == r.domain {
		return ""
	}
	r.domain = own
	begun, waiting, passed := map[domain]bool{}, map[domain]bool{}, r.status.Waves.Passed
	for name, other := range r.progress {
		if n := s.nodes[name]; n != nil && n.Node != nil && n != s.node {
			d := domainOf(n.Node, own.key)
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
