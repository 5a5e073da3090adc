package witness

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeBudget is as much of a NodeBudget as the promises depend on.
type NodeBudget struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              nodeBudgetSpec `json:"spec"`
}

type nodeBudgetSpec struct {
	NodeSelector   *metav1.LabelSelector `json:"nodeSelector"`
	MaxUnavailable *intstr.IntOrString   `json:"maxUnavailable"`
	Topology       []topology            `json:"topology"`
	Freezes        []freeze              `json:"freezes"`
}

type freeze struct {
	From  metav1.Time `json:"from"`
	Until metav1.Time `json:"until"`
}

// UnmarshalJSON takes a spec that cannot be read as one that allows no node.
func (s *nodeBudgetSpec) UnmarshalJSON(data []byte) error {
	type plain nodeBudgetSpec
	if json.Unmarshal(data, (*plain)(s)) != nil {
		*s = nodeBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0))}
	}
	return nil
}

func (b *NodeBudget) selects(n node) bool {
	return b.Spec.NodeSelector == nil || selects(b.Spec.NodeSelector, n.Labels)
}

// checkNodeBudgets checks a start against each NodeBudget that rollbook must have known of.
func (c *checker) checkNodeBudgets(w write, h holder) {
	if c.mayNotReadNodeBudgets(w.action) {
		return
	}
	repair := slices.ContainsFunc(c.specs(h.UID, w.window), func(r *Rollout) bool { return c.isRepair(w, r, h.BrokenBefore) })
	nodeVersions, _ := w.node.during(w.window)
	for _, budget := range c.nodeBudgets {
		problem := ""
		if budget.always(w.window, func(b *NodeBudget) bool {
			return every(nodeVersions, func(n node) bool {
				if problem = ""; b.selects(n) {
					if problem = c.nodeBudgetProblem(w, b, n); !repair && b.frozenThroughout(w.action) {
						problem = "started in a change freeze"
					}
				}
				return problem != ""
			})
		}) {
			c.violationf(Budget, w.action, "for NodeBudget %s, rollout %s %s", budget.last().Name, h.Rollout, problem)
		}
	}
}

// mayNotReadNodeBudgets reports whether the API server refused to show rollbook the budgets at some time in the window.
func (c *checker) mayNotReadNodeBudgets(a action) bool {
	for _, read := range slices.Backward(c.nodeBudgetReads) {
		switch {
		case read.Arrived.After(a.sent):
		case read.Refused:
			return true
		case !read.Arrived.After(a.from):
			return false
		}
	}
	return false
}

func (b *NodeBudget) frozenThroughout(a action) bool {
	// Freezes may overlap or touch, in any order.
	for moment := a.from; !moment.After(a.sent); {
		i := slices.IndexFunc(b.Spec.Freezes, func(f freeze) bool { return !f.From.After(moment) && f.Until.After(moment) })
		if i < 0 {
			return false
		}
		moment = b.Spec.Freezes[i].Until.Time
	}
	return true
}

// nodeBudgetProblem checks the start of a node, which has the labels of n, against the budget's limits.
func (c *checker) nodeBudgetProblem(w write, b *NodeBudget, n node) string {
	if w.maybeOut() {
		return ""
	}
	if out, size := c.countOut(w.action, b.selects); c.isUsedUp(w, out, b.Spec.MaxUnavailable, size) {
		return fmt.Sprintf("started while %v were unavailable; maxUnavailable is %s of %d", out, b.Spec.MaxUnavailable, size)
	}
	for _, t := range b.Spec.Topology {
		domain := n.domain(t.Key)
		out, size := c.countOut(w.action, func(other node) bool { return b.selects(other) && other.domain(t.Key) == domain })
		if c.isUsedUp(w, out, t.MaxUnavailable, size) {
			return fmt.Sprintf("started while %v were unavailable in %s=%s; maxUnavailable there is %s of %d", out, t.Key, domain, t.MaxUnavailable, size)
		}
	}
	return ""
}

// isUsedUp reports whether the nodes that are out leave no room for the start.
func (c *checker) isUsedUp(w write, out []string, most *intstr.IntOrString, size int) bool {
	if most == nil || len(out) < limit(most, "", size) {
		return false
	}
	if !w.node.ever(w.window, node.hasClaim) {
		return true
	}
	// rollbook may have decided on the start while the node still had its last claim. That adds nothing, unless the room was given away too.
	released := w.node.streak(func(n node) bool { return !n.hasClaim() })[0].Revision
	return slices.ContainsFunc(out, func(name string) bool {
		then, there := c.node[name].at(released)
		return there && !then.out()
	})
}

// countOut returns the other nodes of a group that rollbook must have counted as unavailable, and the most nodes that it could have seen in the group.
func (c *checker) countOut(a action, inGroup func(node) bool) (out []string, size int) {
	for _, n := range c.nodes {
		if n.ever(a.window, inGroup) {
			size++
		}
		if name := n.last().Name; name != a.name && n.always(a.window, inGroup) && (n.always(a.window, node.out) || c.tookRoom(n.before(a.revision))) {
			out = append(out, name)
		}
	}
	return out, size
}

// tookRoom reports whether the node has a claim with which rollbook took it out of service. A claim on a node that had just gone
// out needs no room, so it may have been decided after a start that it overtook.
func (c *checker) tookRoom(n timeline[node]) bool {
	claimVersions := n.streak(node.hasClaim)
	if len(claimVersions) == 0 || len(claimVersions) == len(n) || !claimVersions[0].byRollbook() {
		return false
	}
	start := c.newAction(n, claimVersions[0].Revision, claimVersions[0].Sent)
	return !write{action: start, before: start.node.last()}.maybeOut()
}

// maybeOut reports whether rollbook could have seen the node as claimed, cordoned or NotReady already.
func (w write) maybeOut() bool {
	// A cordon that came with an earlier claim is rollbook's own, and it knows when that ended.
	foreignCordon := func(n node) bool { return n.cordoned() && n.claim.Cordon != ours }
	return w.before.hasClaim() || w.node.ever(w.window, foreignCordon) || w.node.ever(w.window, node.notReady)
}

// mostOut returns the most of its nodes that were unavailable at once while the budget existed. versions are those of all nodes, in order.
func mostOut(budget timeline[*NodeBudget], versions []Version[node]) (most int) {
	out := map[string]node{}
	count := func(revision int64) {
		b, there := budget.at(revision + 1)
		selected := 0
		for _, n := range out {
			if there && b.selects(n) {
				selected++
			}
		}
		most = max(most, selected)
	}
	edits := budget
	for _, v := range versions {
		for ; len(edits) > 0 && edits[0].Revision < v.Revision; edits = edits[1:] {
			count(edits[0].Revision)
		}
		if delete(out, v.Object.Name); !v.Gone && v.Object.out() {
			out[v.Object.Name] = v.Object
			count(v.Revision)
		}
	}
	for _, edit := range edits {
		count(edit.Revision)
	}
	return most
}
