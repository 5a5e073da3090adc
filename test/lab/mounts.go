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

// reportVolumesEvery stands for the 10 s between a kubelet's reports of its node.
const reportVolumesEvery = 100 * time.Millisecond

type volumeNames = []corev1.UniqueVolumeName

// mounts keeps the nodes' volumesInUse, which no stage can: a stage sees one pod, and a node lists the volumes of all.
type mounts struct {
	mu sync.Mutex
	// stop is nil unless the reports run.
	stop func()
	kept volumeNames
}

// ReportVolumes has the nodes list the volumes of their pods, until the next Reset. It takes
// every claim for a [Volume]'s. [Lab.AddVolume] calls it, and other tests are spared the cost.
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

// KeepVolumeInUse keeps a volume listed on its node after its pod has gone, until the result is called.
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

// syncVolumesInUse brings the nodes up to date, and notes what each lists. What fails is tried again the next time.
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
