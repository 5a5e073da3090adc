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

// waitNextControlPlaneClaimed waits until a control-plane node that is not in earlier is claimed, and returns its
// name. rollbook promises no order among these nodes.
func (c *cluster) waitNextControlPlaneClaimed(earlier ...string) string {
	c.t.Helper()
	return c.waitNextClaimed(threeControlPlanes, earlier...)
}

// waitNextClaimed waits until a node in among, and not in earlier, is claimed. Use it for nodes of equal priority,
// whose order depends on which of them gets the outdated taint first.
func (c *cluster) waitNextClaimed(among []string, earlier ...string) string {
	c.t.Helper()
	var claimedNode string
	c.eventually(func(ctx context.Context) error {
		nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.State})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			if claimedNode = node.Name; slices.Contains(among, claimedNode) && !slices.Contains(earlier, claimedNode) {
				return nil
			}
		}
		return fmt.Errorf("none of %v is claimed after %v", among, earlier)
	})
	return claimedNode
}

// finishControlPlane upgrades the two nodes that follow the first, and returns all three in order.
func (c *cluster) finishControlPlane(runner stepRunner, first string) []string {
	c.t.Helper()
	order := []string{first}
	for len(order) < len(threeControlPlanes) {
		node := c.waitNextControlPlaneClaimed(order...)
		c.completeSteps(runner, node)
		order = append(order, node)
	}
	return order
}

// assertOnlyClaimed checks that the node is cordoned, and that no other has a claim.
func (c *cluster) assertOnlyClaimed(claimedNode string) {
	c.t.Helper()
	c.barrier()
	nodes, err := c.Client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
	c.must(err)
	for _, node := range nodes.Items {
		_, claimed := node.Annotations[v1alpha1.Claim]
		assert.Equal(c.t, node.Name == claimedNode, claimed, "whether %s is claimed", node.Name)
		assert.Equal(c.t, node.Name == claimedNode, node.Spec.Unschedulable, "whether %s is cordoned", node.Name)
	}
}

// finishWorkers upgrades both workers, which start together, and checks that
// they came after exactly these steps on the control plane.
func (r rollout) finishWorkers(runner stepRunner, controlPlane ...string) {
	c := r.c
	c.t.Helper()
	runner.waitStepRequested("app-02")
	c.completeSteps(runner, "app-01", "app-02")
	r.waitCleanedUp()

	steps := runner.startedSteps()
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
	withJobAndAgent(t, 3, 2, func(t *testing.T, c *cluster, runner stepRunner) {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("cp-03")})
		// The agent's result for an earlier version must not be mistaken for a result for this one.
		for _, node := range threeControlPlanes {
			c.annotate(node, v1alpha1.UpgradeStatus, "failed")
			c.annotate(node, v1alpha1.UpgradeRelease, oldVersion)
		}
		c.rollbook.start()
		r := c.applyVersionRollout(toNewVersion+runner.specField(), looseLimits)

		first := c.waitNextControlPlaneClaimed()
		runner.waitStepRequested(first)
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
		c.completeSteps(runner, first)
		assert.Contains(t, r.waitNode(first, "Verifying", "PodNotReady").Message, etcdOn(first))
		c.assertOnlyClaimed(first)
		c.must(c.SetPodState(c.ctx, metav1.NamespaceSystem, etcdOn(first), lab.PodState{Ready: true}))

		r.finishWorkers(runner, c.finishControlPlane(runner, first)...)
		assert.Equal(t, countsOf("cp-03"), c.witnessReport().Evicted)
		assert.Equal(t, countsOf("cp-01", "cp-02", "cp-03", "app-01", "app-02"), c.witnessReport().Cordons)
		assert.Equal(t, newVersion, r.waitStatus("Complete").Target)
	})
}

func TestAControlPlaneClaimEndsWithItsNodeButSurvivesARemovedRequestAndAFailure(t *testing.T) {
	withJobAndAgent(t, 3, 2, func(t *testing.T, c *cluster, runner stepRunner) {
		// maxFailed allows one failure, so only the one-at-a-time rule for the control plane keeps
		// the next node waiting.
		const limits = looseLimits + ", maxFailed: 1"
		c.rollbook.start()
		r := c.applyVersionRollout(toNewVersion+runner.specField(), limits)

		deleted := c.waitNextControlPlaneClaimed()
		runner.waitStepRequested(deleted)
		c.must(c.DeleteNode(c.ctx, deleted))

		claimedNode := c.waitNextControlPlaneClaimed(deleted)
		runner.waitStepRequested(claimedNode)
		runner.removeRequest(claimedNode)
		runner.waitStepRequested(claimedNode)
		c.assertOnlyClaimed(claimedNode)
		var stale []string
		for _, e := range c.journalEvents("") {
			if strings.Contains(string(e.data), "StaleHold") {
				stale = append(stale, e.node)
			}
		}
		assert.Contains(t, stale, claimedNode, "the nodes with a StaleHold event")

		runner.fail(claimedNode)
		r.waitNode(claimedNode, "Failed", "StepFailed")
		c.waitStateLabel(claimedNode, "failed")
		assert.Equal(t, corev1.EventTypeWarning, c.waitEvent("Node", claimedNode, "UpgradeFailed").Type)
		assert.Contains(t, c.waitEvent("NodeRollout", r.name, "UpgradeFailed").Message, claimedNode)
		r.waitInStatus("{.status.failed[*].name} {.status.failed[*].reason}", claimedNode+" StepFailed")
		c.assertOnlyClaimed(claimedNode)

		c.applyVersionRollout(toNewVersion+"retryAfter: 1s, "+runner.specField(), limits)
		c.completeSteps(runner, claimedNode)
		last := c.waitNextControlPlaneClaimed(deleted, claimedNode)
		c.completeSteps(runner, last)
		r.finishWorkers(runner, deleted, claimedNode, claimedNode, claimedNode, last)
		assert.Equal(t, 1, c.witnessReport().Cordons[claimedNode])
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
