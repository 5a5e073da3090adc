package witness

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

type topology struct {
	Key            string              `json:"key"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	OneAtATime     bool                `json:"oneAtATime"`
}

// topologyProblem checks a start against each topology key. A node that has just been relabelled may count in either domain.
func (c *checker) topologyProblem(w write, r *Rollout, u usage) string {
	versions, _ := w.node.during(w.window)
	for _, t := range r.Spec.Topology {
		problem := func(n node) string { return c.domainProblem(w, r, u, t, n.Labels[t.Key]) }
		if len(versions) > 0 && every(versions, func(n node) bool { return problem(n) != "" }) {
			return problem(versions[0])
		}
	}
	return ""
}

// domainProblem checks a start against one domain's rules. The nodes that lack the key form the domain "".
func (c *checker) domainProblem(w write, r *Rollout, u usage, t topology, domain string) string {
	inside := func(n node) bool { return n.Labels[t.Key] == domain }
	// In a version upgrade the control plane goes first, wherever it is.
	goesFirst := func(n node) bool { return r.Spec.NodeVersion != nil && n.controlPlane() }

	if t.OneAtATime && !w.node.ever(w.window, goesFirst) {
		elsewhere := slices.DeleteFunc(slices.Clone(u.inProgress), func(name string) bool {
			return c.node[name].ever(w.window, inside) || c.node[name].ever(w.window, goesFirst)
		})
		if len(elsewhere) > 0 {
			return fmt.Sprintf("started in %s=%s while %v were in progress in another domain; oneAtATime is set", t.Key, domain, elsewhere)
		}
	}
	if t.MaxUnavailable == nil || c.maybeUnavailable(w, r) {
		return ""
	}
	selected := 0
	for _, n := range c.nodes {
		if c.maybeSelected(n, r, w.window) && n.ever(w.window, inside) {
			selected++
		}
	}
	unavailable := slices.DeleteFunc(slices.Clone(u.unavailable), func(name string) bool { return !c.node[name].always(w.window, inside) })
	if most := limit(t.MaxUnavailable, "", selected); len(unavailable) >= most {
		return fmt.Sprintf("started while %v were unavailable in %s=%s; maxUnavailable there is %d of %d", unavailable, t.Key, domain, most, selected)
	}
	return ""
}
