package witness

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// readLife is the longest from rollbook's live read of a node to the step that it permits.
const readLife = 5 * time.Second

// volumes tells under which names a node lists a pod's volumes.
type volumes struct {
	ofClaim    map[types.NamespacedName]*corev1.PersistentVolume
	unreadable bool
}

func newVolumes(h History) volumes {
	byName := map[string]*corev1.PersistentVolume{}
	for _, v := range h.Volumes {
		byName[v.Object.Name] = v.Object
	}
	ofClaim := map[types.NamespacedName]*corev1.PersistentVolume{}
	for _, v := range h.Claims {
		ofClaim[types.NamespacedName{Namespace: v.Object.Namespace, Name: v.Object.Name}] = byName[v.Object.Spec.VolumeName]
	}
	return volumes{ofClaim, h.ClaimsUnreadable}
}

// of returns the names of the pod's CSI volumes, and whether rollbook could tell that it has no others that a node lists.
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
		pv := v.ofClaim[claim]
		if pv != nil && pv.Spec.CSI != nil {
			names = append(names, corev1.UniqueVolumeName("kubernetes.io/csi/"+pv.Spec.CSI.Driver+"^"+pv.Spec.CSI.VolumeHandle))
		}
		known = known && !v.unreadable && pv != nil && (pv.Spec.CSI != nil || pv.Spec.Local != nil || pv.Spec.HostPath != nil || pv.Spec.NFS != nil)
	}
	return names, known
}

// leftoverVolume returns a volume that the node has listed ever since a drained pod went, and that pod, if there is one.
func (j *judge) leftoverVolume(a act, r *Rollout) (corev1.UniqueVolumeName, *pod) {
	if a.underFirstRules(r) {
		return "", nil
	}
	var drained []*pod
	var kept []corev1.UniqueVolumeName
	read := j.widen(a.window, a.sent.Add(-readLife))
	for _, p := range j.podsOn[a.name] {
		past := p.before(a.revision)
		if len(past) > 0 && past[len(past)-1].Gone && !j.exempt(p) && a.mustLeave(past.last(), r) && a.readAfterBinding(p) {
			drained = append(drained, p)
		} else if p.ever(read, func(p *corev1.Pod) bool { return !finished(p) }) {
			names, known := j.volumes.of(p.last())
			if !known {
				return "", nil // Any volume may be this pod's.
			}
			kept = append(kept, names...)
		}
	}
	for _, p := range drained {
		names, _ := j.volumes.of(p.last())
		for _, name := range names {
			listed := a.node.streak(func(n node) bool { return slices.Contains(n.Status.VolumesInUse, name) })
			if end, _ := p.end(); len(listed) > 0 && listed[0].Revision < end.Revision && !slices.Contains(kept, name) {
				return name, p
			}
		}
	}
	return "", nil
}
