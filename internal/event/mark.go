package event

import "slices"

// Mark names one thing that rollbook writes to the cluster.
type Mark string

// The marks on a node.
const (
	MarkClaim         Mark = "claim"
	MarkCordon        Mark = "cordon"
	MarkStateLabel    Mark = "state-label"
	MarkOutdatedTaint Mark = "outdated-taint"
	MarkKeepOffTaint  Mark = "keep-off-taint"
	MarkScaleDown     Mark = "scale-down"
	MarkRequest       Mark = "request"
	MarkSafeLoad      Mark = "safe-load"
	MarkInstruction   Mark = "instruction"
	MarkInstalled     Mark = "installed"
	MarkFence         Mark = "fence"
	MarkWhileClaimed  Mark = "while-claimed"
)

// The marks that are not on a node: a rollout's finalizer, and the existence of a Job.
const (
	MarkFinalizer Mark = "finalizer"
	MarkJob       Mark = "job"
)

// The keys of the marks that package v1alpha1 does not export.
const (
	FenceKey        = "rollbook.dev/fence"
	KeepOffKey      = "rollbook.dev/keep-off"
	WhileClaimedKey = "rollbook.dev/while-claimed"
)

// nodeMarks lists each mark on a node, with a function that copies its fields of Marks.
var nodeMarks = []struct {
	name Mark
	copy func(to, from Marks) Marks
}{
	{MarkClaim, func(m, from Marks) Marks { m.Claim, m.Unreadable = from.Claim, from.Unreadable; return m }},
	{MarkCordon, func(m, from Marks) Marks { m.Cordoned = from.Cordoned; return m }},
	{MarkStateLabel, func(m, from Marks) Marks { m.State = from.State; return m }},
	{MarkOutdatedTaint, func(m, from Marks) Marks { m.Outdated = from.Outdated; return m }},
	{MarkKeepOffTaint, func(m, from Marks) Marks { m.KeepOff = from.KeepOff; return m }},
	{MarkScaleDown, func(m, from Marks) Marks {
		m.ScaleDownGuards, m.ScaleDownValues = from.ScaleDownGuards, from.ScaleDownValues
		return m
	}},
	{MarkRequest, func(m, from Marks) Marks {
		m.Requested = from.Requested
		for i := range m.Nvidia {
			m.Nvidia[i].Requested = from.Nvidia[i].Requested
		}
		return m
	}},
	{MarkSafeLoad, func(m, from Marks) Marks {
		for i := range m.Nvidia {
			m.Nvidia[i].SafeLoad = from.Nvidia[i].SafeLoad
		}
		return m
	}},
	{MarkInstruction, func(m, from Marks) Marks { m.Agent = from.Agent; return m }},
	{MarkInstalled, func(m, from Marks) Marks { m.Installed = from.Installed; return m }},
	{MarkFence, func(m, from Marks) Marks { m.Fence = from.Fence; return m }},
	{MarkWhileClaimed, func(m, from Marks) Marks { m.WhileClaimed = from.WhileClaimed; return m }},
}

// Diff returns the marks in which m and other differ. It ignores what only others write, such as Skip.
func (m Marks) Diff(other Marks) (differ []Mark) {
	for _, mark := range nodeMarks {
		if !mark.copy(m, other).Equal(m) {
			differ = append(differ, mark.name)
		}
	}
	return differ
}

// With returns m with some of its marks taken from other.
func (m Marks) With(other Marks, marks ...Mark) Marks {
	for _, mark := range nodeMarks {
		if slices.Contains(marks, mark.name) {
			m = mark.copy(m, other)
		}
	}
	return m
}

// WithoutClaim returns the marks of the node once it is released. It undoes only what rollbook did along with the claim.
func (m Marks) WithoutClaim() Marks {
	old := m.Claim
	if old == nil {
		return m
	}
	m.Claim, m.State, m.WhileClaimed = nil, "", nil
	m.Cordoned = m.Cordoned && (old.Cordon != CordonOurs || m.KeepCordoned)
	guards, values := &m.ScaleDownGuards, &m.ScaleDownValues
	if guards.ClusterAutoscaler && old.Added.ClusterAutoscaler {
		guards.ClusterAutoscaler, values.ClusterAutoscaler = false, old.Overwritten.ClusterAutoscaler
	}
	if guards.Karpenter && old.Added.Karpenter {
		guards.Karpenter, values.Karpenter = false, old.Overwritten.Karpenter
	}
	return m
}
