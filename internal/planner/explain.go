package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Explanation is a reason with the pods or nodes behind it. Those are worked out
// on reading: journalled for each waiting node they would grow with the square of the fleet.
type Explanation struct {
	Reason event.Reason
	Pods   []event.Ref
	Nodes  []string
}

// Explainer explains one rollout in one state. It is not safe for concurrent use.
type Explainer struct {
	pass     *pass
	sc       *scope
	census   *census
	name     string
	standing event.Reason
	behind   map[event.Reason][]string
}

// Explain prepares to explain a rollout. It does not change s.
func Explain(s *state.State, rollout string) *Explainer {
	e := &Explainer{pass: &pass{Planner: New(), s: s}, name: rollout, behind: map[event.Reason][]string{}}
	standing := cmp.Or(s.RolloutStatus(rollout), &event.RolloutStatus{Reason: because(event.NotSynced)})
	e.standing = standing.Reason
	for r := range s.Rollouts.All() {
		sc := &scope{Rollout: r, policy: policyOf(r.Spec.Mode)}
		e.pass.scopes = append(e.pass.scopes, sc)
		if r.Name == rollout {
			sc.digest, sc.stage, sc.heard = standing.Digest, standing.Waves, standing.Controls
			e.sc, e.census = sc, sc.headcount(s)
		}
	}
	return e
}

// Rollout explains the rollout's one wait.
func (e *Explainer) Rollout() Explanation {
	return Explanation{Reason: e.standing, Nodes: e.nodesBehind(e.standing)}
}

// Node explains a node's row. A queued node waits for the limit that its start would break.
func (e *Explainer) Node(row *event.Progress) Explanation {
	x := Explanation{Reason: row.Reason}
	node := e.pass.s.Node(row.Node)
	if e.sc == nil || node == nil {
		return x
	}
	var pods []*event.Pod
	switch cmp.Or(row.Reason.Cause, row.Reason.Code) {
	case event.Queued:
		x.Reason = e.turn(row, node)
		x.Nodes = e.nodesBehind(x.Reason)
	case event.MaxFailed, event.SoakFailed:
		x.Nodes = e.nodesBehind(row.Reason)
	case event.Evicting, event.NotDrained:
		pods = e.pass.reader(e.sc, row).leaving()
	case event.WaitingForPods:
		pods = e.pass.reader(e.sc, row).awaited()
	default:
	}
	x.Pods = slices.Grow(x.Pods, len(pods))
	for _, pod := range pods {
		x.Pods = append(x.Pods, pod.Ref)
	}
	return x
}

func (e *Explainer) turn(row *event.Progress, node *event.Node) event.Reason {
	s := e.pass.s
	if standing := s.RolloutStatus(e.name); standing != nil && standing.Phase == event.Stalled || e.standing.Code == event.TargetUnknown {
		return e.standing
	}
	c := candidate{node: node, slotless: e.sc.slotless(node), unavailable: row.Unavailable, leads: e.sc.leads(node), onTarget: row.OnTarget}
	return cmp.Or(e.sc.blockerOrGate(s, e.census, c), row.Reason)
}

// nodesBehind returns the nodes that make up a rollout's reason.
func (e *Explainer) nodesBehind(why event.Reason) []string {
	nodes, known := e.behind[why]
	if known || e.sc == nil && why.Code != event.RolloutDeleted {
		return nodes
	}
	s := e.pass.s
	if why.Code == event.LaterWave || why.Code == event.WaveFailed {
		nodes = slices.Clone(e.sc.lay(s).unfinished)
	}
	if why.Code.AwaitsTurn() && len(nodes) == 0 {
		for _, c := range e.sc.lay(s).next {
			if why.Code == event.LaterWave || why.CoversNode(c.Node) {
				nodes = slices.AppendSeq(slices.Grow(nodes, c.Size), s.Members(c))
			}
		}
		slices.Sort(nodes)
	}
	var own []string
	for row := range s.Notable(e.name) {
		if isBehind(row, why.Code) && e.within(row, why) {
			own = append(own, row.Node)
		}
	}
	e.behind[why] = append(own, nodes...)
	return e.behind[why]
}

// within reports whether the row's node is in the domain that the reason is about, if it is about one.
func (e *Explainer) within(row *event.Progress, why event.Reason) bool {
	if why.Code.Subject() != event.AboutDomain {
		return true
	}
	node := e.pass.s.Node(row.Node)
	return node != nil && why.CoversNode(node)
}

func isBehind(row *event.Progress, code event.Code) bool {
	switch code {
	case event.SoakFailed:
		return row.Phase == event.Failed && row.Reason.Code == code
	case event.MaxParallel, event.AnotherDomain:
		return row.Slot
	case event.MaxUnavailable, event.TopologyLimit:
		return row.Unavailable
	case event.MaxFailed, event.NodesFailed, event.Repairing:
		return row.Failed
	case event.NodesBlocked:
		return needsPerson(row)
	case event.InProgress, event.RolloutDeleted:
		return row.Claimed || row.Phase == event.Verifying
	case event.NotDrained, event.WaitingForPods:
		return row.Reason.Code == code
	default:
		return false
	}
}

// reader returns a visit that serves only to ask which of a node's pods a rollout's rules mean.
func (d *pass) reader(sc *scope, row *event.Progress) *visit {
	v := &visit{pass: d, sc: sc, node: d.s.Node(row.Node), policy: sc.policy, was: row, row: *row}
	if held := v.node.Marks.Claim.Holder(sc.UID); held != nil && held.State != event.StateFailed {
		v.policy = policyOf(held.Mode)
	}
	return v
}
