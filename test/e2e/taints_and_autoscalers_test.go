package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func preferNode(node string) func(*corev1.PodTemplateSpec) {
	return func(template *corev1.PodTemplateSpec) {
		template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight: 1,
				Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
				}},
			}},
		}}
	}
}

func TestTheOutdatedTaintSendsEvictedPodsToUpgradedNodesAndKeepsOtherTaints(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-02"}))
	// Without the taint this pod would move to node-03, and be evicted a second time.
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Edit: preferNode("node-03")})
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-01"}, lab.Node{Name: "node-03"}))
	c.addDeployment(lab.Workload{Namespace: apps, Name: "db", Replicas: 2, NodeSelector: pinnedTo("node-03")})
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 3)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitNode("node-01", "Verifying", "")
	c.eventually(func(context.Context) error {
		for _, name := range []string{"node-02", "node-03"} {
			if !isTaintedOutdated(c.node(name)) {
				return fmt.Errorf("%s is not tainted", name)
			}
		}
		return nil
	})
	theirs := corev1.Taint{Key: "team", Value: "vision", Effect: corev1.TaintEffectPreferNoSchedule}
	c.addTaint("node-02", theirs)
	c.makeDriverReady("node-01", stuckImage)
	c.waitDriverPod("node-02", stuckImage)
	c.must(c.WaitReady(c.ctx, apps, "web", 1))
	assert.Equal(t, "node-01", c.onlyPod("web").Spec.NodeName)

	c.makeDriverReady("node-02", stuckImage)
	c.makeDriverReady("node-03", stuckImage)
	r.waitUpgraded(nodeNames(3)...)
	assert.Equal(t, map[string]int{"node-02": 1, "node-03": 2}, c.witnessReport().Evicted)
	assert.Contains(t, c.node("node-02").Spec.Taints, theirs)
}

func TestAClaimedNodeIsProtectedFromAutoscalersAndExistingAnnotationsAreKept(t *testing.T) {
	const clusterAutoscaler, karpenter = "cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"
	c := newCluster(t)
	c.addDriver(3)
	c.annotate("node-02", clusterAutoscaler, "true")
	c.annotate("node-03", karpenter, "true")
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 3, maxUnavailable: 3")
	protections := func(node *corev1.Node) [2]string {
		return [2]string{node.Annotations[clusterAutoscaler], node.Annotations[karpenter]}
	}

	for _, name := range nodeNames(3) {
		assert.Equal(t, [2]string{"true", "true"}, protections(c.waitStateLabel(name, "changed")), name)
		c.makeDriverReady(name, stuckImage)
	}
	r.waitUpgraded(nodeNames(3)...)
	assert.Equal(t, [2]string{"", ""}, protections(c.node("node-01")))
	assert.Equal(t, [2]string{"true", ""}, protections(c.node("node-02")))
	assert.Equal(t, [2]string{"", "true"}, protections(c.node("node-03")))
}

func TestANodeThatAnAutoscalerIsRemovingIsDeferredAndUpgradedIfItStays(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.addTaint("node-02", corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Value: "1767225600", Effect: corev1.TaintEffectNoSchedule})
	c.addTaint("node-03", corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitUpgraded("node-01")
	assert.Equal(t, "BeingRemoved", r.node("node-02").Reason)
	assert.Equal(t, "BeingRemoved", r.node("node-03").Reason)

	c.must(c.EditNode(c.ctx, "node-02", func(n *corev1.Node) { n.Spec.Taints = nil }))
	r.waitNode("node-02", "Current", "")
	r.waitUpgraded("node-01", "node-02")
}

func TestOutdatedNodesAreTaintedDuringARunAndOtherTaintsSurvive(t *testing.T) {
	c := newCluster(t)
	theirs := corev1.Taint{Key: "team", Value: "vision", Effect: corev1.TaintEffectPreferNoSchedule}
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{Taints: []corev1.Taint{theirs}})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 2)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	waitTainted := func(want bool) {
		t.Helper()
		c.eventually(func(context.Context) error {
			if node := c.node("node-02"); isTaintedOutdated(node) != want {
				return fmt.Errorf("node-02 has the taints %v", node.Spec.Taints)
			}
			return nil
		})
	}

	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Verifying", "")
	waitTainted(true)
	c.applyDriverRollout("paused: true")
	waitTainted(false)
	c.applyDriverRollout("paused: false")
	waitTainted(true)

	c.makeDriverReady("node-01", stuckImage)
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
	for _, name := range nodeNames(2) {
		assert.Contains(t, c.node(name).Spec.Taints, theirs)
	}
}
