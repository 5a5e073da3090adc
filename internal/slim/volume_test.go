package slim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

var onCSI = corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "driver.longhorn.io", VolumeHandle: "pvc-1"}}

// volumeIn returns a volume that is limited to the zone, unless zone is empty.
func volumeIn(zone string, source corev1.PersistentVolumeSource) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source}}
	if zone != "" {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
		}}}}
	}
	return pv
}

func TestVolumeNameIsKnownOnlyForCSI(t *testing.T) {
	name, known := slim.VolumeName(volumeIn("", onCSI))
	assert.Equal(t, "kubernetes.io/csi/driver.longhorn.io^pvc-1", name)
	assert.True(t, known)

	name, known = slim.VolumeName(volumeIn("", corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{}}))
	assert.Empty(t, name)
	assert.True(t, known)

	_, known = slim.VolumeName(volumeIn("", corev1.PersistentVolumeSource{ISCSI: &corev1.ISCSIPersistentVolumeSource{}}))
	assert.False(t, known)
}

func TestPodPVCsIncludeEphemeralVolumes(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0"}, Spec: corev1.PodSpec{NodeName: "a", Volumes: []corev1.Volume{
		{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}},
		{Name: "x", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
	}}}
	assert.Equal(t, []string{"data", "db-0-scratch"}, slim.Pod(pod).PVCs)
	assert.False(t, slim.Pod(pod).InlineDisk)
}

func TestWhereRollbooksOwnPodCanMove(t *testing.T) {
	other := &event.Node{Ref: event.Ref{Name: "b"}, Labels: event.Labels{{Key: "zone", Value: "x"}}}
	asIs := func(*corev1.Pod) {}
	for name, c := range map[string]struct {
		volume *corev1.PersistentVolume
		edit   func(*corev1.Pod)
		fits   bool
	}{
		"a volume for any node":     {volumeIn("", onCSI), asIs, true},
		"a volume in that zone":     {volumeIn("x", onCSI), asIs, true},
		"a volume in another zone":  {volumeIn("y", onCSI), asIs, false},
		"a folder of the node":      {volumeIn("", corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{}}), asIs, false},
		"no volume":                 {nil, asIs, false},
		"no StatefulSet":            {volumeIn("", onCSI), func(p *corev1.Pod) { p.OwnerReferences = nil }, false},
		"a selector of other nodes": {volumeIn("", onCSI), func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"zone": "y"} }, false},
		"a toleration of all taints": {volumeIn("", onCSI), func(p *corev1.Pod) {
			p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		}, false},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a"}}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Controller: new(true)}}
		c.edit(pod)
		var volumes []*corev1.PersistentVolume
		if c.volume != nil {
			volumes = append(volumes, c.volume)
		}
		assert.Equal(t, c.fits, slim.OwnPlacement(pod, volumes).Fits(other), name)
	}
}
