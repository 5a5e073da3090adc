package explain

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// Explanation is a reason, with the pods or nodes behind it.
type Explanation struct {
	Reason event.Reason
	Pods   []event.Ref
	Nodes  []string
}

// Explainer explains one rollout in one state. It is not safe for concurrent use.
type Explainer struct {
	s      *state.State
	name   string
	status *event.RolloutStatus
	// rollout and checker are nil if the rollout is gone.
	rollout *run.Tracker
	checker *admit.Checker
	// nodesByReason keeps the answers of nodesBehind, since thousands of queued nodes have the same.
	nodesByReason map[event.Reason][]string
	// These keep parts of chains, for the same reason. cordons is nil until it is needed.
	queueChains map[event.Reason]Chain
	shortages   map[replicaSet]shortage
	cordons     []string
	// others has the explainers of the rollouts that chains have led to, and this one.
	others map[string]*Explainer
}

// New prepares to explain a rollout.
func New(s *state.State, rollout string) *Explainer {
	e := &Explainer{
		s: s, name: rollout, rollout: planner.Recorded(s, rollout), nodesByReason: map[event.Reason][]string{},
		status:      cmp.Or(s.RolloutStatus(rollout), &event.RolloutStatus{Reason: event.NotSynced.Reason()}),
		queueChains: map[event.Reason]Chain{}, shortages: map[replicaSet]shortage{},
	}
	e.others = map[string]*Explainer{rollout: e}
	if e.rollout != nil {
		e.checker = admit.NewChecker(s, e.rollout)
	}
	return e
}

// maxBudgetNodes is the most nodes that a rollout's wait for a NodeBudget names in full. With more, it leaves out those in progress.
// They change every moment, and each change would rewrite the status of every rollout that waits.
const maxBudgetNodes = 5

// Rollout explains the one thing that the rollout waits for.
func (e *Explainer) Rollout() Explanation {
	x := Explanation{Reason: e.status.Reason, Nodes: e.nodesBehind(e.status.Reason)}
	if x.Reason.Code == event.NodeBudgetLimit && len(x.Nodes) > maxBudgetNodes {
		x.Nodes = BudgetNodes(e.s, x.Reason, false)
	}
	return x
}

// Node explains a node's row.
func (e *Explainer) Node(row *event.Progress) Explanation {
	x := Explanation{Reason: row.Reason}
	n := e.s.Node(row.Node)
	if e.rollout == nil || n == nil {
		return x
	}
	var pods []*event.Pod
	switch cmp.Or(row.Reason.Cause, row.Reason.Code) {
	case event.Queued:
		x.Reason = e.queueWait(row, n)
		x.Nodes = e.nodesBehind(x.Reason)
	case event.MaxFailed, event.SoakFailed, event.BrokenBefore:
		x.Nodes = e.nodesBehind(row.Reason)
	case event.Evicting, event.NotDrained:
		pods = drain.Leaving(node.FromRow(e.s, e.rollout.Rollout, row))
	case event.WaitingForPods:
		pods = drain.Awaited(node.FromRow(e.s, e.rollout.Rollout, row))
	default:
	}
	for _, pod := range pods {
		x.Pods = append(x.Pods, pod.Ref)
	}
	return x
}

// OwnPod says what a drain of the row's node does with rollbook's own pod. here is false if that pod is on another node.
func (e *Explainer) OwnPod(row *event.Progress) (outcome drain.OwnPod, here bool) {
	own := e.s.OwnPod()
	if own == nil || own.Node != row.Node || e.rollout == nil || e.s.Node(row.Node) == nil {
		return drain.OwnPodMoves, false
	}
	return drain.OwnPodOutcome(node.FromRow(e.s, e.rollout.Rollout, row)), true
}

// queueWait returns the first check that a queued node fails, unless the whole rollout is stuck.
func (e *Explainer) queueWait(row *event.Progress, n *event.Node) event.Reason {
	ownWait := e.checker.CheckQueued(row, n)
	switch rollout := e.status.Reason; {
	case ownWait.Code.AwaitsReplicas() && e.rollout.ReplicasOverdue(e.s):
		return run.Overdue(ownWait)
	case ownWait.Code == event.GangBlocked || ownWait.Code == event.GangTooLarge:
	case e.status.Phase == event.Stalled || rollout.Code == event.TargetUnknown:
		return rollout
	case ownWait == event.NoReason && (rollout.Code == event.Preparing || rollout.Code == event.GangNeedsRoom || rollout.Code == event.NotSynced):
		// Nothing is in the node's own way, but the rollout cannot start it now.
		return rollout
	}
	return cmp.Or(ownWait, row.Reason)
}

// nodesBehind returns the nodes that make up a rollout's reason.
func (e *Explainer) nodesBehind(why event.Reason) []string {
	nodes, known := e.nodesByReason[why]
	if known || e.rollout == nil && why.Code != event.RolloutDeleted {
		return nodes
	}
	if why.Code == event.NodeBudgetLimit {
		e.nodesByReason[why] = BudgetNodes(e.s, why, true)
		return e.nodesByReason[why]
	}
	for row := range e.s.Notable(e.name) {
		excused := why.Code == event.MaxFailed && run.ClaimedAsBroken(row) && e.checker.Counts.IgnoresBrokenFailures()
		if IsBehind(row, why.Code) && !excused && e.isInDomain(row, why) {
			nodes = append(nodes, row.Node)
		}
	}
	e.nodesByReason[why] = append(nodes, e.nodesAhead(why)...)
	return e.nodesByReason[why]
}

// BudgetNodes returns the nodes that use up the limit which a NodeBudgetLimit names, whether or not they are in a rollout.
func BudgetNodes(s *state.State, why event.Reason, withInProgress bool) (nodes []string) {
	for n := range s.OutNodes(why.BudgetScope()) {
		if withInProgress || !n.InProgress {
			nodes = append(nodes, n.Name)
		}
	}
	return nodes
}

// nodesAhead returns the nodes that a wave, a domain or a gang has yet to finish.
func (e *Explainer) nodesAhead(why event.Reason) (nodes []string) {
	if why.Code == event.GangTooLarge || why.Code == event.GangNeedsRoom {
		return gang.Nodes(e.s, e.name, event.Gang(why.Via))
	}
	if why.Code == event.LaterWave || why.Code == event.WaveFailed {
		nodes = e.rollout.Layout(e.s).Wave.Unfinished
	}
	if !why.Code.AwaitsTurn() || len(nodes) > 0 {
		return nodes
	}
	return e.nextNodes(why)
}

// nextNodes returns the Pending nodes whose turn it is, in the wave or the domain that the reason is about.
func (e *Explainer) nextNodes(why event.Reason) (nodes []string) {
	for _, c := range e.rollout.Layout(e.s).Next {
		if why.Code == event.LaterWave || why.CoversNode(c.Node) {
			nodes = slices.AppendSeq(slices.Grow(nodes, c.Size), e.s.Members(c))
		}
	}
	slices.Sort(nodes)
	return nodes
}

// isInDomain reports whether the row's node is in the domain that the reason is about, if it is about one.
func (e *Explainer) isInDomain(row *event.Progress, why event.Reason) bool {
	if why.Code.Subject() != event.AboutDomain {
		return true
	}
	for i, topology := range e.rollout.Spec.Topology {
		if name, follows := e.rollout.FollowedDomain(row, i); follows && !row.Failed && why.Code == event.AnotherDomain && topology.Key == why.Via {
			return name == why.Detail
		}
	}
	n := e.s.Node(row.Node)
	return n != nil && why.CoversNode(n)
}

// IsBehind reports whether a node's row counts towards a rollout's reason.
func IsBehind(row *event.Progress, code event.Code) bool {
	switch code {
	case event.SoakFailed:
		return row.Phase == event.Failed && row.Reason.Code == code
	case event.MaxParallel, event.AnotherDomain:
		return row.Slot
	case event.MaxUnavailable, event.TopologyLimit:
		return row.Unavailable
	case event.MaxFailed, event.Repairing, event.BrokenBefore:
		return row.Failed
	case event.NodesFailed:
		return row.Phase == event.Failed
	case event.NodesBlocked:
		return run.NeedsPerson(row)
	case event.Preparing, event.PrepareRefused, event.PrepareFailed, event.PrepareTimeout:
		return row.Phase == event.Pending && row.Reason.Code == code
	case event.NodesHeld, event.RolloutAborted, event.RolloutPaused:
		return row.Phase == event.Held
	case event.RequestorFailed:
		return row.Reason.Code == code
	case event.InProgress:
		return row.Claimed && row.Phase != event.Held && row.Phase != event.Failed || row.Phase == event.Verifying
	case event.RolloutDeleted:
		return row.Claimed || row.Phase == event.Verifying
	default:
		return code.AwaitsPods() && row.Reason.Code == code
	}
}
