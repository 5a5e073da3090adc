package upgrade

import (
	"fmt"
	"hash/fnv"

	"github.com/rollbook/rollbook/internal/planner/node"
)

// AwaitMinReady reports whether the node's pods, which must be Ready, have been so for minReady.
func AwaitMinReady(v *node.View, d *node.Desired) (over bool) {
	if v.Rollout.Spec.MinReady == 0 {
		return true
	}
	if stamp := readinessStamp(v); d.Row.Work.ReadyStamp != stamp {
		d.Row.Work.ReadyStamp = stamp
		d.Stop(node.MinReadyTimer)
	}
	return d.Wait(node.MinReadyTimer, v.Rollout.Spec.MinReady)
}

// ResetMinReady makes minReady begin again when the pods are next Ready.
func ResetMinReady(d *node.Desired) {
	d.Row.Work.ReadyStamp = 0
	d.Stop(node.MinReadyTimer)
}

// readinessStamp changes when a pod restarts or loses its readiness, even if it is Ready again by the next visit.
func readinessStamp(v *node.View) uint64 {
	pods := v.Validators()
	for _, m := range v.Members {
		pods = append(pods, m.Pod)
	}
	hash := fnv.New64a()
	for _, pod := range pods {
		_, _ = fmt.Fprintf(hash, "%s%d/%d", pod.UID, pod.ReadyAt, pod.Flaps+pod.Restarts)
	}
	return hash.Sum64()
}
