package e2e

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

func dropClaim(r *admissionv1.AdmissionRequest) string {
	if r.Kind.Kind != "Node" || !bytes.Contains(r.Object.Raw, []byte(`"`+v1alpha1.Claim+`":`)) {
		return ""
	}
	return `[{"op": "remove", "path": "/metadata/annotations/rollbook.dev~1claim"}]`
}

func TestAWebhookThatDropsTheClaimStallsTheRolloutAndLeavesNoCordon(t *testing.T) {
	c := newClusterWithWitness(t, witness.Options{Rewritten: true})
	c.addDriver(8)
	stop := c.addWebhook(dropClaim)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(`maxParallel: 2, maxUnavailable: "100%"`)

	r.waitMessage("Stalled", "changed the claim (annotation rollbook.dev/claim) in rollbook's patch of node node-0")
	c.waitUnmarked()
	c.rollbook.restart()
	r.waitPhase("Stalled", "PatchAltered")
	c.barrier()
	assert.Len(t, c.witnessReport().Cordons, 2, "only the nodes that started together")
	assert.Empty(t, c.witnessReport().Deleted)

	stop()
	r.waitUpgraded(nodeNames(8)...)
}

func TestAWebhookThatKeepsTheCordonDoesNotLetTheRunEnd(t *testing.T) {
	c := newClusterWithWitness(t, witness.Options{Rewritten: true})
	c.addDriver(2)
	stop := c.addWebhook(func(r *admissionv1.AdmissionRequest) string {
		if !bytes.Contains(r.OldObject.Raw, []byte(`"unschedulable":true`)) {
			return ""
		}
		return `[{"op": "add", "path": "/spec/unschedulable", "value": true}]`
	})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(`maxUnavailable: "100%"`)

	r.waitMessage("Stalled", "changed the cordon (spec.unschedulable) in rollbook's patch of node node-01")
	assert.Contains(t, c.waitStateLabel("node-01", "changed").Annotations, v1alpha1.Claim, "the claim is put back, to say whose cordon it is")
	assert.False(t, c.node("node-02").Spec.Unschedulable)

	stop()
	r.waitUpgraded("node-01", "node-02")
	assert.False(t, c.node("node-01").Spec.Unschedulable)
}

func TestARolloutThatAWebhookStallsCanBeDeleted(t *testing.T) {
	c := newClusterWithWitness(t, witness.Options{Rewritten: true})
	c.addDriver(2)
	c.addWebhook(dropClaim)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitPhase("Stalled", "PatchAltered")

	r.remove()
	r.waitRemoved()
	c.waitUnmarked()
}

func TestAWebhookThatDropsTheFinalizerOrUnsuspendsJobsStallsTheRollout(t *testing.T) {
	for name, test := range map[string]struct{ kind, patch, message string }{
		"finalizer": {"NodeRollout", `[{"op": "remove", "path": "/metadata/finalizers"}]`, "refused to add the finalizer"},
		"Job":       {"Job", `[{"op": "add", "path": "/spec/suspend", "value": false}]`, "changes the Job's spec.suspend"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newVersionCluster(t, 0, 1)
			c.addWebhook(func(r *admissionv1.AdmissionRequest) string {
				if r.Kind.Kind != test.kind {
					return ""
				}
				return test.patch
			})
			c.rollbook.start()
			r := c.applyVersionRollout("version: boot-1, verify: Reboot, "+stepJob, "")

			r.waitMessage("Stalled", test.message)
			c.barrier()
			assert.Empty(t, c.witnessReport().Cordons)
			assert.Empty(t, c.jobs())
		})
	}
}

func TestAJobThatAWebhookMovesAfterItsDryRunIsNotResumed(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.addWebhook(func(r *admissionv1.AdmissionRequest) string {
		if r.Kind.Kind != "Job" || r.Operation != admissionv1.Create || *r.DryRun {
			return ""
		}
		return `[{"op": "add", "path": "/spec/template/spec/nodeName", "value": "another"}]`
	})
	c.rollbook.start()
	r := c.applyVersionRollout("version: boot-1, verify: Reboot, "+stepJob, "")

	assert.Contains(t, r.waitNode("app-01", "Upgrading", "Refused").Message, "changes the Job's spec.template.spec.nodeName")
	jobs := c.jobs()
	require.Len(t, jobs, 1)
	assert.True(t, *jobs[0].Spec.Suspend)
}

func TestAControlFailsIfAWebhookUndoesItsPatch(t *testing.T) {
	c, r := newClusterWithCrashingUpgrade(t, "")
	r.waitStatus("Halted")
	c.addWebhook(func(r *admissionv1.AdmissionRequest) string {
		switch {
		case !bytes.Contains(r.Options.Raw, []byte(`"rollbook-`)):
			return ""
		case r.Kind.Kind == "DaemonSet":
			return `[{"op": "add", "path": "/spec/template/spec/containers/0/image", "value": "` + stuckImage + `"}]`
		case r.Kind.Kind == "Node":
			return `[{"op": "remove", "path": "/metadata/annotations/rollbook.dev~1upgrade-requested"}]`
		}
		return `[{"op": "remove", "path": "/metadata/annotations"}, {"op": "add", "path": "/spec/paused", "value": false}]`
	})

	for verb, field := range map[string]string{
		"pause": "spec.paused", "abort": v1alpha1.Abort, "retry": v1alpha1.UpgradeRequested, "rollback": "spec.template",
	} {
		assert.Contains(t, r.controlFails(verb), field+" in the patch", verb)
	}
}

// removeOutdatedTaints is a controller that removes the taint from each node as soon as it appears, until the test ends.
func (c *cluster) removeOutdatedTaints() {
	ctx, cancel := context.WithCancel(c.ctx)
	changes, err := c.Client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{})
	c.must(err)
	var controller sync.WaitGroup
	controller.Go(func() {
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok && isTaintedOutdated(node) {
				err := c.EditNode(ctx, node.Name, func(n *corev1.Node) {
					n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.Outdated })
				})
				assert.True(c.t, err == nil || ctx.Err() != nil, "%v", err)
			}
		}
	})
	c.t.Cleanup(func() {
		cancel()
		controller.Wait()
	})
}

func TestRollbookStopsAddingATaintThatAControllerRemoves(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.removeOutdatedTaints()
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")

	const most = 12
	patches := func() int { return len(c.requests(func(r lab.Request) bool { return patchesNode(r.Call) })) }
	c.eventually(func(ctx context.Context) error {
		status, err := r.fromAPI(ctx)
		if err == nil && !strings.Contains(status.Message, "keeps undoing") && patches() <= 5*most {
			return fmt.Errorf("no note after %d patches", patches())
		}
		return err
	})
	c.barrier()
	if !assert.LessOrEqual(t, patches(), most) {
		return
	}
	assert.Contains(t, c.status(), "keeps undoing what rollbook does to the taint rollbook.dev/outdated")
	c.waitEvent("NodeRollout", r.name, "WriteReverted")

	c.setDriverImage("driver:v2")
	r.waitComplete()
}
