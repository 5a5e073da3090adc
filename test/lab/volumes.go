package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// csiDriver is only a name. No such driver runs.
const csiDriver = "lab.rollbook.dev"

// Volume describes a PVC and the CSI PersistentVolume that is bound to it. Both have the same name.
type Volume struct {
	// Namespace is the PVC's. The default is "default".
	Namespace, Name string
	// Nodes are the only ones that can mount the volume. The default is all.
	Nodes []string
}

// InUseName is how a node lists the volume in volumesInUse.
func (v Volume) InUseName() corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName("kubernetes.io/csi/" + csiDriver + "^" + v.Name)
}

// PVCVolume returns the entry in a pod's spec.volumes that refers to the named PVC.
func PVCVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}
}

// AddVolume creates a PVC and its PersistentVolume, for [Workload.PVC]. A node reports the volume in use until
// just after its pod is gone.
func (l *Lab) AddVolume(ctx context.Context, v Volume) error {
	if err := l.AddNamespace(ctx, v.namespace()); err != nil {
		return err
	}
	l.ReportVolumes()
	return v.Create(ctx, l.Client)
}

// WaitInUse waits until the node lists the volume.
func (l *Lab) WaitInUse(ctx context.Context, v Volume, name string) error {
	return Wait(ctx, func(ctx context.Context) error {
		node, err := l.Node(ctx, name)
		if err == nil && !slices.Contains(node.Status.VolumesInUse, v.InUseName()) {
			return fmt.Errorf("node %s lists %v, and not the volume %s", name, node.Status.VolumesInUse, v.Name)
		}
		return err
	})
}

// Create creates the PVC and its PersistentVolume in any cluster. It binds them itself, so it needs
// no volume controller.
func (v Volume) Create(ctx context.Context, client kubernetes.Interface) error {
	if _, err := client.CoreV1().PersistentVolumes().Create(ctx, v.pv(), metav1.CreateOptions{}); err != nil {
		return err
	}
	pvcs := client.CoreV1().PersistentVolumeClaims(v.namespace())
	if _, err := pvcs.Create(ctx, v.pvc(), metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err := pvcs.Patch(ctx, v.Name, types.MergePatchType, []byte(`{"status":{"phase":"Bound"}}`), metav1.PatchOptions{}, "status")
	return err
}

func (v Volume) namespace() string { return cmp.Or(v.Namespace, metav1.NamespaceDefault) }

var (
	volumeSize  = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	volumeModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

func (v Volume) pv() *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: v.Name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:               volumeSize,
			AccessModes:            volumeModes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: v.Name}},
		},
	}
	if len(v.Nodes) > 0 {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: v.Nodes}},
		}}}}
	}
	return pv
}

func (v Volume) pvc() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		// The scheduler treats a PVC as bound only if it has this annotation.
		ObjectMeta: metav1.ObjectMeta{Name: v.Name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName:       v.Name,
			StorageClassName: new(""),
			AccessModes:      volumeModes,
			Resources:        corev1.VolumeResourceRequirements{Requests: volumeSize},
		},
	}
}
