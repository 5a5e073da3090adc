package slim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func TestARebootRequestCountsOnlyInItsOwnBoot(t *testing.T) {
	for _, c := range []struct {
		annotation, bootID string
		want               event.RebootRequest
	}{
		{"7f3a", "7f3a", event.RebootRequired},
		{" 7F3A\n", "7f3a", event.RebootRequired},
		{"0b1c", "7f3a", ""},
		{"true", "7f3a", ""},
		{"", "", ""},
		{"stale", "7f3a", event.RebootStale},
	} {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.RebootRequired: c.annotation}}}
		n.Status.NodeInfo.BootID = c.bootID
		assert.Equal(t, c.want, slim.Node(n).Reboot, "%q in boot %q", c.annotation, c.bootID)
	}
}

func TestKuredsLockIsReadInBothOfItsForms(t *testing.T) {
	for annotation, want := range map[string]string{
		`{"nodeID":"n1","metadata":{"unschedulable":false},"created":"2026-01-02T03:04:05Z","TTL":0}`: "n1",
		`{"maxOwners":2,"locks":[{"nodeID":"n2"},{"nodeID":"n3"}]}`:                                   "n2",
		`{"maxOwners":2,"locks":[]}`: "",
		`not JSON`:                   "",
	} {
		ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"weave.works/kured-node-lock": annotation}}}
		assert.Equal(t, want, slim.DaemonSet(ds).KuredLock, annotation)
	}
}
