package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// planBlocker returns the message of the only thing that would block the driver's rollout, which must be a missing reference.
func (c *cluster) planBlocker(fields string, flags ...string) string {
	c.t.Helper()
	plan := c.runPlan(rolloutYAML(driver, driverSpec(fields)), 1, flags...)
	require.Equal(c.t, "Blocks MissingReference", plan.findings()[0])
	return plan.Findings[0].Message
}

// planNotes returns what a plan in which nothing would block prints on stderr.
func (c *cluster) planNotes(fields string, flags ...string) string {
	c.t.Helper()
	return c.mustRun(append([]string{"plan", "-f", writePlanFile(c.t, rolloutYAML(driver, driverSpec(fields)))}, flags...)...).Stderr
}

func TestAnInvalidGateOrLabelStallsBeforeAnyCordonAndPlanSaysTheSame(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	gate := func(objects string) string { return "gates: [{name: a, objects: {apiVersion: v1, " + objects + "}}]" }
	for fields, want := range map[string]string{
		gate("kind: Node, expression: 'object.spec =='"):                                  "spec.gates[0].objects.expression: does not compile at line 1, column 15",
		gate("kind: Node, expression: 'size(object)'"):                                    "spec.gates[0].objects.expression: must give a bool, but its type is int",
		gate("kind: secrets, expression: 'true'"):                                         "spec.gates[0].objects.kind: cannot be Secret",
		"topology: [{key: zone, oneAtATime: true}], whileClaimed: {labels: {zone: none}}": "spec.whileClaimed.labels: cannot have zone",
	} {
		planned := c.cli("plan", "-f", writePlanFile(t, rolloutYAML(driver, driverSpec(fields))))
		assert.Equal(t, 1, planned.Code)
		assert.Contains(t, planned.Stderr, want)
		c.applyDriverRollout(fields).waitMessage("Stalled", want)
	}
	assert.Empty(t, c.witnessReport().Started)
	c.applyDriverRollout(gate("kind: Node, expression: 'has(object.spec)'")).waitUpgraded("node-01")
}

func TestAMissingReferenceStallsUntilItIsThereAndPlanSaysTheSame(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	credentials := t.TempDir()
	c.rollbook.flags = []string{"--credentials", credentials}
	c.rollbook.start()

	// The plan is made before the rollout is applied, so it cannot have these from the status.
	stall := func(fields, want string) rollout {
		t.Helper()
		planned := c.planBlocker(fields, "--credentials", credentials)
		assert.Contains(t, planned, want)
		r := c.applyDriverRollout(fields)
		r.waitMessage("Stalled", planned)
		assert.Contains(t, c.why("node-01"), want)
		return r
	}
	for objects, want := range map[string]string{
		"kind: Nod":                "kind: the cluster has no kind Nod in v1",
		"kind: nodes":              "kind: the cluster has no kind nodes in v1; write it as Node",
		"kind: Binding":            "kind: the cluster cannot list objects of kind Binding",
		"kind: Node, namespace: a": "namespace: the kind Node is cluster-scoped",
	} {
		stall("gates: [{name: a, objects: {apiVersion: v1, expression: 'true', "+objects+"}}]", "spec.gates[0].objects."+want)
	}
	volumes, freeze := newVolumeKind(), c.serveGate(respondWith(200, ""))
	fields := "gates: [{name: freeze, http: {url: '" + freeze.URL + "', credentials: freeze}}, {name: a, " + volumes.gate("expression: 'true'") + "}]"
	r := stall(fields, "spec.gates[0].http.credentials: neither token nor ca.crt is mounted")
	r.waitMessage("Stalled", "credentials: {freeze: SECRET}")

	c.must(os.Mkdir(filepath.Join(credentials, "freeze"), 0o700))
	c.must(os.WriteFile(filepath.Join(credentials, "freeze", "token"), []byte("token"), 0o600))
	r.waitMessage("Stalled", "spec.gates[1].objects.apiVersion: the cluster does not serve "+volumes.group+"/v1")

	c.addCRD(volumes)
	c.setObject(volumes, "storage", "a", "{}")
	forbidden := "spec.gates[1].objects.kind: rollbook may not list volumes." + volumes.group +
		"; grant that with the chart's value gates.read: [{apiGroups: [" + volumes.group + "], resources: [volumes]}]"
	c.eventually(func(ctx context.Context) error {
		object, err := r.object(ctx)
		if err == nil && !strings.Contains(object.Status.Message, forbidden) {
			return fmt.Errorf("the status says: %s", object.Status.Message)
		}
		return err
	})
	// This controller has no pod, so only the status can tell.
	live, err := r.object(c.ctx)
	c.must(err)
	assert.Equal(t, live.Status.Message, c.planBlocker(fields))
	assert.Empty(t, c.witnessReport().Started)

	c.allowList(volumes)
	r.waitUpgraded("node-01")
	r.waitStatus("Complete")
	assert.Empty(t, c.planNotes(fields))
}

func TestPlanChecksTheRightsAndMountsOfTheControllersPod(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	volumes := newVolumeKind()
	c.addCRD(volumes)
	gate := "gates: [{name: a, " + volumes.gate("namespace: storage, expression: 'true'") + "}]"
	notes := c.planNotes(gate + ", notify: [{credentials: chat}]")
	assert.Contains(t, notes, "right to list volumes."+volumes.group+" was not checked, because it has no pod")
	assert.Contains(t, notes, "spec.notify[0].credentials was not checked")

	c.must(c.AddStatefulSet(c.ctx, lab.Workload{
		Namespace: ownNamespace, Name: ownApp, Labels: map[string]string{"app.kubernetes.io/name": "rollbook"},
		Edit: func(pod *corev1.PodTemplateSpec) {
			pod.Spec.ServiceAccountName = "rollbook"
			pod.Spec.Volumes = []corev1.Volume{{Name: "chat", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "chat"}}}}
			pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "chat", MountPath: "/etc/rollbook/credentials/chat"}}
		},
	}))
	c.must(c.WaitReady(c.ctx, ownNamespace, ownApp, 1))
	assert.Contains(t, c.planBlocker("notify: [{credentials: chat}, {credentials: pager}]"), "spec.notify[1].credentials: no file url is mounted in /etc/rollbook/credentials/pager")
	assert.Contains(t, c.planNotes("notify: [{credentials: chat}]"), "the files in it were not checked")
	assert.Contains(t, c.planBlocker(gate), "spec.gates[0].objects.kind: rollbook may not list volumes."+volumes.group+" in namespace storage")

	c.must(c.Grant(c.ctx, lab.Alice, rbacv1.PolicyRule{
		Verbs: []string{"list", "watch"}, APIGroups: []string{"", "apps", "policy"},
		Resources: []string{"nodes", "pods", "daemonsets", "controllerrevisions", "poddisruptionbudgets"},
	}))
	assert.Contains(t, c.planNotes(gate, "--kubeconfig", c.Kubeconfig(lab.Alice)), "because you may not create subjectaccessreviews")

	c.allowList(volumes)
	assert.Empty(t, c.planNotes(gate))
}
