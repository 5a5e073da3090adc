package lab

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// reportVolumesEvery corresponds to a kubelet's 10 s interval between node status updates.
const reportVolumesEvery = 100 * time.Millisecond

type volumeNames = []corev1.UniqueVolumeName

// mounts maintains the nodes' status.volumesInUse. A kwok stage cannot do that, because it sees only one pod, and
// a node lists the volumes of all its pods.
type mounts struct {
	mu sync.Mutex
	// stop is nil unless the reports run.
	stop func()
	kept volumeNames
}

// ReportVolumes makes the nodes list their pods' volumes in volumesInUse, until the next Reset. It assumes that
// every PVC was created from a [Volume]. It polls, so it is off until a test or [Lab.AddVolume] calls it.
func (l *Lab) ReportVolumes() {
	l.mounts.mu.Lock()
	defer l.mounts.mu.Unlock()
	if l.mounts.stop != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	l.mounts.stop = func() { cancel(); running.Wait() }
	running.Go(func() {
		listed := map[string]volumeNames{}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(reportVolumesEvery):
				l.syncVolumesInUse(ctx, listed)
			}
		}
	})
}

// KeepVolumeInUse keeps a volume listed on its node after its pod has gone, until release is called.
func (l *Lab) KeepVolumeInUse(v Volume) (release func()) {
	m := &l.mounts
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kept = append(m.kept, v.InUseName())
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.kept = slices.DeleteFunc(m.kept, func(name corev1.UniqueVolumeName) bool { return name == v.InUseName() })
	}
}

func (m *mounts) isKept(name corev1.UniqueVolumeName) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.kept, name)
}

func (m *mounts) reset() {
	m.mu.Lock()
	stop := m.stop
	m.stop, m.kept = nil, nil
	m.mu.Unlock()
	if stop != nil {
		stop()
	}
}

// syncVolumesInUse updates each node's volumesInUse, and records the result in listed. A failed update is
// retried on the next call.
func (l *Lab) syncVolumesInUse(ctx context.Context, listed map[string]volumeNames) {
	pods, err := l.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	inUse := map[string]volumeNames{}
	for node, names := range listed {
		inUse[node] = slices.DeleteFunc(slices.Clone(names), func(name corev1.UniqueVolumeName) bool { return !l.mounts.isKept(name) })
	}
	for _, pod := range pods {
		for _, volume := range pod.Spec.Volumes {
			if pvc := volume.PersistentVolumeClaim; pvc != nil && (!ended(&pod) || pod.DeletionTimestamp != nil) {
				inUse[pod.Spec.NodeName] = append(inUse[pod.Spec.NodeName], Volume{Name: pvc.ClaimName}.InUseName())
			}
		}
	}
	for node, names := range inUse {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		if !slices.Equal(names, listed[node]) && l.setVolumesInUse(ctx, node, names) == nil {
			listed[node] = names
		}
	}
}

func (l *Lab) setVolumesInUse(ctx context.Context, node string, names volumeNames) error {
	list, err := json.Marshal(names)
	if err == nil {
		patch := []byte(`{"status":{"volumesInUse":` + string(list) + `}}`)
		_, err = l.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}
