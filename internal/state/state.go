package state

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// State is the result of a journal's events up to Sequence.
type State struct {
	Sequence uint64
	Time     event.Time
	Steady   event.Steady

	// Process is the last rollbook to open the journal.
	Process event.Started
	Leading bool
	// Views says whether each kind is synced, in the order of event.Kinds.
	Views   [len(event.Kinds)]event.View
	Missing []event.Right
	Server  event.Server
	// OwnPlacement is nil until this process has said where its pod can run.
	OwnPlacement *event.OwnPlacement

	// Objects are keyed by namespace and name.
	Nodes            Table[*event.Node]
	Pods             Table[*event.Pod]
	DaemonSets       Table[*event.DaemonSet]
	Revisions        Table[*event.Revision]
	Budgets          Table[*event.Budget]
	Rollouts         Table[*event.Rollout]
	ResourceClaims   Table[*event.ResourceClaim]
	CreateFailures   Table[*event.CreateFailure]
	Jobs             Table[*event.Job]
	NodeBudgets      Table[*event.NodeBudget]
	NodeMaintenances Table[*event.NodeMaintenance]

	// Progress is keyed by rollout and node, RolloutStatuses and Runs by rollout alone.
	// Write Progress and the objects only through the methods of State, which update their indexes.
	Progress        Table[*event.Progress]
	RolloutStatuses Table[*event.RolloutStatus]
	Runs            Table[[]*event.Run]
	// Controls has each rollout's latest controls, oldest first. Like its runs, they stay after it is deleted.
	Controls Table[[]*event.Control]
	// Summaries are keyed by rollout and run. They only name the files, so they do not grow with the fleet.
	Summaries Table[*event.Summary]
	// WindowStates are keyed by rollout alone, GateAnswers by rollout and gate.
	WindowStates Table[*event.WindowState]
	GateAnswers  Table[*event.GateAnswer]
	// FreezeStates are keyed by NodeBudget alone.
	FreezeStates Table[*event.FreezeState]
	// Reverts is keyed by mark alone.
	Reverts Table[*event.Reverted]
	// Disruptions is keyed by namespace and owner.
	Disruptions Table[*event.Disruption]

	podsByNode Table[[]*event.Pod]
	// unscheduled has the pods without a node.
	unscheduled Table[*event.Pod]
	jobsByNode  Table[[]*event.Job]
	commands    Table[[]IssuedCommand]
	// altered has the open patches that admission has rewritten, by node.
	altered    Table[*event.Command]
	rowsByNode Table[[]*event.Progress]
	routine    Table[RoutineCounts]
	notable    Table[*event.Progress]
	cohorts    Table[*Cohort]
	// members has the rows of each cohort, each as a cohort of size one.
	members      Table[*Cohort]
	controlPlane Table[*event.Node]
	// gangs has the rows of each gang, by node.
	gangs Table[*event.Progress]
	// requestsByNode has the NodeMaintenance objects, by node and then by namespace and name.
	requestsByNode Table[*event.NodeMaintenance]
	budgets        budgetIndex
	// building is set within Build, where there is no read-only copy to protect.
	building bool
	readAt   event.Time
}

// New returns the state of an empty journal.
func New() *State { return &State{Steady: 1} }

// Freeze returns a copy that later writes do not change. Any number of goroutines may read it.
func (s *State) Freeze() *State {
	f := *s
	f.Nodes, f.Pods, f.DaemonSets = s.Nodes.freeze(), s.Pods.freeze(), s.DaemonSets.freeze()
	f.Revisions, f.Budgets, f.Rollouts = s.Revisions.freeze(), s.Budgets.freeze(), s.Rollouts.freeze()
	f.ResourceClaims, f.CreateFailures, f.Jobs = s.ResourceClaims.freeze(), s.CreateFailures.freeze(), s.Jobs.freeze()
	f.Progress, f.RolloutStatuses, f.Runs = s.Progress.freeze(), s.RolloutStatuses.freeze(), s.Runs.freeze()
	f.Controls, f.WindowStates, f.GateAnswers = s.Controls.freeze(), s.WindowStates.freeze(), s.GateAnswers.freeze()
	f.podsByNode, f.jobsByNode, f.commands = s.podsByNode.freeze(), s.jobsByNode.freeze(), s.commands.freeze()
	f.routine, f.notable, f.rowsByNode = s.routine.freeze(), s.notable.freeze(), s.rowsByNode.freeze()
	f.Reverts, f.altered, f.Summaries = s.Reverts.freeze(), s.altered.freeze(), s.Summaries.freeze()
	f.Disruptions, f.gangs, f.unscheduled = s.Disruptions.freeze(), s.gangs.freeze(), s.unscheduled.freeze()
	f.cohorts, f.members, f.controlPlane = s.cohorts.freeze(), s.members.freeze(), s.controlPlane.freeze()
	f.NodeBudgets, f.FreezeStates, f.budgets = s.NodeBudgets.freeze(), s.FreezeStates.freeze(), s.budgets.freeze()
	f.NodeMaintenances, f.requestsByNode = s.NodeMaintenances.freeze(), s.requestsByNode.freeze()
	return &f
}

// View returns whether the informer of a kind is synced, and if not, why.
func (s *State) View(kind event.Kind) event.View {
	if i := slices.Index(event.Kinds[:], kind); i >= 0 {
		return s.Views[i]
	}
	return event.View{}
}

// Synced reports whether this process is the leader and has listed every required kind.
// Until then, an object that is missing from the state may still exist, and no timeout runs.
func (s *State) Synced() bool {
	for i := range event.RequiredKinds {
		if !s.Views[i].Synced {
			return false
		}
	}
	return s.Leading
}

// Node returns the node of this name, or nil.
func (s *State) Node(name string) *event.Node { return s.Nodes.Get("", name) }

// OwnPod returns the pod that rollbook runs in. That is nil if there is none, or it has no node yet.
func (s *State) OwnPod() *event.Pod {
	if pod := s.Pods.Get(s.Process.Self.Namespace, s.Process.Self.Name); pod != nil && pod.Node != "" {
		return pod
	}
	return nil
}

// Rollout returns the rollout of this name, or nil.
func (s *State) Rollout(name string) *event.Rollout { return s.Rollouts.Get("", name) }

// RolloutStatus returns the status of the rollout of this name, or nil before the first decision about it.
func (s *State) RolloutStatus(rollout string) *event.RolloutStatus {
	return s.RolloutStatuses.Get("", rollout)
}

// LastRun returns the rollout's latest run, or nil.
func (s *State) LastRun(rollout string) *event.Run {
	runs := s.Runs.Get("", rollout)
	if len(runs) == 0 {
		return nil
	}
	return runs[len(runs)-1]
}

// WindowState returns whether the rollout's windows are open, or nil if that is not known.
func (s *State) WindowState(r event.Ref) *event.WindowState {
	if window := s.WindowStates.Get("", r.Name); window != nil && window.Rollout == r {
		return window
	}
	return nil
}

// GateAnswer returns a gate's last answer, or nil if there is none or the gate has been edited since.
func (s *State) GateAnswer(r event.Ref, gate event.Gate) *event.GateAnswer {
	if answer := s.GateAnswers.Get(r.Name, gate.Name); answer != nil && answer.Rollout == r && answer.Hash == gate.Hash {
		return answer
	}
	return nil
}

// Reverted returns how often others have lately undone rollbook's writes of a mark, or nil.
func (s *State) Reverted(mark event.Mark) *event.Reverted { return s.Reverts.Get("", string(mark)) }
