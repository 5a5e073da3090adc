package sim

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

const ownApp = "rollbook"

// RunInCluster gives rollbook a pod, as the chart does. From then on rollbook runs only while that pod does.
func (w *World) RunInCluster(journal model.Volume) {
	w.Cluster.AddWorkload(model.Workload{App: ownApp, Controller: model.StatefulSet, Replicas: 1, Volume: journal, IgnoresCordon: true})
	w.checker.OwnVolumeMovable = journal == model.Attached
	w.self = event.Ref{Namespace: model.Apps, Name: ownApp + "-0"}
}

// OwnPod returns rollbook's pod, or nil.
func (w *World) OwnPod() *model.Pod { return w.Cluster.Pod(w.self.Namespace, w.self.Name) }

// mayRun reports whether rollbook has somewhere to run.
func (w *World) mayRun() bool {
	pod := w.OwnPod()
	return w.self.Name == "" || pod != nil && pod.Running()
}

// followOwnPod stops rollbook when its pod stops, and starts it when the next pod runs. It acts after the present change is
// complete, because that change may be rollbook's own write.
func (w *World) followOwnPod() {
	if w.self.Name == "" {
		return
	}
	w.clock.After(0, func() {
		if p := w.process; p != nil && (!w.mayRun() || w.OwnPod().UID != p.pod) {
			w.cover("rollbook ends with its pod")
			w.Kill()
			// A process on another node cannot prove that the last holder of the Lease is dead, so it waits for the Lease to expire.
			w.awaitsPod, w.leaseFreeAt = true, w.clock.Now()+leaseDuration
		}
		if w.awaitsPod {
			w.Start()
		}
	})
}

// placement is what rollbook reads of its pod and its volume.
func (w *World) placement() *event.OwnPlacement {
	if w.Cluster.PVCsForbidden {
		return &event.OwnPlacement{Problem: "persistentvolumeclaims is forbidden"}
	}
	anywhere := []event.Term{{}}
	placement := &event.OwnPlacement{
		Pod:     event.Placement{Terms: anywhere, Tolerations: []event.Toleration{{Key: "node.kubernetes.io/unschedulable", AnyValue: true}}},
		Volumes: []event.Placement{{Terms: anywhere}},
	}
	// A local volume keeps its node affinity even after the Node is deleted.
	if pod := w.OwnPod(); pod.Workload.Volume == model.Local {
		placement.Volumes[0].Terms = []event.Term{{Name: model.Select("metadata.name", pod.Node).Requirements}}
	}
	return placement
}
