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

// waitNextControlPlaneClaimed waits for a claim on a control-plane node other than these, and
// returns the node. No order among them is promised.
func (c *cluster) waitNextControlPlaneClaimed(earlier ...string) string {
	c.t.Helper()
	return c.waitNextClaimed(threeControlPlanes, earlier...)
}

// waitNextClaimed is for nodes of equal rank, of which the first to be tainted goes first.
func (c *cluster) waitNextClaimed(among []string, earlier ...string) string {
	c.t.Helper()
	var held string
	c.eventually(func(ctx context.Context) error {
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
func (c *cluster) finishControlPlane(w stepRunner, first string) []string {
	c.t.Helper()
	order := []string{first}
	for len(order) < len(threeControlPlanes) {
		node := c.waitNextControlPlaneClaimed(order...)
		c.completeSteps(w, node)
		order = append(order, node)
	}
	return order
}

// assertOnlyClaimed checks that the node is cordoned, and that no other has a claim.
func (c *cluster) assertOnlyClaimed(held string) {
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
func (r rollout) finishWorkers(w stepRunner, controlPlane ...string) {
	c := r.c
	c.t.Helper()
	w.waitStepRequested("app-02")
	c.completeSteps(w, "app-01", "app-02")
	r.waitCleanedUp()

	steps := w.startedSteps()
	require.Len(c.t, steps, len(controlPlane)+2, "the steps were %v", steps)
	assert.Equal(c.t, controlPlane, steps[:len(controlPlane)])
	assert.ElementsMatch(c.t, []string{"app-01", "app-02"}, steps[len(controlPlane):])

	claimed := map[string]bool{}
	for _, v := range c.witnessHistory().Nodes {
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
	withJobAndAgent(t, 3, 2, func(t *testing.T, c *cluster, w stepRunner) {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("cp-03")})
		// What an agent said of an earlier version must not be taken for this one.
		for _, node := range threeControlPlanes {
			c.annotate(node, v1alpha1.UpgradeStatus, "failed")
			c.annotate(node, v1alpha1.UpgradeRelease, oldVersion)
		}
		c.rollbook.start()
		r := c.applyVersionRollout(toNewVersion+w.specField(), looseLimits)

		first := c.waitNextControlPlaneClaimed()
		w.waitStepRequested(first)
		c.assertOnlyClaimed(first)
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
		c.completeSteps(w, first)
		assert.Contains(t, r.waitNode(first, "Verifying", "PodNotReady").Message, etcdOn(first))
		c.assertOnlyClaimed(first)
		c.must(c.SetPodState(c.ctx, metav1.NamespaceSystem, etcdOn(first), lab.PodState{Ready: true}))

		r.finishWorkers(w, c.finishControlPlane(w, first)...)
		assert.Equal(t, countsOf("cp-03"), c.witnessReport().Evicted)
		assert.Equal(t, countsOf("cp-01", "cp-02", "cp-03", "app-01", "app-02"), c.witnessReport().Cordons)
		assert.Equal(t, newVersion, r.waitStatus("Complete").Target)
	})
}

func TestTheHoldEndsWithItsNodeAndOutlastsRemovedInstructionsAndAFailure(t *testing.T) {
	withJobAndAgent(t, 3, 2, func(t *testing.T, c *cluster, w stepRunner) {
		// With a failure allowed, only the hold keeps the next node waiting.
		const limits = looseLimits + ", maxFailed: 1"
		c.rollbook.start()
		r := c.applyVersionRollout(toNewVersion+w.specField(), limits)

		deleted := c.waitNextControlPlaneClaimed()
		w.waitStepRequested(deleted)
		c.must(c.DeleteNode(c.ctx, deleted))

		held := c.waitNextControlPlaneClaimed(deleted)
		w.waitStepRequested(held)
		w.removeRequest(held)
		w.waitStepRequested(held)
		c.assertOnlyClaimed(held)
		var stale []string
		for _, e := range c.journalEvents("") {
			if strings.Contains(string(e.data), "StaleHold") {
				stale = append(stale, e.node)
			}
		}
		assert.Contains(t, stale, held, "the nodes whose hold is recorded as stale")

		w.fail(held)
		r.waitNode(held, "Failed", "StepFailed")
		c.waitStateLabel(held, "failed")
		assert.Equal(t, corev1.EventTypeWarning, c.waitEvent("Node", held, "UpgradeFailed").Type)
		assert.Contains(t, c.waitEvent("NodeRollout", r.name, "UpgradeFailed").Message, held)
		r.waitInStatus("{.status.failed[*].name} {.status.failed[*].reason}", held+" StepFailed")
		c.assertOnlyClaimed(held)

		c.applyVersionRollout(toNewVersion+"retryAfter: 1s, "+w.specField(), limits)
		c.completeSteps(w, held)
		last := c.waitNextControlPlaneClaimed(deleted, held)
		c.completeSteps(w, last)
		r.finishWorkers(w, deleted, held, held, held, last)
		assert.Equal(t, 1, c.witnessReport().Cordons[held])
	})
}

// waitInStatus waits until kubectl prints the text for the JSONPath.
func (r rollout) waitInStatus(path, want string) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		got, err := r.c.Kubectl(ctx, "get", "noderollout", r.name, "--output=jsonpath="+path)
		if err == nil && got != want {
			return fmt.Errorf("%s is %q, want %q", path, got, want)
		}
		return err
	})
}
