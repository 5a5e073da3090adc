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

// leavesDomain says which begun domain was left unfinished for a new one. Only
// the first key with oneAtATime is judged, since each later one chooses within it.
func (s start) leavesDomain() string {
	r, row := s.rollout, s.rollout.rows[s.node.Name]
	at := slices.IndexFunc(r.Spec.Topology, func(t event.Topology) bool { return t.OneAtATime })
	if at < 0 || s.repair || s.slotless || r.goesFirst(s.node) || row != nil && row.onTarget {
		return ""
	}
	own := domainOf(s.node.Node, r.Spec.Topology[at].Key)
	r.started[s.node.Name] = true
	// This is a pass over the fleet, so it is made only when the domain changes.
	if own == r.domain {
		return ""
	}
	r.domain = own
	begun, waiting, passed := map[domain]bool{}, map[domain]bool{}, r.standing.Waves.Passed
	for name, other := range r.rows {
		if n := s.nodes[name]; n != nil && n.Node != nil && n != s.node {
			d := domainOf(n.Node, own.key)
			// The rows are those at the batch's end, by when a node that needs no slot may have begun another domain.
			later := d != own && row != nil && r.moved(row) && other.turned > row.turned
			begun[d] = begun[d] || r.moved(other) && !later || r.started[name] && other.Phase == event.Current
			waiting[d] = waiting[d] || r.awaitsTurn(n, other) && (passed >= len(r.Spec.Waves) || r.Spec.Waves[passed].Nodes.Matches(n.Labels))
		}
	}
	fault := ""
	for d := range begun {
		if begun[d] && waiting[d] && !begun[own] {
			fault = max(fault, fmt.Sprintf("the node was started in %s before %s was finished, in spite of oneAtATime", own, d))
		}
	}
	return fault
}
