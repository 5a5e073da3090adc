package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// startAsAlice starts hold or release in the background, with only the rights that the manual says they need.
func (c *cluster) startAsAlice(args ...string) waitCommand {
	c.t.Helper()
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("", "nodes", "get", "patch"), policyRule("rollbook.dev", "noderollouts", "list")))
	process, err := c.StartRollbook(c.ctx, append(args, "--kubeconfig", c.Kubeconfig(lab.Alice))...)
	c.must(err)
	return waitCommand{process, c}
}

// refusedHold requires that hold exits 1 and does not annotate the first node.
func (c *cluster) refusedHold(nodes ...string) lab.Result {
	c.t.Helper()
	result := c.cli(append([]string{"hold", "--reason", "fan"}, nodes...)...)
	require.Equal(c.t, 1, result.Code, result.Stdout+result.Stderr)
	assert.NotContains(c.t, c.node(nodes[0]).Annotations, v1alpha1.Hold)
	return result
}

func TestHoldWithoutARolloutPrintsOneThatCanBeApplied(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(3, lab.Node{})...))
	c.rollbook.start()

	refused := c.refusedHold("node-01")
	assert.Contains(t, refused.Stderr, "no rollout with spec.maintenance selects node node-01")
	c.must(c.Apply(c.ctx, []byte(refused.Stdout)))
	assert.Contains(t, c.refusedHold("node-01", "node-99").Stderr, "there is no node node-99")
	assert.Contains(t, c.mustRun("hold", "node/node-01", "--reason", "fan", "--wait").Stdout, "node node-01 is drained and held")
	assert.Equal(t, "fan", c.node("node-01").Annotations[v1alpha1.Hold])

	// A second rollout must have another name, and must not share a node with the first.
	c.applyRollout("maintenance", "{maintenance: {}, nodeSelector: {matchLabels: {kubernetes.io/hostname: node-01}}}")
	refused = c.refusedHold("node-02", "node-03", "node-01")
	assert.Contains(t, refused.Stderr, "widen spec.nodeSelector of rollout maintenance")
	c.must(c.Apply(c.ctx, []byte(refused.Stdout)))
	type heldNode struct {
		Name, Rollout string
		Changed, Done bool
	}
	var printed struct{ Nodes []heldNode }
	c.must(json.Unmarshal([]byte(c.mustRun("hold", "node-01", "node-02", "node-03", "--reason", "fan", "--wait", "-o", "json").Stdout), &printed))
	assert.Equal(t, []heldNode{{"node-01", "maintenance", false, true}, {"node-02", "maintenance-2", true, true}, {"node-03", "maintenance-2", true, true}}, printed.Nodes)

	c.mustRun("release", "node-01", "node-02", "node-03", "--wait")
	c.waitUnmarked()
}

func TestHoldWaitsForTheDrainAndReleaseForTheVerification(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.addDriver(2)
	finishDrain := c.blockDrain(node)
	c.rollbook.start()
	r := c.applyExample("maintenance")

	timedOut := c.cli("hold", node, "--reason", "fan", "--wait", "--timeout", "1s")
	assert.Equal(t, 70, timedOut.Code)
	assert.Contains(t, timedOut.Stderr, "waiting for node-01, and the hold still stands")
	holding := c.startAsAlice("hold", node, "--reason", "disk \x1b[2J", "--wait")
	holding.waitOutput("rollout maintenance is draining it")
	assert.NotContains(t, holding.Log(), "is drained and held")
	finishDrain()
	output := holding.waitExit(0)
	assert.Contains(t, output, `whose reason was "fan"`)
	assert.Contains(t, output, "cannot check that rollbook's own pod can leave")
	assert.Equal(t, "held", c.node(node).Labels[v1alpha1.State])

	c.must(c.ShutDown(c.ctx, node))
	releasing := c.startAsAlice("release", node, "--wait")
	releasing.waitOutput("It is NotReady, and fails unless it is back within readyTimeout")
	r.waitNode(node, "Verifying", "NodeNotReady")
	assert.NotContains(t, releasing.Log(), "is in service")
	c.must(c.Reboot(c.ctx, node))
	assert.Contains(t, releasing.waitExit(0), "node node-01 is in service")
	assert.False(t, c.node(node).Spec.Unschedulable)
	assert.Equal(t, "node node-01 has no hold\n", c.mustRun("release", node).Stdout)
}

func TestTheWaitForAHoldEndsIfTheHoldOrTheNodeGoes(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{})...))
	c.applyExample("maintenance")

	holding := c.startAsAlice("hold", "node-01", "--reason", "fan", "--wait")
	holding.waitOutput("check that the controller runs")
	assert.Contains(t, c.mustRun("release", "node-01").Stdout, "had not been taken out of service")
	assert.Contains(t, holding.waitExit(1), "was removed during the wait, so do not power it off")

	holding = c.startAsAlice("hold", "node-02", "--reason", "fan", "--wait")
	holding.waitOutput("is not held yet")
	c.must(c.DeleteNode(c.ctx, "node-02"))
	assert.Contains(t, holding.waitExit(1), "node node-02 was deleted during the wait")
}

func TestHoldDoesNotCallAnUncordonedNodeSafe(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node}))
	c.rollbook.start()
	c.applyExample("maintenance")
	c.mustRun("hold", node, "--reason", "fan", "--wait")

	c.rollbook.stop()
	c.must(c.Uncordon(c.ctx, node))
	holding := c.startAsAlice("hold", node, "--reason", "fan", "--wait")
	holding.waitOutput("is not held yet")
	c.rollbook.start()
	holding.waitExit(0)
	assert.True(t, c.node(node).Spec.Unschedulable)
	c.mustRun("release", node, "--wait")
}

func TestHoldRefusesToLeaveRollbooksPodWithoutANode(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-01"}))
	volume := journalVolume
	volume.Nodes = []string{"node-01", "node-02"}
	c.must(c.AddVolume(c.ctx, volume))
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{
		Namespace: ownNamespace, Name: ownApp, PVC: volume.Name, Labels: map[string]string{"app.kubernetes.io/name": "rollbook"},
	}))
	c.must(c.WaitReady(c.ctx, ownNamespace, ownApp, 1))
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-02"}, lab.Node{Name: "node-03"}))

	c.applyRollout("maintenance", "{maintenance: {}, drain: {only: {resources: [nvidia.com/gpu]}}}")
	assert.Contains(t, c.refusedHold("node-01").Stderr, "spec.drain of rollout maintenance would not evict it")
	c.applyRollout("maintenance", "{maintenance: {}}")
	assert.Contains(t, c.refusedHold("node-02", "node-01").Stderr, "cannot leave node node-01, because it and its volume fit no node that stays in service")
	c.mustRun("hold", "node-02", "--reason", "fan")
	c.refusedHold("node-01")
	c.mustRun("release", "node-02")
	assert.Regexp(t, `^rollbook: the controller is not running.*\n$`, c.mustRun("hold", "node-01", "node-03", "--reason", "fan").Stderr, "no other warning")
	c.mustRun("release", "node-01", "node-03")
}

func TestTheControlsOfAMaintenanceRollout(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{})...))
	c.rollbook.start()
	r := c.applyRollout("maintenance", "{maintenance: {}, maxUnavailable: 2}")
	r.waitStatus("Complete")
	assert.Contains(t, r.controlFails("abort"), "to keep its next hold from starting: rollbook pause")
	assert.Contains(t, r.controlFails("rollback"), "rollbook release NODE")
	assert.Contains(t, r.controlFails("promote"), "nothing waits for a promote")
	assert.Contains(t, r.controlFails("retry"), "has no failed node")

	assert.Contains(t, r.control("pause"), "stay out until they are released")
	assert.Contains(t, c.mustRun("hold", "node-01", "--reason", "fan").Stderr, "rollout maintenance is paused")
	r.waitStatus("Paused")
	r.control("resume")
	r.waitStatusReason("Waiting", "NodesHeld")

	// The abort outlasts its run, although the status between two runs does not show it.
	assert.Contains(t, r.control("abort"), "stay out until they are released")
	r.waitStatus("Aborted")
	c.mustRun("release", "node-01", "--wait")
	r.waitStatus("Complete")
	assert.Contains(t, c.mustRun("hold", "node-02", "--reason", "fan").Stderr, "rollout maintenance is aborted")
	r.waitStatus("Aborted")
	assert.Equal(t, "resumed rollout maintenance\n", r.control("resume"))
	c.mustRun("hold", "node-02", "--reason", "fan", "--wait")

	r.remove()
	r.waitRemoved()
	orphaned := c.cli("release", "node-02", "--wait")
	assert.Equal(t, 1, orphaned.Code)
	assert.Contains(t, orphaned.Stderr, "no rollout is left to verify it")
	c.applyExample("maintenance")
	assert.Contains(t, c.mustRun("release", "node-02", "--wait").Stdout, "node node-02 is in service")
}

// This follows docs/guides/hardware.md.
func TestANodeThatComesBackWithFewerDevicesFailsUntilItIsAccepted(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.addDriverWithGPUs(2, 8)
	c.rollbook.start()
	r := c.applyRollout("maintenance", "{maintenance: {}, readyTimeout: 2s, maxUnavailable: 2}")
	c.mustRun("hold", node, "--reason", "GPU 3", "--wait")
	c.must(c.EditNodeStatus(c.ctx, node, func(status *corev1.NodeStatus) {
		status.Capacity[lab.GPU], status.Allocatable[lab.GPU] = resource.MustParse("7"), resource.MustParse("7")
	}))

	failed := c.cli("release", node, "--wait")
	assert.Equal(t, 1, failed.Code)
	assert.Contains(t, failed.Stderr, "it has failed (ReadyTimeout)")
	r.waitNodeMessage(node, "1 fewer of nvidia.com/gpu")
	r.waitStatus("Halted")
	assert.Contains(t, c.mustRun("hold", "node-02", "--reason", "fan").Stderr, "rollout maintenance is Halted")

	r.control("retry")
	c.eventually(func(context.Context) error {
		if _, asked := c.node(node).Annotations[v1alpha1.UpgradeRequested]; asked {
			return errors.New("the retry has not been taken up")
		}
		return nil
	})
	c.waitStateLabel(node, "failed")

	_, err := c.Shell(c.ctx, "kubectl annotate node node-01 rollbook.dev/claim- && kubectl uncordon node-01")
	c.must(err)
	r.waitNode(node, "Current", "")
	c.mustRun("hold", "node-02", "--reason", "fan", "--wait")
	c.mustRun("release", "node-02", "--wait")
	c.waitUnmarked()
}

func TestPlanAppliesLiveAndProposedNodeBudgets(t *testing.T) {
	budget := func(spec string) string {
		return "apiVersion: rollbook.dev/v1alpha1\nkind: NodeBudget\nmetadata: {name: fleet}\nspec: " + spec + "\n"
	}
	c := newCluster(t)
	c.addDriver(3)
	c.setDriverImage("driver:v2")
	alone := c.mustRun("plan", "-f", writePlanFile(t, budget("{maxUnavailable: 1, nodeSelector: {matchLabels: {pool: typo}}}")))
	assert.Contains(t, alone.Stderr, "NodeBudget fleet selects no node")
	assert.Contains(t, alone.Stderr, "there is no NodeRollout to plan")

	const limits = "maxParallel: 3, maxUnavailable: 3"
	c.applyDriverRollout(limits)
	c.must(c.Apply(c.ctx, []byte(budget("{maxUnavailable: 0}"))))
	assert.Equal(t, []string{"Blocks NodeBudgetLimit"}, c.runPlan(rolloutYAML(driver, driverSpec(limits)), 1).findings())
	frozen := budget("{maxUnavailable: 2, freezes: [{from: 2020-01-01T00:00:00Z, until: 2200-01-01T00:00:00Z, reason: audit}]}")
	assert.Equal(t, []string{"Waits NodeBudgetTurn", "Waits ChangeFreeze"}, c.runPlan(frozen, 0).findings())
	strict := c.cli("plan", "-f", writePlanFile(t, frozen), "--strict")
	t.Log(strict.Stderr, strict.Stdout)
	assert.Equal(t, 1, strict.Code)
	assert.Contains(t, strict.Stderr, "NodeBudget fleet selects 3 nodes, with 0 unavailable now and a limit of 2; it is in a freeze until 2200-01-01")
	assert.Contains(t, strict.Stdout, "2 batches")

	changed := c.cli("plan", "-f", writePlanFile(t, rolloutYAML(driver, "{maintenance: {}}")))
	assert.Contains(t, changed.Stderr, "cannot change between spec.daemonSets and spec.maintenance")

	// A list that is forbidden does not show that the CRD is missing.
	_, err := c.Kubectl(c.ctx, "delete", "--ignore-not-found", "crd", "nodemaintenances.maintenance.nvidia.com")
	c.must(err)
	c.must(c.Grant(c.ctx, lab.Alice,
		policyRule("", "nodes", "list", "watch"), policyRule("", "pods", "list", "watch"), policyRule("policy", "poddisruptionbudgets", "list", "watch"),
		policyRule("apps", "daemonsets", "list", "watch"), policyRule("apps", "controllerrevisions", "list", "watch")))
	for user, hidden := range map[lab.User]bool{lab.Admin: false, lab.Alice: true} {
		stalled := c.cli("plan", "-f", "../../deploy/examples/node-maintenance.yaml", "--kubeconfig", c.Kubeconfig(user))
		t.Log(stalled.Stderr, stalled.Stdout)
		assert.Equal(t, 1, stalled.Code)
		assert.Contains(t, stalled.Stdout, "Would block:\n- KindNotServed")
		assert.Equal(t, hidden, strings.Contains(stalled.Stderr, "the plan leaves out the cluster's NodeBudgets"), stalled.Stderr)
	}
}
