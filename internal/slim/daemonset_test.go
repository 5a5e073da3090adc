package slim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDaemonSetStatusCountsDoNotChangeTheFact(t *testing.T) {
	ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "driver", Generation: 2}, Status: appsv1.DaemonSetStatus{ObservedGeneration: 2}}
	before := DaemonSet(ds)
	ds.Status = appsv1.DaemonSetStatus{ObservedGeneration: 2, DesiredNumberScheduled: 3, UpdatedNumberScheduled: 9, NumberReady: 9, NumberUnavailable: 7}
	assert.Equal(t, before, DaemonSet(ds))
	ds.Status.ObservedGeneration = 1
	assert.NotEqual(t, before, DaemonSet(ds))
}

func TestRevisionRecordsItsImages(t *testing.T) {
	owner := metav1.OwnerReference{Kind: "DaemonSet", Controller: new(true)}
	revision := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{owner}}}
	revision.Data.Raw = []byte(`{"spec":{"template":{"spec":{"initContainers":[{"image":"setup:v1"}],"containers":[{"image":"driver:v1"}]}}}}`)
	assert.Equal(t, []string{"driver:v1", "setup:v1"}, Revision(revision).Images)
}
