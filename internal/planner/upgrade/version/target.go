package version

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Method implements [upgrade.Method] for a rollout that has a nodeVersion.
type Method struct {
	rollout *event.Rollout
	spec    *event.VersionSpec
}

// New returns the rollout's method.
func New(r *event.Rollout) *Method { return &Method{rollout: r, spec: r.Spec.Version} }

// RestartsNode is true: a step may restart the kubelet or reboot the node.
func (*Method) RestartsNode() bool { return true }

// HoldsNodes is false: the step is the rollout's own.
func (*Method) HoldsNodes() bool { return false }

// Resolve takes the target from the spec, if that has one.
func (m *Method) Resolve(s *state.State) node.Target {
	if problem := m.invalidVersion(); problem != event.NoReason {
		return node.Target{Faults: []event.Reason{problem}}
	}
	if m.spec.OnDemand {
		return m.resolveOnDemand(s)
	}
	return node.Target{Target: event.Target{Name: m.spec.Version}, Digest: m.spec.Version, Manager: m.rollout.Manager}
}

func (m *Method) invalidVersion() event.Reason {
	return event.When(m.spec.Problem != "", event.Reason{Code: event.InvalidVersion, Detail: m.spec.Problem})
}

// Select selects every node that matches nodeSelector.
func (m *Method) Select(v *node.View) node.Selection {
	selected := m.rollout.Spec.NodeSelector.Matches(v.Node.Labels)
	return node.Selection{Selected: selected, OnTarget: (selected || v.Holder != nil) && m.isOnTarget(v.State, v.Node)}
}

func (m *Method) isOnTarget(s *state.State, n *event.Node) bool {
	switch {
	case m.spec.Problem != "":
		return false
	case m.spec.OnDemand:
		return n.Reboot != event.RebootRequired
	case m.spec.Verify == event.ByKubelet:
		return matches(n.Version, m.spec.Version)
	}
	return n.Marks.Installed.Of(m.rollout.Name) == m.spec.Version || m.spec.SkipNewNodes && m.isNew(s, n)
}

// isNew reports whether the node was created after the version was set. That was no later than the
// version's first run, nor than the last write of its field manager, which is still known if the journal is lost.
func (m *Method) isNew(s *state.State, n *event.Node) bool {
	setAt := m.spec.WrittenAt
	for _, run := range slices.Backward(s.Runs.Get("", m.rollout.Name)) {
		// An earlier rollout of the same name leaves its runs behind.
		if run.Target.Name != m.spec.Version || run.Started < m.rollout.Created {
			break
		}
		setAt = min(cmp.Or(setAt, run.Started), run.Started)
	}
	return setAt != 0 && n.Created > setAt
}

// versionOf returns the version that a new step is for. On demand, that is the name of the run's target.
func versionOf(v *node.View) string { return v.Rollout.Target.Digest }

// Unhealthy names nothing, because the rollout has no pods of its own.
func (*Method) Unhealthy(*node.View) event.Reason { return event.NoReason }

// Conflict returns the node if both rollouts set its kubelet's version.
func (m *Method) Conflict(v *node.View, other *node.Rollout) (event.Ref, bool) {
	theirs := other.Spec.Version
	return v.Node.Ref, theirs != nil && theirs.Verify == event.ByKubelet && m.spec.Verify == event.ByKubelet
}

// CanAdopt accepts any failure that replaced no pods, and that no other rollout is adopting, with one exception. If another rollout's step for
// another version turned out to have worked, that version would be recorded over the one that this rollout has installed.
func (m *Method) CanAdopt(v *node.View, abandoned event.Holder) bool {
	step := abandoned.Step
	overwrites := step != nil && abandoned.Rollout != m.rollout.Name && m.spec.Verify != event.ByKubelet && !m.spec.OnDemand &&
		step.Version != m.spec.Version && v.OnTarget
	return len(abandoned.Replacing) == 0 && !overwrites && (step == nil || !otherIsAdopting(v))
}
