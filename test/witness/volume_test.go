package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// podWithVolume adds a pod on the node a, which then lists the volume.
func (s *historyBuilder) podWithVolume(name, volume string, edits ...podEdit) {
	meta := metav1.ObjectMeta{Namespace: "ns", Name: volume}
	claim, pv := &corev1.PersistentVolumeClaim{ObjectMeta: meta}, &corev1.PersistentVolume{ObjectMeta: meta}
	claim.Spec.VolumeName, pv.Spec.CSI = volume, &corev1.CSIPersistentVolumeSource{Driver: "disks", VolumeHandle: volume}
	s.history.PVCs, s.history.Volumes = append(s.history.PVCs, next(s, claim)), append(s.history.Volumes, next(s, pv))
	s.addPod(name, "a", append(edits, func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{lab.PVCVolume(volume)} })...)
	s.editNode("a", func(n *corev1.Node) {
		n.Status.VolumesInUse = append(n.Status.VolumesInUse, corev1.UniqueVolumeName("kubernetes.io/csi/disks^"+volume))
	})
}

func TestAPodHasLeftWhenItsVolumesHave(t *testing.T) {
	const exceptLogs = "drain: {except: {matchLabels: {app: logs}}}"
	unmount := func(s *historyBuilder) {
		s.editNode("a", func(n *corev1.Node) { n.Status.VolumesInUse = n.Status.VolumesInUse[1:] })
	}
	logsOn := func(volume string) func(*historyBuilder) {
		return func(s *historyBuilder) { s.podWithVolume("logs", volume) }
	}
	noRights := func(s *historyBuilder) { s.history.PVCsUnreadable = true }
	evicted := func(then ...func(*historyBuilder)) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.podWithVolume("db", "data")
			s.claim("a")
			s.evict("db")
			for _, happen := range then {
				happen(s)
			}
			s.replace("a", true)
		}
	}
	ownPod := func(s *historyBuilder) {
		s.podWithVolume("own", "journal", func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "rollbook" })
		s.claim("a")
	}
	moveOwnPod := func(s *historyBuilder) {
		ownPod(s)
		s.rollbookEdits("a", taint(keepOffTaint))
		s.evict("own")
		s.waitOutLag()
	}
	untaint := func(s *historyBuilder) { s.rollbookEdits("a", func(n *corev1.Node) { n.Spec.Taints = nil }) }
	runCases(t, []testCase{
		{"unmounted", "", noViolation, evicted(unmount)},
		{"still in use", "", DrainedFirst, evicted()},
		{"beside the volume of a pod that stays", exceptLogs, DrainedFirst, evicted(logsOn("other"))},
		{"only that of a pod that stays", exceptLogs, noViolation, evicted(logsOn("other"), unmount)},
		{"shared with a pod that stays", exceptLogs, noViolation, evicted(logsOn("data"))},
		{"without rights, and no claim stays", "", DrainedFirst, evicted(noRights)},
		{"without rights, and a claim stays", exceptLogs, noViolation, evicted(noRights, logsOn("other"))},
		{"a claim of the first release", "", noViolation, func(s *historyBuilder) {
			s.podWithVolume("db", "data")
			s.addPod("web", "a", hasFailed, terminating)
			s.editNode("a", cordon, mark(claimed, ours))
			s.evict("db")
			s.replace("a", true)
		}},
		{"rollbook stays with its journal", "", noViolation, func(s *historyBuilder) { ownPod(s); s.replace("a", true) }},
		{"rollbook moves", "", noViolation, func(s *historyBuilder) { moveOwnPod(s); unmount(s); untaint(s); s.replace("a", true); s.release("a") }},
		{"rollbook's journal is still in use", "", DrainedFirst, func(s *historyBuilder) { moveOwnPod(s); untaint(s); s.replace("a", true) }},
		{"the taint that kept rollbook off is left", "", Successor, func(s *historyBuilder) { moveOwnPod(s); unmount(s); s.replace("a", true) }},
	})
}
