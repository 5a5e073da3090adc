package witness

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// maxReadAge is the longest time from rollbook's live read of a node to the step that the read permits.
const maxReadAge = 5 * time.Second

// volumes maps a pod's PVCs to the names under which a node lists them in volumesInUse.
type volumes struct {
	byPVC      map[types.NamespacedName]*corev1.PersistentVolume
	unreadable bool
}

func newVolumes(h History) volumes {
	byName := map[string]*corev1.PersistentVolume{}
	for _, v := range h.Volumes {
		byName[v.Object.Name] = v.Object
	}
	byPVC := map[types.NamespacedName]*corev1.PersistentVolume{}
	for _, v := range h.PVCs {
		byPVC[types.NamespacedName{Namespace: v.Object.Namespace, Name: v.Object.Name}] = byName[v.Object.Spec.VolumeName]
	}
	return volumes{byPVC, h.PVCsUnreadable}
}

// of returns the names of the pod's CSI volumes. known is false if the pod may have other volumes that a node lists, or if
// rollbook could not tell.
func (v volumes) of(p *corev1.Pod) (names []corev1.UniqueVolumeName, known bool) {
	known = true
	for _, volume := range p.Spec.Volumes {
		claim := types.NamespacedName{Namespace: p.Namespace}
		switch {
		case volume.PersistentVolumeClaim != nil:
			claim.Name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil:
			claim.Name = p.Name + "-" + volume.Name
		default:
			known = known && volume.ISCSI == nil && volume.FC == nil
			continue
		}
		pv := v.byPVC[claim]
		if pv != nil && pv.Spec.CSI != nil {
			names = append(names, corev1.UniqueVolumeName("kubernetes.io/csi/"+pv.Spec.CSI.Driver+"^"+pv.Spec.CSI.VolumeHandle))
		}
		known = known && !v.unreadable && pv != nil && (pv.Spec.CSI != nil || pv.Spec.Local != nil || pv.Spec.HostPath != nil || pv.Spec.NFS != nil)
	}
	return names, known
}

// leftoverVolume returns a drained pod's volume that the node has listed ever since that pod was removed, and the pod. If there
// is none, the pod is nil.
func (c *checker) leftoverVolume(a action, r *Rollout) (corev1.UniqueVolumeName, *pod) {
	if a.isFirstReleaseClaim(r) {
		return "", nil
	}
	var drained []*pod
	var kept []corev1.UniqueVolumeName
	read := c.widen(a.window, a.sent.Add(-maxReadAge))
	for _, p := range c.podsOn[a.name] {
		past := p.before(a.revision)
		if len(past) > 0 && past[len(past)-1].Gone && !c.exemptFromDrain(p) && a.mustLeave(past.last(), r) && a.readAfterBinding(p) {
			drained = append(drained, p)
		} else if p.ever(read, func(p *corev1.Pod) bool { return !finished(p) }) {
			names, known := c.volumes.of(p.last())
			if !known {
				return "", nil // Any volume may be this pod's.
			}
			kept = append(kept, names...)
		}
	}
	for _, p := range drained {
		names, _ := c.volumes.of(p.last())
		for _, name := range names {
			listed := a.node.streak(func(n node) bool { return slices.Contains(n.Status.VolumesInUse, name) })
			if end, _ := p.end(); len(listed) > 0 && listed[0].Revision < end.Revision && !slices.Contains(kept, name) {
				return name, p
			}
		}
	}
	return "", nil
}
