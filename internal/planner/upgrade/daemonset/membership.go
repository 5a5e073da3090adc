package daemonset

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// keepDigest lets the target keep its digest when DaemonSets have joined or left during a run, and have brought
// nothing to roll out. A new digest would start the waves again, so each such change would let another canary go without approval.
func (m *Method) keepDigest(s *state.State, t *node.Target, last *event.RolloutStatus) {
	if last.Digest != "" && t.Digest != last.Digest && (t.Digest == last.SetsDigest || m.continuesRun(s, t, last.Target)) {
		t.Digest, t.SetsDigest = last.Digest, t.Digest
	}
}

// continuesRun reports whether the open run's waves cover all that the target has to roll out.
func (m *Method) continuesRun(s *state.State, t *node.Target, last event.Target) bool {
	run := s.LastRun(m.rollout.Name)
	if run == nil || run.Outcome != "" || !node.PolicyOf(m.rollout.Spec.Mode).Claims {
		return false
	}
	edited := func(was event.TargetSet) bool { return t.WithNameOf(was) != nil && t.WithTemplateOf(was) == nil }
	if slices.ContainsFunc(run.Target.DaemonSets, edited) || slices.ContainsFunc(last.DaemonSets, edited) {
		return false
	}
	joined := slices.Clone(m.sets)
	for _, was := range run.Target.DaemonSets {
		if now := t.WithNameOf(was); now != nil {
			joined = slices.DeleteFunc(joined, func(ds *set) bool { return ds.UID == now.UID })
		}
	}
	return len(joined) < len(m.sets) && !slices.ContainsFunc(joined, func(ds *set) bool { return ds.mayReplacePods(s) })
}

// mayReplacePods reports whether the DaemonSet has an outdated pod, or could adopt or succeed one that has no owner.
func (ds *set) mayReplacePods(s *state.State) bool {
	owners := map[event.UID]bool{}
	for other := range s.DaemonSets.In(ds.Namespace) {
		owners[other.UID] = !other.Deleting
	}
	for pod := range s.Pods.In(ds.Namespace) {
		ownerless := pod.Controller == "" || pod.DaemonSet != "" && !owners[pod.DaemonSet]
		switch n := s.Node(pod.Node); {
		case pod.Finished || pod.Terminating || pod.Mirror || n == nil:
		case pod.DaemonSet == ds.UID && !ds.isCurrent(pod), ownerless && ds.Placement.Selects(n):
			return true
		}
	}
	return false
}

// setsDigestOf returns the digest of the DaemonSets that the status was decided on.
func setsDigestOf(status *event.RolloutStatus) string {
	return cmp.Or(status.SetsDigest, status.Digest)
}
