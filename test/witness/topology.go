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
	Together       bool                `json:"together"`
}

// topologyProblem checks a start against each topology key. A node that has just been relabelled may count in either domain.
func (c *checker) topologyProblem(w write, r *Rollout, u usage) string {
	versions, _ := w.node.during(w.window)
	for _, t := range r.Spec.Topology {
		problem := func(n node) string { return c.domainProblem(w, r, u, t, n.domain(t.Key)) }
		if len(versions) > 0 && every(versions, func(n node) bool { return problem(n) != "" }) {
			return problem(versions[0])
		}
	}
	return ""
}

// domainProblem checks a start against one domain's rules. The nodes that lack the key form the domain "".
func (c *checker) domainProblem(w write, r *Rollout, u usage, t topology, domain string) string {
	inside := func(n node) bool { return n.domain(t.Key) == domain }
	// In a version upgrade the control plane goes first, wherever it is.
	goesFirst := func(n node) bool { return r.Spec.NodeVersion != nil && n.controlPlane() }

	if t.OneAtATime && !w.node.ever(w.window, goesFirst) {
		turns := append(c.domainsOfSet(w.action, r, t.Key), domain)
		inTurn := func(domain string) bool { return slices.Contains(turns, domain) }
		elsewhere := slices.DeleteFunc(slices.Clone(u.inProgress), func(name string) bool {
			other := c.node[name].before(w.revision)
			return other.ever(w.window, func(n node) bool { return goesFirst(n) || inTurn(n.domain(t.Key)) }) ||
				slices.ContainsFunc(c.domainsOfSet(c.startOf(other, r.UID), r, t.Key), inTurn)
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

// domainsOfSet returns the domains of the other nodes that may have started with this one. For oneAtATime it may count in any of them.
func (c *checker) domainsOfSet(start action, r *Rollout, key string) (domains []string) {
	for _, spec := range c.specs(r.UID, start.window) {
		for _, name := range c.possibleSet(start, spec)[1:] {
			versions, _ := c.node[name].during(start.window)
			for _, n := range versions {
				domains = append(domains, n.domain(key))
			}
		}
	}
	return domains
}
