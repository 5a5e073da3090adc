package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/rollbook/rollbook/test/lab"
)

// customKind is a namespaced kind whose objects may have any fields.
type customKind struct{ group, version, kind string }

// newVolumeKind has a group of its own, because the lab keeps CRDs and their objects from one test to the next.
func newVolumeKind() customKind {
	return customKind{"g" + rand.String(6) + ".example.com", "v1", "Volume"}
}

func (k customKind) resource() string { return strings.ToLower(k.kind) + "s" }

// gate returns an objects gate's spec. The fields are in YAML's flow style, without the outer braces.
func (k customKind) gate(fields string) string {
	return fmt.Sprintf("objects: {apiVersion: %s/%s, kind: %s, %s}", k.group, k.version, k.kind, fields)
}

func (c *cluster) addCRD(k customKind) {
	c.t.Helper()
	c.must(c.Apply(c.ctx, fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {plural: %[1]s, kind: %[3]s}
  versions:
  - {name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, k.resource(), k.group, k.kind, k.version)))
}

// setObject creates or replaces an object, which has its name as the label app.
func (c *cluster) setObject(k customKind, namespace, name, status string) {
	c.t.Helper()
	c.must(c.AddNamespace(c.ctx, namespace))
	c.must(c.Apply(c.ctx, fmt.Appendf(nil, "apiVersion: %s/%s\nkind: %s\nmetadata: {namespace: %s, name: %s, labels: {app: %[5]s}}\nstatus: %s\n",
		k.group, k.version, k.kind, namespace, name, status)))
}

// allowList gives rollbook the right to list the kind, and no other right on it.
func (c *cluster) allowList(k customKind) (revoke func()) {
	c.t.Helper()
	roles := c.Client.RbacV1().ClusterRoles()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "list-" + k.group}, Rules: []rbacv1.PolicyRule{policyRule(k.group, k.resource(), "list")}}
	_, err := roles.Create(c.ctx, role, metav1.CreateOptions{})
	c.must(err)
	c.must(c.AddRole(c.ctx, lab.Rollbook, role.Name))
	return func() { c.must(roles.Delete(c.ctx, role.Name, metav1.DeleteOptions{})) }
}

func TestAnObjectsGateThatDoesNotPassSaysWhy(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	volumes := newVolumeKind()
	c.addCRD(volumes)
	revoke := c.allowList(volumes)
	c.setObject(volumes, "storage", "a", "{health: good, replicas: 3}")
	c.setObject(volumes, "storage", "b", "{health: s3cret}")
	c.setObject(volumes, "other", "c", "{}")
	c.rollbook.start()
	const healthy = `expression: 'object.status.health == "good"'`
	var r rollout
	for _, step := range []struct{ gate, answer string }{
		{volumes.gate("namespace: storage, " + healthy), "the expression is false for Volume storage/b."},
		{volumes.gate(healthy), "the expression fails on Volume other/c (the first of 2 that do not pass): the field health is missing"},
		{volumes.gate("name: b, expression: object.status.health"), "the expression fails on Volume storage/b: the result has the type string, not bool"},
		{volumes.gate("name: b, expression: 'object.status[object.status.health]'"), "the expression fails on Volume storage/b: a key that it looks up is missing"},
		{volumes.gate("namespace: storage, name: c, " + healthy), "there is no Volume named c in namespace storage."},
		{`objects: {apiVersion: v1, kind: Node, expression: 'object.kind != "Node"'}`, "the expression is false for Node node-01."},
		{volumes.gate("selector: {matchLabels: {app: d}}, expression: object.status.replicas - 1 == 2"), "there is no Volume that matches app=d."},
	} {
		r = c.applyDriverRollout("gates: [{name: storage, " + step.gate + "}]")
		r.waitMessage("Waiting", step.answer)
		assert.Contains(t, c.why("node-01"), "storage does not pass: "+step.answer)
	}

	revoke()
	r.waitMessage("Waiting", "rollbook may not list volumes."+volumes.group)
	assert.Contains(t, c.why("node-01"), "gates.read: [{apiGroups: ["+volumes.group+"], resources: [volumes]}]")
	assert.Empty(t, c.witnessReport().Started)

	c.setObject(volumes, "storage", "d", "{replicas: 3}")
	c.allowList(volumes)
	r.waitUpgraded("node-01")
	for _, e := range c.journalEvents("") {
		assert.NotContains(t, string(e.data)+e.summary, "s3cret")
	}
}

func TestForHoldsTheNextNodeWhileAnObjectStillSaysHealthy(t *testing.T) {
	const hold, notYet = 3 * time.Second, "its check succeeds, but has not yet done so for 3s"
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage(stuckImage)
	volumes := newVolumeKind()
	c.addCRD(volumes)
	c.allowList(volumes)
	c.setObject(volumes, "storage", "a", "{healthy: true}")
	c.rollbook.start()
	r := c.applyDriverRollout("gates: [{name: storage, for: " + hold.String() + ", " + volumes.gate("expression: object.status.healthy") + "}]")
	r.waitNode("node-01", "Verifying", "PodNotReady")

	// The object has said healthy for longer than the gate asks, and says otherwise only after the release.
	c.makeDriverReady("node-01", stuckImage)
	r.waitNode("node-01", "Current", "")
	r.waitMessage("Waiting", notYet)
	c.setObject(volumes, "storage", "a", "{healthy: false}")
	r.waitMessage("Waiting", "the expression is false for Volume storage/a")
	assert.Len(t, c.witnessReport().Started, 1)

	recovered := time.Now()
	c.setObject(volumes, "storage", "a", "{healthy: true}")
	r.waitMessage("Waiting", notYet)
	c.waitStarts(2)
	assert.GreaterOrEqual(t, time.Since(recovered), hold)
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
}
