package node

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// View is one node as one rollout sees it.
type View struct {
	State   *state.State
	Rollout *Rollout
	Node    *event.Node
	// Was is the node's last row in this rollout, or a zero row if it has none.
	Was *event.Progress
	// Holder is the rollout's entry in the claim that is on the node, or nil.
	Holder *event.Holder
	// Policy is that of the mode in which the node was claimed. An unclaimed or failed node has the rollout's.
	Policy Policy
	Selection
	watches Watches
}

// Selection is what a kind of upgrade finds on a node.
type Selection struct {
	// Selected is set if the node is part of the rollout.
	Selected bool
	// OnTarget is set if an upgrade would bring the node nothing new.
	OnTarget bool
	// Members are the pods on the node that the rollout upgrades.
	Members []Member
	// MemberList is how the row records them. While the target is unknown it stays as it was.
	MemberList []event.Member
	// Drain is set if requests say which pods leave the node. It too stays as it was.
	Drain *event.NodeDrain
}

// Member is a pod that the rollout upgrades.
type Member struct {
	*event.Pod
	// Group is the index of the pod's group in the spec.
	Group int
	// Orphan is set if none of the rollout's DaemonSets owns the pod.
	Orphan   bool
	Outdated bool
	// RolledBack is set if the pod is not Ready, and its DaemonSet has gone back to a template from before the pod's.
	RolledBack bool
	// Replacing is set if the claim lists the pod as being replaced.
	Replacing bool
	// OldRestarts is how many of the pod's restarts are from before the run.
	OldRestarts int
	// Successor is the DaemonSet that would put a new pod in this one's place. If it is nil, NoSuccessor says why.
	// That is filled in either way, for a pod that is not deleted although it could be.
	Successor   *event.DaemonSet
	NoSuccessor event.Reason
}

// NewView returns a view without its Selection. watches is nil for a reader that will not look again.
func NewView(s *state.State, r *Rollout, n *event.Node, was *event.Progress, watches Watches) *View {
	v := &View{State: s, Rollout: r, Node: n, Was: was, Holder: n.Marks.Claim.Holder(r.UID), Policy: r.Policy, watches: watches}
	if v.Holder != nil && v.Holder.State != event.StateFailed {
		v.Policy = PolicyOf(v.Holder.Mode)
	}
	return v
}

// FromRow returns a view of a node that has a row. It is enough to ask which pods a drain would evict or wait for.
func FromRow(s *state.State, r *Rollout, row *event.Progress) *View {
	v := NewView(s, r, s.Node(row.Node), row, nil)
	v.MemberList, v.Drain = row.Members, row.Drain
	return v
}

// Mode returns the mode in which the node would start now. A failed node keeps its cordon, whoever asks for it.
func (v *View) Mode() event.Mode {
	if v.Drain.NoCordon() && (v.Holder == nil || !v.Holder.Repair) {
		return event.Replace
	}
	return v.Rollout.Spec.Mode
}

// IsHeldWhileDown reports whether the node is NotReady, and is wanted as it is. Its kubelet will report neither pods nor volumes as gone.
func (v *View) IsHeldWhileDown() bool { return v.Rollout.HoldsNodes && !v.Node.Ready }

// Pods returns all the pods on the node.
func (v *View) Pods() []*event.Pod { return v.State.PodsOn(v.Node.Name) }

// OtherRows returns the node's rows in the other rollouts.
func (v *View) OtherRows() []*event.Progress {
	var rows []*event.Progress
	for _, row := range v.State.RowsOn(v.Node.Name) {
		if row.Rollout != v.Rollout.Name && row.NodeUID == v.Node.UID && v.State.Rollout(row.Rollout) != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// IsMember reports whether a row's list of members has the pod.
func IsMember(members []event.Member, pod event.UID) bool {
	return slices.ContainsFunc(members, func(m event.Member) bool { return m.Pod == pod })
}

// Crashing reports whether a pod of the target has used up its restarts.
func (v *View) Crashing(m Member) bool {
	return !m.Orphan && !m.Outdated && !m.Ready && !m.Terminating && m.Restarts-m.OldRestarts >= v.Rollout.Spec.MaxRestarts
}

// RolledBack reports whether a template that has been rolled back may be what broke the node. It then has to be repaired first.
func (v *View) RolledBack() bool {
	return slices.ContainsFunc(v.Members, func(m Member) bool { return m.RolledBack })
}

// Validators returns the node's pods that validation.pods selects.
func (v *View) Validators() []*event.Pod {
	var pods []*event.Pod
	if validation := v.Rollout.Spec.Validation; validation != nil {
		for _, pod := range v.Pods() {
			if !pod.Finished && validation.Contains(pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// Moved reports whether a node that is on the target was outdated earlier. After a lost journal that cannot
// be known, and the answer is yes. Otherwise a second canary would start without approval.
func (v *View) Moved() bool {
	digest := v.Rollout.Target.Digest
	return v.Was.Turn.Digest == digest || v.Was.OutdatedFor == digest || v.Was.Phase == "" && v.Rollout.Resumed
}
