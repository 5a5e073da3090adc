package node

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Target is what a rollout brings its nodes to.
type Target struct {
	event.Target
	// Digest identifies the target. It is empty while there is none.
	Digest string
	// SetsDigest is as in [event.RolloutStatus].
	SetsDigest string
	// RunPrefix is set if each run has a target of its own, whose name begins with it. An abort then applies to all of them.
	RunPrefix string
	// NoSkew is set if the upgrade changes no version, so that a worker cannot become newer than the control plane.
	NoSkew bool
	// Needs is an optional kind of object without which the rollout cannot tell which nodes are outdated, or empty.
	Needs event.Kind
	// Aliases are other names by which a promote or an abort may refer to the target.
	Aliases []string
	// Revisions has, for each of the DaemonSets, the hashes that stand for its present template.
	Revisions map[event.UID][]string
	// Manager is the field manager that set the target.
	Manager string
	// Owns are the objects whose pods the rollout replaces. No two rollouts may own the same one on a node.
	Owns []event.UID
	// Placements say on which nodes those objects want a pod.
	Placements []event.Placement
	// EmptyGroups are the indexes of the spec's groups that select nothing.
	EmptyGroups []int
	// Unknown is why the target is not known yet, and Faults are why it cannot be rolled out.
	Unknown event.Reason
	Faults  []event.Reason
}

// NameForNextRun names the target of a rollout that has a RunPrefix. The time keeps a new journal from repeating a name that a promote may still have.
func (t *Target) NameForNextRun(s *state.State, rollout event.Ref) string {
	number := cmp.Or(s.LastRun(rollout.Name), &event.Run{}).Number + 1
	return fmt.Sprintf("%s%d-%.6s", t.RunPrefix, number, event.NewID("", 0, s.Time.UTC().String(), rollout.UID))
}

// WithNameOf returns the target's DaemonSet that has the name of an earlier one, or nil.
func (t *Target) WithNameOf(earlier event.TargetSet) *event.TargetSet {
	for i, set := range t.DaemonSets {
		if set.Namespace == earlier.Namespace && set.Name == earlier.Name {
			return &t.DaemonSets[i]
		}
	}
	return nil
}

// WithTemplateOf returns the target's DaemonSet that has the template of an earlier one, or nil. A revision's hash
// depends on the template alone, so it finds a DaemonSet that was deleted and created again, even under another name.
func (t *Target) WithTemplateOf(earlier event.TargetSet) *event.TargetSet {
	candidates := t.DaemonSets
	if same := t.WithNameOf(earlier); same != nil {
		candidates = []event.TargetSet{*same}
	}
	for i, set := range candidates {
		if set.Namespace == earlier.Namespace && slices.Contains(t.Revisions[set.UID], earlier.Revision) {
			return &candidates[i]
		}
	}
	return nil
}
