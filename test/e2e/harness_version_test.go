package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

const (
	oldVersion = "v1.33.5"
	newVersion = "v1.34.3"
	// ownNamespace is rollbook's, where its Jobs run.
	ownNamespace = "rollbook"

	stepJob   = "job: {spec: {containers: [{name: upgrade, image: upgrade}]}}"
	stepAgent = "agent: {}"
	// toNewVersion is the first field of a nodeVersion, in YAML's flow style.
	toNewVersion = "version: " + newVersion + ", "
	// looseLimits allow every node at once, so that only the rules for control-plane nodes make one wait.
	looseLimits = "maxParallel: 5, maxUnavailable: 5"
)

// newVersionCluster returns a cluster whose nodes run oldVersion. The control-plane nodes are cp-01 and so
// on, each with an etcd mirror pod. The workers are app-01 and so on, so that ordering by name would
// wrongly put them first.
func newVersionCluster(t *testing.T, controlPlanes, workers int) *cluster {
	t.Helper()
	return newVersionClusterWithWitness(t, witness.Options{}, controlPlanes, workers)
}

func newVersionClusterWithWitness(t *testing.T, options witness.Options, controlPlanes, workers int) *cluster {
	t.Helper()
	c := newClusterWithWitness(t, options)
	c.must(c.AddNamespace(c.ctx, ownNamespace))
	c.rollbook.flags = []string{"--namespace", ownNamespace}
	c.must(c.AddNodes(c.ctx, lab.Nodes(workers, lab.Node{Name: "app", Version: oldVersion})...))
	for _, node := range lab.Nodes(controlPlanes, lab.Node{Name: "cp", Version: oldVersion, ControlPlane: true}) {
		c.must(c.AddNodes(c.ctx, node))
		c.addEtcd(node.Name)
	}
	return c
}

func (c *cluster) addEtcd(node string) {
	c.t.Helper()
	c.must(c.AddPod(c.ctx, lab.Workload{
		Namespace: metav1.NamespaceSystem, Name: etcdOn(node), Node: node,
		Labels: map[string]string{"component": "etcd", "tier": "control-plane"},
		Edit:   func(pod *corev1.PodTemplateSpec) { pod.Annotations[corev1.MirrorPodAnnotationKey] = "hash" },
	}))
	c.must(c.WaitReady(c.ctx, metav1.NamespaceSystem, etcdOn(node), 1))
}

func etcdOn(node string) string { return "etcd-" + node }

// applyVersionRollout applies a nodeVersion rollout named k8s. Both arguments are YAML fields, as
// for applyDriverRollout.
func (c *cluster) applyVersionRollout(nodeVersion, fields string) rollout {
	c.t.Helper()
	return c.applyRollout("k8s", "{nodeVersion: {"+nodeVersion+"}, "+fields+"}")
}

func (c *cluster) setKubeletVersion(node, version string) {
	c.t.Helper()
	c.must(c.EditNodeStatus(c.ctx, node, func(s *corev1.NodeStatus) { s.NodeInfo.KubeletVersion = version }))
}

func (c *cluster) reboot(node string) {
	c.t.Helper()
	c.must(c.Reboot(c.ctx, node))
}

// stepRunner simulates whatever runs a nodeVersion step on a node: a Job's pod, or an agent.
type stepRunner interface {
	// specField returns the field of nodeVersion that selects this kind of runner.
	specField() string
	// waitStepRequested waits until rollbook has requested a step on the node that has no result yet.
	waitStepRequested(node string)
	succeed(node string)
	fail(node string)
	// removeRequest deletes the Job or the agent's annotation, as a user might.
	removeRequest(node string)
	// startedSteps returns the node of every step started so far, in order.
	startedSteps() []string
}

// withJobAndAgent runs the test twice: with a Job as the step, and with an agent.
func withJobAndAgent(t *testing.T, controlPlanes, workers int, test func(*testing.T, *cluster, stepRunner)) {
	t.Run("job", func(t *testing.T) {
		c := newVersionCluster(t, controlPlanes, workers)
		test(t, c, jobRunner{c})
	})
	t.Run("agent", func(t *testing.T) {
		c := newVersionCluster(t, controlPlanes, workers)
		test(t, c, agentRunner{c})
	})
}

// completeSteps simulates a successful step on each node in turn.
func (c *cluster) completeSteps(runner stepRunner, nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		runner.waitStepRequested(node)
		c.setKubeletVersion(node, newVersion)
		runner.succeed(node)
	}
}

type jobRunner struct{ c *cluster }

func (jobRunner) specField() string { return stepJob }

func (j jobRunner) waitStepRequested(node string) { j.waitJobPod(node) }

// waitJobPod waits until exactly one pod of rollbook's Jobs is running on the node, and returns it.
func (j jobRunner) waitJobPod(node string) corev1.Pod {
	j.c.t.Helper()
	var pod corev1.Pod
	j.c.eventually(func(ctx context.Context) error {
		pods, err := j.c.PodsOn(ctx, node)
		if err != nil {
			return err
		}
		pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool { return !isJobPod(&p) || !lab.IsReady(&p) })
		if len(pods) != 1 {
			return fmt.Errorf("%d pods of rollbook's Jobs run on %s, want one", len(pods), node)
		}
		pod = pods[0]
		return nil
	})
	return pod
}

// isJobPod reports whether the pod is of one of rollbook's Jobs, other than a hook's.
func isJobPod(pod *corev1.Pod) bool {
	_, isHook := witness.HookRunOf(pod)
	return pod.Labels[v1alpha1.RolloutLabel] != "" && !isHook
}

func (j jobRunner) succeed(node string) { j.endJobPod(node, lab.PodState{Succeeded: true}) }
func (j jobRunner) fail(node string)    { j.endJobPod(node, lab.PodState{Failed: true}) }

func (j jobRunner) endJobPod(node string, state lab.PodState) {
	j.c.t.Helper()
	pod := j.waitJobPod(node)
	j.c.must(j.c.SetPodState(j.c.ctx, pod.Namespace, pod.Name, state))
}

func (j jobRunner) removeRequest(node string) {
	j.c.t.Helper()
	pod := j.waitJobPod(node)
	_, err := j.c.Kubectl(j.c.ctx, "delete", "job", "--namespace", pod.Namespace, pod.Labels[batchv1.JobNameLabel], "--wait=false")
	j.c.must(err)
	j.c.waitPodGone(pod)
}

func (j jobRunner) startedSteps() []string {
	j.c.t.Helper()
	var nodes []string
	seen := map[types.UID]bool{}
	for _, v := range j.c.witnessHistory().Pods {
		if pod := v.Object; isJobPod(pod) && !seen[pod.UID] {
			seen[pod.UID] = true
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return nodes
}

type agentRunner struct{ c *cluster }

func (agentRunner) specField() string { return stepAgent }

func hasUnansweredRequest(node *corev1.Node) bool {
	return node.Annotations[v1alpha1.UpgradeTo] != "" && node.Annotations[v1alpha1.UpgradeStatus] == ""
}

func (a agentRunner) waitStepRequested(name string) {
	a.c.t.Helper()
	a.c.eventually(func(ctx context.Context) error {
		node, err := a.c.Node(ctx, name)
		if err == nil && !hasUnansweredRequest(node) {
			return fmt.Errorf("%s has no new instruction: %v", name, node.Annotations)
		}
		return err
	})
}

func (a agentRunner) succeed(node string) {
	a.c.t.Helper()
	a.c.must(a.c.EditNode(a.c.ctx, node, func(n *corev1.Node) {
		n.Annotations[v1alpha1.UpgradeStatus] = "done"
		n.Annotations[v1alpha1.UpgradeRelease] = n.Annotations[v1alpha1.UpgradeTo]
	}))
}

func (a agentRunner) fail(node string) { a.c.annotate(node, v1alpha1.UpgradeStatus, "failed") }

func (a agentRunner) removeRequest(node string) {
	a.c.t.Helper()
	a.c.must(a.c.EditNode(a.c.ctx, node, func(n *corev1.Node) { delete(n.Annotations, v1alpha1.UpgradeTo) }))
}

func (a agentRunner) startedSteps() []string {
	a.c.t.Helper()
	var nodes []string
	open := map[string]bool{}
	for _, v := range a.c.witnessHistory().Nodes {
		name := v.Object.Name
		if hasUnansweredRequest(v.Object) && !open[name] {
			nodes = append(nodes, name)
		}
		open[name] = hasUnansweredRequest(v.Object)
	}
	return nodes
}

func (c *cluster) witnessHistory() witness.History {
	c.t.Helper()
	history, err := c.witness.History(c.ctx)
	c.must(err)
	return history
}

// jobs returns the Jobs of every namespace.
func (c *cluster) jobs() []batchv1.Job {
	c.t.Helper()
	list, err := c.Client.BatchV1().Jobs(metav1.NamespaceAll).List(c.ctx, metav1.ListOptions{})
	c.must(err)
	return list.Items
}

func hasEnded(job batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
	})
}

// waitCleanedUp waits until the rollout is Complete and has removed its marks and its requests to agents. Every
// Job that remains must have finished. Apart from those of hooks, there may be one for each node.
func (r rollout) waitCleanedUp() {
	c := r.c
	c.t.Helper()
	r.waitComplete()
	c.waitUnmarked()
	c.eventually(func(context.Context) error {
		kept := map[string]bool{}
		for _, job := range c.jobs() {
			template := job.Spec.Template
			node, counts := template.Spec.NodeName, isJobPod(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
			if counts && kept[node] || !hasEnded(job) {
				return fmt.Errorf("the Job %s is still there", job.Name)
			}
			kept[node] = kept[node] || counts
		}
		return nil
	})
	nodes, err := c.Client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
	c.must(err)
	for _, node := range nodes.Items {
		assert.NotContains(c.t, node.Annotations, v1alpha1.UpgradeTo, node.Name)
	}
}
