package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// shortenFor is the only change that these tests make to an example. They would otherwise wait for minutes.
func (r rollout) shortenFor() {
	r.c.t.Helper()
	patch := []byte(`[{"op": "replace", "path": "/spec/gates/0/for", "value": "100ms"}]`)
	_, err := r.c.Dynamic.Resource(lab.NodeRollouts).Patch(r.c.ctx, r.name, types.JSONPatchType, patch, metav1.PatchOptions{})
	r.c.must(err)
}

func TestTheLonghornExampleWaitsForAttachedVolumesAndForTheInstanceManagersBudget(t *testing.T) {
	const node, namespace, manager = "app-01", "longhorn-system", "instance-manager"
	c := newVersionCluster(t, 0, 1)
	volumes := customKind{"longhorn.io", "v1beta2", "Volume"}
	c.addCRD(volumes)
	c.allowList(volumes)
	c.setObject(volumes, namespace, "idle", "{state: detached, robustness: unknown}")
	c.setObject(volumes, namespace, "db", "{state: attached, robustness: degraded}")
	// As in Longhorn, the pod's controller is a custom resource, and its budget has no owner.
	owner, err := c.Dynamic.Resource(schema.GroupVersionResource{Group: volumes.group, Version: volumes.version, Resource: volumes.resource()}).
		Namespace(namespace).Get(c.ctx, "idle", metav1.GetOptions{})
	c.must(err)
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: namespace, Name: manager, Node: node, EmptyDir: true, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	}}))
	c.must(c.WaitReady(c.ctx, namespace, manager, 1))
	budgets := c.Client.PolicyV1().PodDisruptionBudgets(namespace)
	_, err = budgets.Create(c.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: manager},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": manager}}, MinAvailable: new(intstr.FromInt32(1))},
	}, metav1.CreateOptions{})
	c.must(err)
	c.rollbook.start()
	r := c.applyExample("longhorn")
	r.waitMessage("Waiting", "the expression is false for Volume longhorn-system/db.")
	plan := c.mustRun("plan", "-f", "../../deploy/examples/longhorn.yaml")
	assert.Contains(t, plan.Stdout, "- DisruptionBudget on "+node)

	c.setObject(volumes, namespace, "db", "{state: attached, robustness: healthy}")
	r.waitMessage("Waiting", "has not yet done so for 1m")
	assert.Empty(t, c.witnessReport().Started)
	r.shortenFor()
	r.waitNode(node, "Draining", "DisruptionBudget")
	c.must(budgets.Delete(c.ctx, manager, metav1.DeleteOptions{}))
	jobRunner{c}.succeed(node)
	c.reboot(node)
	r.waitCleanedUp()
	assert.Equal(t, []string{manager}, c.evictedPods())
}

// waitCephCommand returns the running pod in rollbook's namespace whose command ends in these words.
func (c *cluster) waitCephCommand(words string) (found corev1.Pod) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods(ownNamespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, found = range pods.Items {
			if lab.IsReady(&found) && strings.HasSuffix(strings.Join(found.Spec.Containers[0].Command, " "), words) {
				return nil
			}
		}
		return errors.New("no pod runs " + words)
	})
	return found
}

func TestTheCephExampleSetsNooutAroundANodeOnceCephIsHealthy(t *testing.T) {
	const node, namespace = "app-01", "rook-ceph"
	c := newVersionCluster(t, 0, 1)
	clusters := customKind{"ceph.rook.io", "v1", "CephCluster"}
	c.addCRD(clusters)
	c.allowList(clusters)
	c.setObject(clusters, namespace, "rook-ceph", "{ceph: {health: HEALTH_WARN}}")
	c.addDeployment(lab.Workload{Namespace: namespace, Name: "osd", NodeSelector: pinnedTo(node), EmptyDir: true})
	osd := c.podOf(namespace, "osd", node)
	// The hook's Jobs need a node that is not cordoned.
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "spare"}))
	c.setNodeLabel("spare", v1alpha1.Skip, "true")
	c.rollbook.start()
	r := c.applyExample("ceph")
	r.waitMessage("Waiting", "the expression is false for CephCluster rook-ceph/rook-ceph.")

	c.setObject(clusters, namespace, "rook-ceph", "{ceph: {health: HEALTH_OK}}")
	r.waitMessage("Waiting", "has not yet done so for 2m")
	assert.Empty(t, c.witnessReport().Started)
	r.shortenFor()
	set := c.waitCephCommand("osd set noout")
	assert.Empty(t, c.evictedPods())
	c.must(c.SetPodState(c.ctx, set.Namespace, set.Name, lab.PodState{Succeeded: true}))
	jobRunner{c}.succeed(node)
	c.reboot(node)
	unset := c.waitCephCommand("osd unset noout")
	c.must(c.SetPodState(c.ctx, unset.Namespace, unset.Name, lab.PodState{Succeeded: true}))
	r.waitCleanedUp()
	assert.Equal(t, []string{osd.Name}, c.evictedPods())
}
