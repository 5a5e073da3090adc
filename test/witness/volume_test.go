package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// podWithVolume adds a pod on the node a, which then lists the volume.
func (s *story) podWithVolume(name, volume string, edits ...podEdit) {
	meta := metav1.ObjectMeta{Namespace: "ns", Name: volume}
	claim, pv := &corev1.PersistentVolumeClaim{ObjectMeta: meta}, &corev1.PersistentVolume{ObjectMeta: meta}
	claim.Spec.VolumeName, pv.Spec.CSI = volume, &corev1.CSIPersistentVolumeSource{Driver: "disks", VolumeHandle: volume}
	s.history.Claims, s.history.Volumes = append(s.history.Claims, next(s, claim)), append(s.history.Volumes, next(s, pv))
	s.pod(name, "a", append(edits, func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{lab.PVCVolume(volume)} })...)
	s.someone("a", func(n *corev1.Node) {
		n.Status.VolumesInUse = append(n.Status.VolumesInUse, corev1.UniqueVolumeName("kubernetes.io/csi/disks^"+volume))
	})
}

func TestAPodHasLeftWhenItsVolumesHave(t *testing.T) {
	const sparing = "drain: {except: {matchLabels: {app: logs}}}"
	unmount := func(s *story) {
		s.someone("a", func(n *corev1.Node) { n.Status.VolumesInUse = n.Status.VolumesInUse[1:] })
	}
	logsOn := func(volume string) func(*story) { return func(s *story) { s.podWithVolume("logs", volume) } }
	noRights := func(s *story) { s.history.ClaimsUnreadable = true }
	evicted := func(then ...func(*story)) func(*story) {
		return func(s *story) {
			s.podWithVolume("db", "data")
			s.claim("a")
			s.evict("db")
			for _, happen := range then {
				happen(s)
			}
			s.replace("a", true)
		}
	}
	ownPod := func(s *story) {
		s.podWithVolume("own", "journal", func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "rollbook" })
		s.claim("a")
	}
	moveOwnPod := func(s *story) {
		ownPod(s)
		s.rollbook("a", taint(keepOffTaint))
		s.evict("own")
		s.later()
	}
	untaint := func(s *story) { s.rollbook("a", func(n *corev1.Node) { n.Spec.Taints = nil }) }
	judgeTales(t, []tale{
		{"unmounted", "", kept, evicted(unmount)},
		{"still in use", "", DrainedFirst, evicted()},
		{"beside the volume of a pod that stays", sparing, DrainedFirst, evicted(logsOn("other"))},
		{"only that of a pod that stays", sparing, kept, evicted(logsOn("other"), unmount)},
		{"shared with a pod that stays", sparing, kept, evicted(logsOn("data"))},
		{"without rights, and no claim stays", "", DrainedFirst, evicted(noRights)},
		{"without rights, and a claim stays", sparing, kept, evicted(noRights, logsOn("other"))},
		{"a claim of the first release", "", kept, func(s *story) {
			s.podWithVolume("db", "data")
			s.pod("web", "a", hasFailed, terminating)
			s.someone("a", cordon, mark(claimed, ours))
			s.evict("db")
			s.replace("a", true)
		}},
		{"rollbook stays with its journal", "", kept, func(s *story) { ownPod(s); s.replace("a", true) }},
		{"rollbook moves", "", kept, func(s *story) { moveOwnPod(s); unmount(s); untaint(s); s.replace("a", true); s.release("a") }},
		{"rollbook's journal is still in use", "", DrainedFirst, func(s *story) { moveOwnPod(s); untaint(s); s.replace("a", true) }},
		{"the taint that kept rollbook off is left", "", Successor, func(s *story) { moveOwnPod(s); unmount(s); s.replace("a", true) }},
	})
}
