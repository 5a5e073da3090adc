package control

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestTheOwnerOfADaemonSetIsNamed(t *testing.T) {
	type marks = map[string]string
	helm := marks{"meta.helm.sh/release-name": "gpu", "meta.helm.sh/release-namespace": "tools"}
	for want, meta := range map[string]metav1.ObjectMeta{
		"": {Labels: marks{"app.kubernetes.io/instance": "gpu"}},

		"the operator of ClusterPolicy p": {Annotations: helm, OwnerReferences: []metav1.OwnerReference{{Kind: "ClusterPolicy", Name: "p"}}},
		"Flux's HelmRelease flux/gpu":     {Annotations: helm, Labels: marks{"helm.toolkit.fluxcd.io/name": "gpu", "helm.toolkit.fluxcd.io/namespace": "flux"}},
		"Flux's Kustomization infra":      {Labels: marks{"kustomize.toolkit.fluxcd.io/name": "infra"}},
		"Argo CD's Application a":         {Annotations: marks{"argocd.argoproj.io/tracking-id": "a:apps/DaemonSet:gpu/driver"}},
		"Argo CD's Application b":         {Labels: marks{"argocd.argoproj.io/instance": "b"}},
		"Argo CD's Application c":         {Labels: marks{"app.kubernetes.io/instance": "c"}, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "argocd-controller"}}},
		"the Helm release gpu":            {Annotations: helm},
		"a Helm chart":                    {Labels: marks{"app.kubernetes.io/managed-by": "Helm"}},
	} {
		who, revert := ownerOf(&appsv1.DaemonSet{ObjectMeta: meta})
		assert.Equal(t, want, who)
		assert.Equal(t, want == "", revert == "", want)
	}
}

func setOf(image, chart string) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{UID: "set"}}
	set.Spec.Template.Labels = map[string]string{"chart": chart}
	set.Spec.Template.Spec.Containers = []corev1.Container{{Image: image}}
	return set
}

// revisionsOf numbers the templates from 1, and dates each by its number.
func revisionsOf(t *testing.T, sets ...*appsv1.DaemonSet) (revisions []appsv1.ControllerRevision) {
	for i, set := range sets {
		data, err := json.Marshal(set)
		require.NoError(t, err)
		revisions = append(revisions, appsv1.ControllerRevision{Revision: int64(i + 1), Data: runtime.RawExtension{Raw: data}, ObjectMeta: metav1.ObjectMeta{
			CreationTimestamp: metav1.Unix(int64(i+1), 0),
			Labels:            map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: set.Spec.Template.Spec.Containers[0].Image + set.Spec.Template.Labels["chart"]},
			OwnerReferences:   []metav1.OwnerReference{{Kind: "DaemonSet", UID: set.UID, Controller: new(true)}},
		}})
	}
	return revisions
}

func TestThePreviousRevisionIsTheNewestThatDiffersInMoreThanIgnoredLabels(t *testing.T) {
	a, b, bumped, foreign := setOf("a", "1"), setOf("b", "1"), setOf("b", "2"), setOf("x", "1")
	foreign.UID = "another"
	for name, c := range map[string]struct {
		live     *appsv1.DaemonSet
		recorded []*appsv1.DaemonSet
		previous int64
	}{
		"never changed":                     {a, []*appsv1.DaemonSet{a}, 0},
		"only bumped":                       {bumped, []*appsv1.DaemonSet{b, bumped}, 0},
		"changed and bumped":                {bumped, []*appsv1.DaemonSet{a, b, bumped}, 1},
		"a change that is not yet recorded": {b, []*appsv1.DaemonSet{a}, 1},
		"a revert that is not yet recorded": {a, []*appsv1.DaemonSet{a, b}, 2},
		"another DaemonSet's":               {a, []*appsv1.DaemonSet{foreign, a}, 0},
	} {
		var previous int64
		if h := readHistory(c.live, revisionsOf(t, c.recorded...), []string{"chart"}); len(h.earlier) > 0 {
			previous = h.earlier[0][0].Revision
		}
		assert.Equal(t, c.previous, previous, name)
	}
}

func TestAChangeIsDatedByItsOwnRevision(t *testing.T) {
	revisions := revisionsOf(t, setOf("a", "1"), setOf("b", "1"), setOf("b", "2"))
	h := readHistory(setOf("b", "2"), revisions, []string{"chart"})
	assert.Equal(t, time.Unix(2, 0), h.changed().time, "a later bump does not count")
	h.current[1].ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.Unix(9, 0))}}
	assert.Equal(t, time.Unix(9, 0), h.changed().time, "a revision that was used again")
}

func TestASecondRevisionOfATemplateIsNoChange(t *testing.T) {
	a, b := setOf("a", "1"), setOf("b", "1")
	h := readHistory(b, revisionsOf(t, a, b, b), nil)
	assert.EqualValues(t, 1, h.earlier[0][0].Revision)
	assert.EqualValues(t, 2, h.exact.Revision)
	assert.EqualValues(t, 2, h.changed().time.Unix())
}
