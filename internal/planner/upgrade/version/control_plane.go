package version

import (
	"cmp"

	semver "k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// PendingControlPlane names a control-plane node that is not done. It prefers one that never will be, since that
// needs a person, and then one that another rollout upgrades.
func (m *Method) PendingControlPlane(s *state.State) event.Reason {
	var own, others event.Reason
	if m.spec.Problem != "" {
		return event.NoReason
	}
	for n := range s.ControlPlane() {
		switch row := s.Progress.Get(m.rollout.Name, n.Name); {
		case row == nil:
			why := m.pendingElsewhere(s, n)
			if why.Code == event.ControlPlaneBehind {
				return why
			}
			others = cmp.Or(others, why)
		case row.Phase == event.Current || row.Phase == event.Deferred && (m.spec.OnDemand || m.isOnTarget(s, n)):
		case row.Phase == event.Deferred:
			return event.Reason{Code: event.ControlPlaneBehind, Cause: row.Reason.Code, Object: n.Ref}
		default:
			own = cmp.Or(own, event.ControlPlaneFirst.About(n.Ref))
		}
	}
	return cmp.Or(others, own)
}

// pendingElsewhere returns what workers wait for on a control-plane node that the rollout does not select.
// If another rollout takes that node to the same version, they also wait until it has verified the node.
func (m *Method) pendingElsewhere(s *state.State, n *event.Node) event.Reason {
	behind := m.passesKubeletOf(n)
	why := event.When(behind, event.Reason{Code: event.ControlPlaneBehind, Cause: event.NotSelected, Object: n.Ref})
	for other := range s.Rollouts.All() {
		theirs, ours, ok := m.kubeletTargets(other)
		if !ok || !other.Spec.NodeSelector.Matches(n.Labels) || theirs.LessThan(ours) {
			continue
		}
		switch row := cmp.Or(s.Progress.Get(other.Name, n.Name), &event.Progress{}); {
		case !behind && (!theirs.EqualTo(ours) || row.Phase == "" || row.Phase == event.Current || row.Phase == event.Deferred):
		case row.Phase == event.Deferred || row.Phase == event.Failed || row.Phase == event.Pending && row.Reason.Code.NeedsPerson():
			why = event.Reason{Code: event.ControlPlaneBehind, Cause: row.Reason.Code, Object: n.Ref, Via: other.Name}
		default:
			return event.Reason{Code: event.AwaitingControlPlane, Object: n.Ref, Via: other.Name}
		}
	}
	return why
}

// kubeletTargets returns both targets without their suffixes. ok is false unless the other is a live rollout, and both upgrade kubelets.
func (m *Method) kubeletTargets(other *event.Rollout) (theirs, ours *semver.Version, ok bool) {
	spec := other.Spec.Version
	if other.UID == m.rollout.UID || other.Deleting || spec == nil || spec.Verify != event.ByKubelet || m.spec.Verify != event.ByKubelet {
		return nil, nil, false
	}
	if theirs, ours, ok = parseBoth(spec.Version, m.spec.Version); !ok {
		return nil, nil, false
	}
	return withoutSuffix(theirs), withoutSuffix(ours), true
}

// passesKubeletOf reports whether the rollout takes kubelets to a later version than the node has.
// If a version does not parse, it assumes so.
func (m *Method) passesKubeletOf(n *event.Node) bool {
	have, want, ok := parseBoth(n.Version, m.spec.Version)
	return m.spec.Verify == event.ByKubelet && (!ok || withoutSuffix(have).LessThan(withoutSuffix(want)))
}

// overtakesControlPlane names a control-plane node that a claimed worker would pass, because the target has
// changed since it was claimed. A failed worker needs no such check: its repair goes through admission again.
func (m *Method) overtakesControlPlane(v *node.View) event.Reason {
	if step := lastStep(v); m.spec.OnDemand || v.Node.ControlPlane || v.Holder == nil || v.Holder.State == event.StateFailed || step != nil && step.Version == m.spec.Version {
		return event.NoReason
	}
	for n := range v.WatchControlPlane() {
		if selected := m.rollout.Spec.NodeSelector.Matches(n.Labels); selected && !m.isOnTarget(v.State, n) || !selected && m.passesKubeletOf(n) {
			return event.ControlPlaneFirst.About(n.Ref)
		}
	}
	return event.NoReason
}
