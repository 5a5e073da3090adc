package e2e

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// setNodeBudget creates a NodeBudget, or replaces its spec. The fields are in YAML's flow style, without the outer braces.
func (c *cluster) setNodeBudget(name, fields string) {
	c.t.Helper()
	c.must(c.trySetNodeBudget(name, fields))
}

func (c *cluster) trySetNodeBudget(name, fields string) error {
	return c.tryApply(lab.NodeBudgets, "NodeBudget", name, "{"+fields+"}")
}

func (c *cluster) removeNodeBudget(name string) {
	c.t.Helper()
	c.must(c.Dynamic.Resource(lab.NodeBudgets).Delete(c.ctx, name, metav1.DeleteOptions{}))
}

// freezeField returns a NodeBudget's freezes, with one entry.
func freezeField(from, until time.Time, reason string) string {
	return fmt.Sprintf("freezes: [{from: %q, until: %q, reason: %q}]", from.UTC().Format(time.RFC3339), until.UTC().Format(time.RFC3339), reason)
}

// applyHardwareRollout applies the maintenance rollout "hardware". The rest of its spec is given as for applyDriverRollout.
func (c *cluster) applyHardwareRollout(fields string) rollout {
	c.t.Helper()
	return c.applyRollout("hardware", "{maintenance: {}, "+fields+"}")
}

// askForHold sets the hold annotation on the nodes.
func (c *cluster) askForHold(reason string, nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		c.annotate(node, v1alpha1.Hold, reason)
	}
}

// endHold removes the hold annotation from the nodes.
func (c *cluster) endHold(nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) { delete(n.Annotations, v1alpha1.Hold) }))
	}
}
