package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

var threeControlPlanes = []string{"cp-01", "cp-02", "cp-03"}

// nextHeld waits for a claim on a control-plane node other than these, and
// returns the node. No order among them is promised.
func (c *cluster) nextHeld(earlier ...string) string {
	c.t.Helper()
	return c.nextHeldOf(threeControlPlanes, earlier...)
}

// nextHeldOf is for nodes of equal rank, of which the first to be tainted goes first.
func (c *cluster) nextHeldOf(among []string, earlier ...string) string {
	c.t.Helper()
	var held string
	c.until(func(ctx context.Context) error {
		nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.State})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			if held = node.Name; slices.Contains(among, held) && !slices.Contains(earlier, held) {
				return nil
			}
		}
		return fmt.Errorf("none of %v is claimed after %v", among, earlier)
	})
	return held
}

// finishControlPlane upgrades the two nodes that follow the first, and returns all three in order.
func (c *cluster) finishControlPlane(w way, first string) []string {
	c.t.Helper()
	order := []string{first}
	for len(order) < len(threeControlPlanes) {
		node := c.nextHeld(order...)
		c.upgrade(w, node)
		order = append(order, node)
	}
	return order
}

// assertHeldAlone checks that the node is cordoned, and that no other has a claim.
func (c *cluster) assertHeldAlone(held string) {
	c.t.Helper()
	c.barrier()
	nodes, err := c.Client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
	c.must(err)
	for _, node := range nodes.Items {
		_, claimed := node.Annotations[v1alpha1.Claim]
		assert.Equal(c.t, node.Name == held, claimed, "whether %s is claimed", node.Name)
		assert.Equal(c.t, node.Name == held, node.Spec.Unschedulable, "whether %s is cordoned", node.Name)
	}
}

// finishWorkers upgrades both workers, which start together, and checks that
// they came after exactly these steps on the control plane.
func (r rollout) finishWorkers(w way, controlPlane ...string) {
	c := r.c
	c.t.Helper()
	w.waitAsked("app-02")
	c.upgrade(w, "app-01", "app-02")
	r.waitTidy()

	steps := w.steps()
	require.Len(c.t, steps, len(controlPlane)+2, "the steps were %v", steps)
	assert.Equal(c.t, controlPlane, steps[:len(controlPlane)])
	assert.ElementsMatch(c.t, []string{"app-01", "app-02"}, steps[len(controlPlane):])

	claimed := map[string]bool{}
	for _, v := range c.history().Nodes {
		delete(claimed, v.Object.Name)
		if _, ok := v.Object.Annotations[v1alpha1.Claim]; ok && !v.Gone {
			claimed[v.Object.Name] = true
		}
		for node := range claimed {
			require.False(c.t, strings.HasPrefix(node, "cp-") && len(claimed) > 1, "claimed at once: %v", claimed)
		}
	}
}

func TestTheControlPlaneGetsTheVersionOneNodeAtATimeAndTheWorkersLast(t *testing.T) {
	eachWay(t, 3, 2, func(t *testing.T, c *cluster, w way) {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("cp-03")})
		// What an agent said of an earlier version must not be taken for this one.
		for _, node := range threeControlPlanes {
			c.annotate(node, v1alpha1.UpgradeStatus, "failed")
			c.annotate(node, v1alpha1.UpgradeRelease, oldVersion)
		}
		c.rollbook.start()
		r := c.rollVersion(toNewVersion+w.field(), noBudget)

		first := c.nextHeld()
		w.waitAsked(first)
		c.assertHeldAlone(first)
		r.waitNode(first, "Upgrading", "")
		for _, node := range threeControlPlanes {
			if node != first {
				r.waitNode(node, "Pending", "Quorum")
			}
		}
		r.waitNode("app-01", "Pending", "ControlPlaneFirst")

		// The kubelet comes back before etcd does.
		c.must(c.SetPodState(c.ctx, metav1.NamespaceSystem, etcdOn(first), lab.PodState{}))
		c.barrier()
		c.upgrade(w, first)
		assert.Contains(t, r.waitNode(first, "Verifying", "PodNotReady").Message, etcdOn(first))
		c.assertHeldAlone(first)
		c.must(c.SetPodState(c.ctx, metav1.NamespaceSystem, etcdOn(first), lab.PodState{Ready: true}))

		r.finishWorkers(w, c.finishControlPlane(w, first)...)
		assert.Equal(t, onceEach("cp-03"), c.report().Evicted)
		assert.Equal(t, onceEach("cp-01", "cp-02", "cp-03", "app-01", "app-02"), c.report().Cordons)
		assert.Equal(t, newVersion, r.waitStatus("Complete").Target)
	})
}

func TestTheHoldEndsWithItsNodeAndOutlastsRemovedInstructionsAndAFailure(t *testing.T) {
	eachWay(t, 3, 2, func(t *testing.T, c *cluster, w way) {
		// With a failure allowed, only the hold keeps the next node waiting.
		const limits = noBudget + ", maxFailed: 1"
		c.rollbook.start()
		r := c.rollVersion(toNewVersion+w.field(), limits)

		deleted := c.nextHeld()
		w.waitAsked(deleted)
		c.must(c.DeleteNode(c.ctx, deleted))

		held := c.nextHeld(deleted)
		w.waitAsked(held)
		w.withdraw(held)
		w.waitAsked(held)
		c.assertHeldAlone(held)
		var stale []string
		for _, e := range c.journalled("") {
			if strings.Contains(string(e.data), "StaleHold") {
				stale = append(stale, e.node)
			}
		}
		assert.Contains(t, stale, held, "the nodes whose hold is recorded as stale")

		w.fail(held)
		r.waitNode(held, "Failed", "StepFailed")
		c.waitState(held, "failed")
		assert.Equal(t, corev1.EventTypeWarning, c.waitEvent("Node", held, "UpgradeFailed").Type)
		assert.Contains(t, c.waitEvent("NodeRollout", r.name, "UpgradeFailed").Message, held)
		r.waitInStatus("{.status.failed[*].name} {.status.failed[*].reason}", held+" StepFailed")
		c.assertHeldAlone(held)

		c.rollVersion(toNewVersion+"retryAfter: 1s, "+w.field(), limits)
		c.upgrade(w, held)
		last := c.nextHeld(deleted, held)
		c.upgrade(w, last)
		r.finishWorkers(w, deleted, held, held, held, last)
		assert.Equal(t, 1, c.report().Cordons[held])
	})
}

// waitInStatus waits until kubectl prints the text for the JSONPath.
func (r rollout) waitInStatus(path, want string) {
	r.c.t.Helper()
	r.c.until(func(ctx context.Context) error {
		got, err := r.c.Kubectl(ctx, "get", "noderollout", r.name, "--output=jsonpath="+path)
		if err == nil && got != want {
			return fmt.Errorf("%s is %q, want %q", path, got, want)
		}
		return err
	})
}
