package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

const (
	maintenanceCRD       = "../../deploy/chart/files/nodemaintenance-crd.yaml"
	maintenanceFinalizer = "maintenance.nvidia.com/finalizer"
	// servesRequests is the first field of a spec, in YAML's flow style.
	servesRequests = "maintenance: {nodeMaintenance: true}, "
)

// The rights of the chart's nodeMaintenance.enabled. Package install tests the chart's own rules.
var (
	readsRequests  = policyRule(lab.NodeMaintenances.Group, "nodemaintenances", "get", "list", "watch")
	patchesRequest = policyRule(lab.NodeMaintenances.Group, "nodemaintenances", "patch")
	patchesAnswer  = policyRule(lab.NodeMaintenances.Group, "nodemaintenances/status", "patch")
)

// enableRequests does what the chart's nodeMaintenance.enabled does.
func (c *cluster) enableRequests() {
	c.t.Helper()
	c.installRequestCRD()
	c.allowRollbook(readsRequests, patchesRequest, patchesAnswer)
}

// installRequestCRD also has every grant checked at the end of the test.
func (c *cluster) installRequestCRD() {
	c.t.Helper()
	c.must(c.ApplyFiles(c.ctx, maintenanceCRD))
	c.must(c.AddNamespace(c.ctx, gpu))
	c.checkGrantsAtEnd()
}

func (c *cluster) allowRollbook(rules ...rbacv1.PolicyRule) {
	c.t.Helper()
	role, err := c.Client.RbacV1().ClusterRoles().Create(c.ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "requests-"}, Rules: rules}, metav1.CreateOptions{})
	c.must(err)
	c.must(c.AddRole(c.ctx, lab.Rollbook, role.Name))
}

// maintenanceObject is a NodeMaintenance as its requestor reads it.
type maintenanceObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func decodeMaintenance(u *unstructured.Unstructured) (m maintenanceObject, err error) {
	return m, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &m)
}

// ready returns the condition Ready, which is empty if there is none.
func (m maintenanceObject) ready() metav1.Condition {
	if found := meta.FindStatusCondition(m.Status.Conditions, "Ready"); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// nodeRequest is a handle to a NodeMaintenance in the namespace gpu.
type nodeRequest struct {
	c    *cluster
	name string
}

func (c *cluster) maintenances() dynamic.ResourceInterface {
	return c.Dynamic.Resource(lab.NodeMaintenances).Namespace(gpu)
}

// requestNode creates a NodeMaintenance. The rest of its spec is given as for applyDriverRollout.
func (c *cluster) requestNode(name, node, fields string) nodeRequest {
	c.t.Helper()
	var u unstructured.Unstructured
	c.must(yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: maintenance.nvidia.com/v1alpha1, kind: NodeMaintenance, metadata: {name: %s},
		spec: {requestorID: nic.example.com, nodeName: %s, %s}}`, name, node, fields), &u))
	_, err := c.maintenances().Create(c.ctx, &u, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	c.must(err)
	return nodeRequest{c, name}
}

func (r nodeRequest) get(ctx context.Context) (maintenanceObject, error) {
	u, err := r.c.maintenances().Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return maintenanceObject{}, err
	}
	return decodeMaintenance(u)
}

func (r nodeRequest) object() maintenanceObject {
	r.c.t.Helper()
	m, err := r.get(r.c.ctx)
	r.c.must(err)
	return m
}

// waitAnswer waits until the condition Ready has the reason, and a message that contains the text.
func (r nodeRequest) waitAnswer(reason, text string) (m maintenanceObject) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) (err error) {
		m, err = r.get(ctx)
		ready := m.ready()
		if err == nil && (ready.Reason != reason || !strings.Contains(ready.Message, text) || (ready.Status == metav1.ConditionTrue) != (reason == "Ready")) {
			return fmt.Errorf("%s has the answer %+v, want %s with %q", r.name, ready, reason, text)
		}
		return err
	})
	return m
}

func (r nodeRequest) patch(patch string) {
	r.c.t.Helper()
	_, err := r.c.maintenances().Patch(r.c.ctx, r.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	r.c.must(err)
}

// setCondition writes one condition as someone other than rollbook, and leaves the others.
func (r nodeRequest) setCondition(kind, status, reason, message string) {
	r.c.t.Helper()
	body := fmt.Appendf(nil, `{"apiVersion": "maintenance.nvidia.com/v1alpha1", "kind": "NodeMaintenance", "status": {"conditions": [
		{"type": %q, "status": %q, "reason": %q, "message": %q, "lastTransitionTime": "2027-01-01T00:00:00Z"}]}}`, kind, status, reason, message)
	_, err := r.c.maintenances().Patch(r.c.ctx, r.name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "other-" + kind, Force: new(true)}, "status")
	r.c.must(err)
}

// remove deletes the request, and does not wait for its finalizer.
func (r nodeRequest) remove() {
	r.c.t.Helper()
	r.c.must(r.c.maintenances().Delete(r.c.ctx, r.name, metav1.DeleteOptions{}))
}

func (r nodeRequest) waitRemoved() {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		m, err := r.get(ctx)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(fmt.Errorf("%s is still there, with the answer %+v", r.name, m.ready()), err)
	})
}

// writes returns rollbook's writes to the request.
func (r nodeRequest) writes() lab.Requests {
	r.c.t.Helper()
	return r.c.requests(func(q lab.Request) bool { return q.Resource == "nodemaintenances" && q.Name == r.name && q.Writes() })
}

// checkGrantsAtEnd watches the requests, and compares them with their nodes as those were at the same revision of etcd.
// When a request becomes Ready, it must have the finalizer and the claim must list it. When it disappears, the claim must not.
func (c *cluster) checkGrantsAtEnd() {
	c.t.Helper()
	ctx := context.WithoutCancel(c.ctx)
	list, err := c.maintenances().List(ctx, metav1.ListOptions{})
	c.must(err)
	watcher, err := c.maintenances().Watch(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	c.must(err)
	recorded := make(chan []watch.Event)
	go func() {
		var changes []watch.Event
		for change := range watcher.ResultChan() {
			changes = append(changes, change)
		}
		recorded <- changes
	}()
	c.t.Cleanup(func() {
		watcher.Stop()
		changes := <-recorded
		history, err := c.witness.History(ctx)
		c.must(err)
		wasReady := map[types.UID]bool{}
		for _, change := range changes {
			u, isObject := change.Object.(*unstructured.Unstructured)
			if !isObject || change.Type == watch.Error {
				continue
			}
			m, err := decodeMaintenance(u)
			c.must(err)
			revision, err := strconv.ParseInt(m.ResourceVersion, 10, 64)
			c.must(err)
			node := &corev1.Node{}
			for _, v := range history.Nodes {
				if v.Object.Name == m.Spec.NodeName && v.Revision <= revision {
					if node = v.Object; v.Gone {
						node = &corev1.Node{}
					}
				}
			}
			listed, ready := strings.Contains(node.Annotations[v1alpha1.Claim], string(m.UID)), m.ready().Reason == "Ready" && m.ready().Message != forgedAnswer
			if change.Type == watch.Deleted {
				assert.False(c.t, listed, "%s disappeared while it had its node", m.Name)
			} else if ready && !wasReady[m.UID] {
				assert.True(c.t, listed && slices.Contains(m.Finalizers, maintenanceFinalizer), "%s became Ready too early", m.Name)
			}
			wasReady[m.UID] = ready
		}
	})
}

// forgedAnswer is the message of a condition Ready that a test has written.
const forgedAnswer = "not from rollbook"
