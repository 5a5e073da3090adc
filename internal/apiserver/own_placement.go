package apiserver

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// ReadOwnPlacement reads where rollbook's pod can run. A 403 or 404 is not an error: it is returned as the reason why the pod cannot move.
func ReadOwnPlacement(ctx context.Context, client kubernetes.Interface, self event.Ref) (*event.OwnPlacement, error) {
	placement, err := ReadPlacement(ctx, client, self)
	if forbiddenOrNotFound(err) {
		return &event.OwnPlacement{Problem: slim.Text("it is not known where else it could run: " + err.Error())}, nil
	}
	return placement, err
}

// ReadPlacement is ReadOwnPlacement for a caller whose rights are not rollbook's, and so say nothing about the pod.
func ReadPlacement(ctx context.Context, client kubernetes.Interface, ref event.Ref) (*event.OwnPlacement, error) {
	core := client.CoreV1()
	pod, err := core.Pods(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var volumes []*corev1.PersistentVolume
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		pvc, err := core.PersistentVolumeClaims(ref.Namespace).Get(ctx, v.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if pvc.Spec.VolumeName == "" {
			continue
		}
		volume, err := core.PersistentVolumes().Get(ctx, pvc.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, volume)
	}
	return slim.OwnPlacement(pod, volumes), nil
}
