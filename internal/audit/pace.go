package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// gateLife is how long a round in which all gates passed lets nodes start.
const gateLife = time.Second

// wave is the nodes that were started in the present wave, and not let go again.
type wave struct {
	nodes map[string]struct{}
	// released is when the last of them was returned to service.
	released event.Time
}

// stopped says why a person's request forbids the rollout to go on.
func (r *rollout) stopped() string {
	abort := r.Asks.Abort
	aborted := abort.Stamp != "" && abort.Target == r.standing.Target.Name && abort.Stamp != r.standing.Heard.SpentAbort
	return cmp.Or(when(r.Spec.Paused, "the node went ahead while the rollout was paused"), when(aborted, "the node went ahead after the run was aborted"))
}

// passGates believes that a round passed only if each gate's own last answer says so.
func (r *rollout) passGates(c *event.Command, at event.Time) {
	r.gates, r.passed = c, at
	for _, gate := range c.Gates {
		if answer := r.answers[gate.Name]; answer == nil || answer.Rollout != c.Object || answer.Hash != gate.Hash || !answer.Passes {
			r.gates = nil
		}
	}
}

func (s subject) judgeClearance(r *rollout) {
	if len(r.Spec.Windows) > 0 {
		s.check(Windows, when(r.opening == nil || r.opening.Rollout != r.Ref || !r.opening.Open, "the node went ahead while no window was open"))
	}
	if len(r.Spec.Gates) == 0 {
		return
	}
	switch age := between(r.passed, s.now.Time); {
	case r.gates == nil || r.gates.Object.UID != r.UID ||
		!slices.EqualFunc(r.gates.Gates, r.Spec.Gates, func(asked, now event.Gate) bool { return asked.Hash == now.Hash }):
		s.check(Gates, "the node went ahead though its gates had not passed")
	case age > gateLife:
		s.broke(Gates, "the node went ahead %s after its gates had last passed", age)
	default:
		s.check(Gates, "")
	}
}

// judgeEndOfWait checks windows and gates a second time, when the pods of waitFor have gone.
func (a *Auditor) judgeEndOfWait(r *rollout, was, now *event.Progress) {
	if was.Phase != event.Waiting || now.Phase != event.Draining || r.Rollout == nil || r.Spec.WaitFor == nil ||
		!slices.Contains([]event.Code{event.WaitingForPods, event.OutsideWindow, event.GateClosed, event.CheckingGates}, was.Reason.Code) {
		return
	}
	if n := a.known(event.Ref{Name: now.Node, UID: now.NodeUID}); n != nil {
		if h := n.Marks.Claim.Holder(r.UID); h != nil && h.State == event.StateClaimed && !h.Repair {
			a.about(r, now.Node).judgeClearance(r)
		}
	}
}

func (s start) judgeTurn(selected int) {
	r, row := s.rollout, s.rollout.rows[s.node.Name]
	if r.standing.Stage.Passed >= len(r.Spec.Waves) || r.goesFirst(s.node) || row != nil && row.onTarget {
		return
	}
	w := r.Spec.Waves[r.standing.Stage.Passed]
	switch size := w.Size.Of(selected); {
	case !w.Nodes.Matches(s.node.Labels):
		s.broke(Waves, "the node was started in wave %s, which does not select it", w.Name)
	case size > 0 && len(r.wave.nodes) >= size:
		s.broke(Waves, "the node was started in wave %s, which had its %d already", w.Name, size)
	default:
		s.check(Waves, "")
	}
	if r.wave.nodes == nil {
		r.wave.nodes = map[string]struct{}{}
	}
	r.wave.nodes[s.node.Name] = struct{}{}
}

func (a *Auditor) seeStanding(now *event.Standing) {
	r := a.rollout(now.Rollout)
	from := r.standing.Stage.Passed
	if now.UID != r.standing.UID || now.Digest != r.standing.Digest {
		from, r.wave, r.names, r.started = 0, wave{}, nil, map[string]bool{}
	}
	if !slices.Contains(r.names, now.Target.Name) {
		r.names = append(r.names, now.Target.Name)
	}
	moved := now.Run != r.standing.Run || now.Digest != r.standing.Digest
	if r.standing = *now; moved {
		a.takeOver(r)
	}
	for i := from; r.Rollout != nil && i < min(now.Stage.Passed, len(r.Spec.Waves)); i++ {
		a.about(r, "").check(Waves, a.unfinished(r, i))
		r.wave = wave{}
	}
	if now.Stage.Passed != from {
		r.wave = wave{}
	}
}

// unfinished says why a wave was not over.
func (a *Auditor) unfinished(r *rollout, index int) string {
	w := r.Spec.Waves[index]
	busy := ""
	for name := range r.wave.nodes {
		if n := a.nodes[name]; n.Node != nil && atWork(n.Marks.Claim.Holder(r.UID)) {
			busy = max(busy, name)
		}
	}
	placed, passedOver := 0, ""
	for name, row := range r.rows {
		// A node that came to the target out of turn may fill a place.
		placed += one(r.moved(row) && (row.Turn.Wave == 0 || row.Turn.Wave == index+1))
		if n := a.nodes[name]; r.awaitsTurn(n, row) && w.Nodes.Matches(n.Labels) {
			passedOver = max(passedOver, name)
		}
	}
	switch soaked := between(r.wave.released, a.now.Time); {
	case busy != "":
		return fmt.Sprintf("wave %s was ended while %s was in progress", w.Name, busy)
	case passedOver != "" && (w.Size.Value == 0 || placed < w.Size.Of(len(r.rows))):
		return fmt.Sprintf("wave %s was ended while it had a place for %s", w.Name, passedOver)
	case r.wave.released != 0 && soaked < w.Soak:
		return fmt.Sprintf("wave %s was ended after %s of a soak of %s", w.Name, soaked, w.Soak)
	case w.Manual && !a.promoted(r, index):
		return fmt.Sprintf("wave %s was ended with no promote for it and this target", w.Name)
	}
	return ""
}

func (r *rollout) moved(row *row) bool {
	return row.Turn.Digest != "" && row.Turn.Digest == r.standing.Digest
}

func (r *rollout) awaitsTurn(n *node, row *row) bool {
	return row.Phase == event.Pending && !row.OnTarget && !r.moved(row) && n != nil && n.Node != nil && !r.goesFirst(n)
}

// leavesDomain says which begun domain was left unfinished for a new one. Only
// the first key with oneAtATime is judged, since each later one chooses within it.
func (s start) leavesDomain() string {
	r, row := s.rollout, s.rollout.rows[s.node.Name]
	at := slices.IndexFunc(r.Spec.Topology, func(t event.Topology) bool { return t.OneAtATime })
	if at < 0 || s.repair || s.slotless || r.goesFirst(s.node) || row != nil && row.onTarget {
		return ""
	}
	own := domainOf(s.node.Node, r.Spec.Topology[at].Key)
	r.started[s.node.Name] = true
	// This is a pass over the fleet, so it is made only when the domain changes.
	if own == r.domain {
		return ""
	}
	r.domain = own
	begun, waiting, passed := map[domain]bool{}, map[domain]bool{}, r.standing.Stage.Passed
	for name, row := range r.rows {
		if n := s.nodes[name]; n != nil && n.Node != nil && n != s.node {
			d := domainOf(n.Node, own.key)
			begun[d] = begun[d] || r.moved(row) || r.started[name] && row.Phase == event.Current
			waiting[d] = waiting[d] || r.awaitsTurn(n, row) && (passed >= len(r.Spec.Waves) || r.Spec.Waves[passed].Nodes.Matches(n.Labels))
		}
	}
	fault := ""
	for d := range begun {
		if begun[d] && waiting[d] && !begun[own] {
			fault = max(fault, fmt.Sprintf("the node was started in %s before %s was finished, in spite of oneAtATime", own, d))
		}
	}
	return fault
}

func (a *Auditor) promoted(r *rollout, index int) bool {
	ask := r.Asks.Promote
	named := slices.Contains(r.names, ask.Target)
	// A change to an ignored label gives the same target a new name, and the old one may be from before the journal.
	if sets := a.selected(r); len(sets) == 1 && !named {
		template := a.templateOf(sets[0].UID, ask.Target)
		named = template != nil && template.Same(sets[0].Template, r.Spec.Groups[sets[0].group].IgnoreLabels) ||
			template == nil && a.dropped.Sequence != 0 && ask.Stamp != r.standing.Heard.SpentPromote
	}
	return ask.Stamp != "" && named && slices.IndexFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == ask.Wave }) >= index
}
