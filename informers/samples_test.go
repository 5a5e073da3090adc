package informers_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// sample is a small object that rollbook records, for a growth to enlarge.
type sample struct {
	kind   event.Kind
	object runtime.Object
	// wrap, if set, turns the enlarged object into the one that the API server has.
	wrap func(*testing.T, runtime.Object) runtime.Object
}

// longName is the longest name that the API server accepts. All samples have it, so they refer to each other.
var longName = strings.Repeat("n", 253)

const namespace = "tenant"

func samples() []sample {
	meta := func(namespace, uid string, owner ...string) metav1.ObjectMeta {
		m := metav1.ObjectMeta{Namespace: namespace, Name: longName, UID: types.UID(uid), ResourceVersion: "1"}
		for _, kind := range owner {
			m.OwnerReferences = append(m.OwnerReferences, metav1.OwnerReference{Kind: kind, UID: "set", Controller: new(true)})
		}
		return m
	}
	set := &appsv1.DaemonSet{ObjectMeta: meta(namespace, "set"), Spec: appsv1.DaemonSetSpec{
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		Template:       corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeName: longName}},
	}}
	revision := &appsv1.ControllerRevision{ObjectMeta: meta(namespace, "revision", "DaemonSet")}
	revision.Labels = map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: "hash"}
	revisionOf := func(t *testing.T, o runtime.Object) runtime.Object {
		data, err := json.Marshal(o)
		require.NoError(t, err)
		r := revision.DeepCopy()
		r.Data.Raw = data
		return r
	}
	revision.Data.Raw = []byte(`{"spec": {"template": {"spec": {"nodeName": "` + longName + `"}}}}`)
	job := &batchv1.Job{ObjectMeta: meta(namespace, "job")}
	job.Annotations = map[string]string{"rollbook.dev/for": `{"node": {"name": "` + longName + `"}}`}
	daemonPod := &corev1.Pod{ObjectMeta: meta(namespace, "daemon-pod", "DaemonSet"), Spec: corev1.PodSpec{NodeName: longName}}
	daemonPod.Name = "d" + longName[1:]
	rollout := &v1alpha1.NodeRollout{ObjectMeta: meta("", "rollout"), Spec: v1alpha1.NodeRolloutSpec{
		DaemonSets: []v1alpha1.DaemonSetGroup{{Namespace: namespace, Names: []string{longName}}},
	}}
	rollout.Finalizers = []string{v1alpha1.Finalizer}
	request := &nodeMaintenance{ObjectMeta: meta(namespace, "request")}
	request.Spec.NodeName = longName
	return []sample{
		{kind: event.Nodes, object: &corev1.Node{ObjectMeta: meta("", "node")}},
		{kind: event.Pods, object: &corev1.Pod{ObjectMeta: meta(namespace, "pod", "ReplicaSet"), Spec: corev1.PodSpec{NodeName: longName}}},
		{kind: event.Pods, object: daemonPod},
		{kind: event.DaemonSets, object: set},
		{kind: event.Revisions, object: revision},
		{kind: event.Revisions, object: set, wrap: revisionOf},
		{kind: event.Budgets, object: &policyv1.PodDisruptionBudget{ObjectMeta: meta(namespace, "pdb")}},
		{kind: event.Rollouts, object: rollout, wrap: as(v1alpha1.GroupVersion.WithKind("NodeRollout"))},
		{kind: event.ResourceClaims, object: &resourcev1.ResourceClaim{ObjectMeta: meta(namespace, "claim")}},
		{kind: event.CreateFailures, object: &corev1.Event{ObjectMeta: meta(namespace, "event"), InvolvedObject: corev1.ObjectReference{Kind: "DaemonSet", UID: "set"}}},
		{kind: event.Jobs, object: job},
		{kind: event.NodeBudgets, object: &v1alpha1.NodeBudget{ObjectMeta: meta("", "budget")}, wrap: as(v1alpha1.GroupVersion.WithKind("NodeBudget"))},
		{kind: event.NodeMaintenances, object: request, wrap: as(slim.NodeMaintenanceResource.GroupVersion().WithKind("NodeMaintenance"))},
	}
}

// nodeMaintenance has the texts and lists of NVIDIA's type. Only samples are copied, and theirs are empty.
type nodeMaintenance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		NodeName             string   `json:"nodeName"`
		RequestorID          string   `json:"requestorID"`
		AdditionalRequestors []string `json:"additionalRequestors"`
		DrainSpec            struct {
			PodSelector        string `json:"podSelector"`
			PodEvictionFilters []struct {
				ByResourceNameRegex string `json:"byResourceNameRegex"`
			} `json:"podEvictionFilters"`
		} `json:"drainSpec"`
	} `json:"spec"`
}

func (m *nodeMaintenance) DeepCopyObject() runtime.Object { return new(*m) }

// as returns a wrap for a custom resource.
func as(kind schema.GroupVersionKind) func(*testing.T, runtime.Object) runtime.Object {
	return func(t *testing.T, o runtime.Object) runtime.Object {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
		require.NoError(t, err)
		u := &unstructured.Unstructured{Object: content}
		u.SetGroupVersionKind(kind)
		return u
	}
}

func (s sample) growths() []growth { return growthsOf(reflect.TypeOf(s.object), nil) }

// grown returns the object as the API server has it after the growths.
func (s sample) grown(t *testing.T, f filling, growths ...growth) runtime.Object {
	o := s.object.DeepCopyObject()
	for _, g := range growths {
		g.apply(o, f)
	}
	if s.wrap != nil {
		return s.wrap(t, o)
	}
	return o
}

// storedSize is the size of the object in etcd.
func storedSize(t *testing.T, o runtime.Object) int {
	if message, ok := o.(interface{ Size() int }); ok {
		return message.Size()
	}
	data, err := json.Marshal(o)
	require.NoError(t, err)
	return len(data)
}

// recordSize is the size of the object's record, or 0 if rollbook ignores the object.
func recordSize(t *testing.T, o runtime.Object) int {
	var fact event.Body
	switch typed := o.(type) {
	case *corev1.Node:
		fact = slim.Node(typed)
	case *corev1.Pod:
		fact = slim.Pod(typed)
	case *appsv1.DaemonSet:
		fact = slim.DaemonSet(typed)
	case *appsv1.ControllerRevision:
		fact = slim.Revision(typed)
	case *policyv1.PodDisruptionBudget:
		fact = slim.Budget(typed)
	case *unstructured.Unstructured:
		switch typed.GetKind() {
		case "NodeBudget":
			fact = slim.NodeBudget(typed)
		case "NodeMaintenance":
			fact = slim.NodeMaintenance(typed)
		default:
			fact = slim.Rollout(typed)
		}
	case *resourcev1.ResourceClaim:
		fact = slim.ResourceClaim(typed)
	case *corev1.Event:
		fact = slim.CreateFailure(typed)
	case *batchv1.Job:
		fact = slim.Job(typed)
	}
	if reflect.ValueOf(fact).IsNil() {
		return 0
	}
	record, err := event.Encode(event.Event{Body: fact})
	require.NoError(t, err)
	return len(record)
}
