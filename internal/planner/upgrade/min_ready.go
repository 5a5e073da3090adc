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
		ResetMinReady(d)
		d.Row.Work.ReadyStamp = stamp
	}
	return d.Wait(node.MinReadyTimer, v.Rollout.Spec.MinReady)
}

// maxReadyLosses is how often pods may lose their readiness and get the time back for which they were Ready.
// Without a limit, a pod that is unready only for a moment each time would never use up readyTimeout.
const maxReadyLosses = 3

// ResetMinReady makes minReady begin again when the pods are next Ready. The time
// for which they were Ready does not count against readyTimeout, unless they keep flapping.
func ResetMinReady(d *node.Desired) {
	if node.MinReadyTimer.RunsIn(&d.Row) && node.ReadyTimer.RunsIn(&d.Row) && d.Row.Work.ReadyLosses < maxReadyLosses {
		d.Row.Work.ReadyLosses++
		d.Discount(node.ReadyTimer, min(d.Elapsed(node.MinReadyTimer), d.View.Rollout.Spec.MinReady))
	}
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
