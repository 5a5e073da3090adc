package slim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
)

// maxPVCs is more volumes than a node can attach. Each costs a request when a drain is confirmed, and
// the name of an ephemeral one repeats the pod's, so the names can be several times as large as the pod.
const maxPVCs = 256

// volumes returns the names of a pod's PVCs, and whether it attaches a disk without a PVC.
// A pod with too many PVCs counts as one that does, which means that its volumes are unknown.
func volumes(p *corev1.Pod) (claims []string, inlineDisk bool) {
	for i := range p.Spec.Volumes {
		switch v := &p.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claims = append(claims, v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil:
			claims = append(claims, p.Name+"-"+v.Name)
		case v.ISCSI != nil, v.FC != nil, v.RBD != nil, v.AWSElasticBlockStore != nil, v.GCEPersistentDisk != nil,
			v.AzureDisk != nil, v.AzureFile != nil, v.Cinder != nil, v.VsphereVolume != nil, v.PortworxVolume != nil, v.FlexVolume != nil:
			inlineDisk = true
		}
		if len(claims) > maxPVCs {
			return nil, true
		}
	}
	return sortedSet(claims), inlineDisk
}

// VolumeName returns the name that the volume has in a node's status.volumesInUse. name is empty for a type of
// volume that is never listed there. known is false for in-tree disks, which each have their own naming scheme.
func VolumeName(pv *corev1.PersistentVolume) (name string, known bool) {
	if csi := pv.Spec.CSI; csi != nil {
		return "kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle, true
	}
	return "", pv.Spec.Local != nil || pv.Spec.HostPath != nil || pv.Spec.NFS != nil
}

// OwnPlacement returns where rollbook's own pod can run, given the volumes of its PVCs.
func OwnPlacement(p *corev1.Pod, claimed []*corev1.PersistentVolume) *event.OwnPlacement {
	// nodeName was set by the scheduler, and does not restrict the pod's replacement.
	spec := p.Spec
	spec.NodeName = ""
	placement := &event.OwnPlacement{Pod: selection(&spec)}
	placement.Pod.Tolerations = tolerations(spec.Tolerations)
	keepOff := event.Taint{Key: event.KeepOffKey, Effect: string(corev1.TaintEffectNoSchedule)}
	switch owner := metav1.GetControllerOfNoCopy(p); {
	case owner == nil || owner.Kind != "StatefulSet":
		return &event.OwnPlacement{Problem: "no StatefulSet would recreate it under its name"}
	case len(claimed) == 0:
		return &event.OwnPlacement{Problem: "it has no PersistentVolume, so its journal would not move with it"}
	case slices.ContainsFunc(placement.Pod.Tolerations, keepOff.ToleratedBy):
		return &event.OwnPlacement{Problem: "it tolerates the taint " + event.KeepOffKey + ", so nothing would keep it off the node"}
	}
	for _, pv := range claimed {
		var volumeSpec corev1.PodSpec
		if pv.Spec.NodeAffinity != nil {
			volumeSpec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: pv.Spec.NodeAffinity.Required}}
		}
		if pv.Spec.HostPath != nil && len(requiredTerms(volumeSpec.Affinity)) == 0 {
			return &event.OwnPlacement{Problem: "its volume " + pv.Name + " is a folder of the node"}
		}
		placement.Volumes = append(placement.Volumes, selection(&volumeSpec))
	}
	return placement
}
