package audit

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// controlPlaneAtRisk returns a problem if another control-plane node is out of service.
func (c *cluster) controlPlaneAtRisk(n *node) string {
	return c.otherControlPlane(n, func(other *node) string {
		// Some clusters keep all control-plane nodes cordoned. Those cordons do not take a node out of service.
		cordoned := other.Marks.Cordoned && (!n.Marks.Cordoned || !other.cordonedByOthers()) ||
			other.pendingClaim() != nil && other.pendingClaim().Cordon == event.CordonOurs
		changing := false
		for _, h := range other.Marks.Claim.AllHolders() {
			changing = changing || h.Step != nil && !h.Step.Task.Done
		}
		return cmp.Or(c.isDown(other), when(cordoned, "cordoned"), when(changing, "having its version changed"))
	})
}

// isDown includes a held node, which may be powered off at any moment.
func (c *cluster) isDown(n *node) string {
	if n.isHeld() && c.rules >= event.BudgetRules {
		return "held"
	}
	for _, h := range n.Marks.Claim.AllHolders() {
		if problem := baselineOf(&h).mirrorNotRecovered(n); problem != "" && c.rulesOf(&h) >= event.KubeletRules {
			return "down: " + problem
		}
	}
	return when(!n.Ready || n.staticPodDown(c.rules), "down")
}

func (c *cluster) otherControlPlane(n *node, describe func(*node) string) (problem string) {
	for _, other := range c.nodes {
		if other == n || other.Node == nil || !other.ControlPlane {
			continue
		}
		if state := describe(other); state != "" {
			problem = max(problem, "control-plane node "+other.Name+" was "+state)
		}
	}
	return problem
}
