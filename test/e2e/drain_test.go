package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

func TestADrainIgnoresDaemonSetMirrorAndFinishedPods(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "logs", EmptyDir: true}, 1)
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: apps, Name: "static", Node: "node-01", Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Annotations[corev1.MirrorPodAnnotationKey] = "hash"
	}}))
	for name, state := range map[string]lab.PodState{"succeeded": {Succeeded: true}, "failed": {Failed: true}} {
		c.must(c.AddPod(c.ctx, lab.Workload{Namespace: apps, Name: name, Node: "node-01", Manual: true, EmptyDir: true}))
		c.must(c.SetPodState(c.ctx, apps, name, state))
	}
	staying := []corev1.Pod{c.onlyPod("logs"), c.onlyPod("static"), c.onlyPod("succeeded"), c.onlyPod("failed")}
	c.setDriverImage("driver:v2")
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded("node-01")
	for _, pod := range staying {
		c.assertUntouched(pod)
	}
}

func TestAnEmptyDirOrBarePodKeepsItsNodePendingUntilTheSpecAllowsEviction(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "cache", EmptyDir: true, NodeSelector: pinnedTo("node-01")})
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: apps, Name: "notebook", Node: "node-02"}))
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitPhase("Stalled", "NodesBlocked")
	cache, notebook := r.waitNode("node-01", "Pending", "EmptyDir"), r.waitNode("node-02", "Pending", "NoController")
	assert.Contains(t, cache.Message, "apps/"+c.onlyPod("cache").Name)
	assert.Contains(t, cache.Message, "drain.deleteEmptyDirData")
	assert.Contains(t, notebook.Message, "apps/notebook")
	assert.Contains(t, notebook.Message, "drain.force")
	assert.Empty(t, c.witnessReport().Cordons)

	c.runSuggestedCommand(cache.Message)
	r.waitNode("node-01", "Current", "")
	assert.Equal(t, "NoController", r.node("node-02").Reason)
	c.runSuggestedCommand(notebook.Message)
	r.waitUpgraded("node-01", "node-02")
	assert.Equal(t, 1, c.witnessReport().Evicted["node-02"])
}

func TestAPodThatKeepsReturningToTheCordonedNodeIsReportedAfterThreeEvictions(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "tolerant", Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	assert.Contains(t, r.waitNode("node-01", "Draining", "PodReturns").Message, "apps/tolerant-")
	c.barrier()
	assert.Equal(t, 3, c.witnessReport().Evicted["node-01"])
	assert.Empty(t, c.witnessReport().Deleted)

	c.applyDriverRollout("drain: {except: {matchLabels: {app: tolerant}}}")
	r.waitUpgraded("node-01")
}

func TestAStatefulSetsNewPodOfTheSameNameIsNotTouched(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{Namespace: apps, Name: "db"}))
	c.must(c.WaitReady(c.ctx, apps, "db", 1))
	old := c.onlyPod("db")
	c.setDriverImage("driver:v2")
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "spare"}))
	c.rollbook.start()

	c.applyDriverRollout("nodeSelector: {matchLabels: {kubernetes.io/hostname: node-01}}").waitUpgraded("node-01")
	c.must(c.WaitReady(c.ctx, apps, "db", 1))
	moved := c.onlyPod("db")
	assert.Equal(t, old.Name, moved.Name)
	assert.Equal(t, "spare", moved.Spec.NodeName)
	evictions := c.requests(lab.Request.Evicts)
	require.NotEmpty(t, evictions)
	assert.Equal(t, old.UID, evictions[0].PreconditionUID)
	assert.Empty(t, evictions.Where(func(r lab.Request) bool { return r.PreconditionUID == "" || r.PreconditionUID == moved.UID }))
}

// waitTerminating waits until the pod has a deletionTimestamp.
func (c *cluster) waitTerminating(pod corev1.Pod) *corev1.Pod {
	c.t.Helper()
	var now *corev1.Pod
	c.eventually(func(ctx context.Context) (err error) {
		if now, err = c.Client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{}); err == nil && now.DeletionTimestamp == nil {
			return fmt.Errorf("pod %s is not terminating", pod.Name)
		}
		return err
	})
	return now
}

func TestAPodIsGivenItsWholeGracePeriod(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "trainer", StopDelay: forever, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(900))
	}})
	trainer := c.onlyPod("trainer")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	assert.EqualValues(t, 900, *c.waitTerminating(trainer).DeletionGracePeriodSeconds)
	c.barrier()
	assert.Contains(t, r.waitNode("node-01", "Draining", "").Message, trainer.Name)
	assert.Empty(t, c.journalEvents("command.confirm"), "a terminating pod still blocks the drain")

	c.must(c.RemovePod(c.ctx, apps, trainer.Name))
	r.waitUpgraded("node-01")
}

func TestANodeThatDiesMidDrainTimesOutWithNothingForceDeleted(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", StopDelay: forever})
	web := c.onlyPod("web")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	c.waitTerminating(web)

	c.must(c.SetNodeReady(c.ctx, "node-01", false))
	r.waitNode("node-01", "Draining", "NodeNotReady")
	c.applyDriverRollout("drain: {timeout: 1s, onTimeout: Fail}")

	failed := r.waitNode("node-01", "Failed", "DrainTimeout")
	assert.Contains(t, failed.Message, "NotReady")
	assert.Contains(t, failed.Message, web.Name)
	assert.True(t, c.waitStateLabel("node-01", "failed").Spec.Unschedulable)
	assert.Empty(t, c.requests(lab.Request.DeletesPod))
	assert.Positive(t, *c.waitTerminating(web).DeletionGracePeriodSeconds)
}

func TestAPodBoundJustAfterTheCordonIsEvictedBeforeTheDriverIsTouched(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	c.rollbook.start()

	// Bind the pod when rollbook lists the node's pods to confirm the drain. At that point its
	// informers show an empty node.
	var bind sync.Once
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if call.Verb == "list" && call.Resource == "pods" {
			bind.Do(func() {
				assert.NoError(t, c.AddPod(c.ctx, lab.Workload{Namespace: apps, Name: "late", Node: "node-01"}))
			})
		}
		return lab.Pass
	}})
	c.applyDriverRollout("drain: {force: true}").waitUpgraded("node-01")

	removals := c.requests(func(r lab.Request) bool { return r.Evicts() || r.DeletesPod() })
	require.Len(t, removals, 2)
	assert.Equal(t, "late", removals[0].Name)
}

func TestTheNodeThatRunsRollbookGoesLastAndRollbookIsNotEvicted(t *testing.T) {
	c := newClusterWithWitness(t, witness.Options{OwnPod: "rollbook/rollbook-0"})
	c.addDriver(3)
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{Namespace: "rollbook", Name: "rollbook", NodeSelector: pinnedTo("node-01")}))
	c.must(c.WaitReady(c.ctx, "rollbook", "rollbook", 1))
	self, err := c.PodOn(c.ctx, "rollbook", "rollbook", "node-01")
	c.must(err)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-02")})
	c.setDriverImage("driver:v2")
	c.rollbook.env = []string{"POD_NAME=rollbook-0"}
	c.rollbook.flags = []string{"--namespace", "rollbook"}
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded(nodeNames(3)...)
	assert.Equal(t, "node-01", c.witnessReport().Started[2])
	c.assertUntouched(*self)
}
