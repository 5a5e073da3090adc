package query

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
)

// Node returns where a node stands in each rollout, what it waits for there, and how it got there.
func (m *Moment) Node(ctx context.Context, name string) (*client.NodeDetail, error) {
	// Without its past a node is still explained, which matters most when something is broken.
	unread := m.recall(ctx)
	s, node := m.state, m.state.Node(name)
	if node == nil {
		return nil, m.noSuchNode(name)
	}
	detail := &client.NodeDetail{
		View: m.View(), Name: name, Zone: zoneOf(node, nil), Ready: node.Ready, Cordoned: node.Marks.Cordoned,
		Version: node.Version, Rollouts: []client.NodeInRollout{},
	}
	if unread != nil && detail.Warning == "" {
		detail.Warning = Plain("The timeline is incomplete: " + unread.Error() + ".")
	}
	for _, rollout := range rolloutNames(s) {
		if p := s.Progress.Get(rollout, name); p != nil && Standing(s, rollout) != nil {
			detail.Rollouts = append(detail.Rollouts, m.inRollout(p))
			if detail.Zone == "" {
				detail.Zone = zoneOf(node, s.Rollout(rollout))
			}
		}
	}
	return detail, nil
}

func (m *Moment) noSuchNode(name string) error {
	text := fmt.Sprintf("there is no node %q", Clip(name, detailLength))
	for _, rollout := range rolloutNames(m.state) {
		if steps := m.chronicle.steps(subject{rollout, name}, m.state.Sequence); name != "" && len(steps) > 1 {
			return Problem(http.StatusNotFound, fmt.Sprintf("%s any more: it left rollout %s at %s; to see it before that, ask with --at %d",
				text, rollout, steps[len(steps)-1].at.UTC().Format(time.RFC3339), steps[len(steps)-2].sequence))
		}
	}
	near := nearest(name, func(yield func(string) bool) {
		for node := range m.state.Nodes.All() {
			if !yield(node.Name) {
				return
			}
		}
	})
	return Problem(http.StatusNotFound, text+after("; the nearest name is ", near)+after(". ", unsynced(m.state)))
}

func (m *Moment) inRollout(p *event.Progress) client.NodeInRollout {
	s, standing := m.state, m.state.RolloutStatus(p.Rollout)
	explainer := planner.Explain(s, p.Rollout)
	why := explained(s, p.Rollout, explainer.Node(p))
	why.node, why.phase = p.Node, p.Phase
	in := client.NodeInRollout{
		Rollout: p.Rollout, Run: standing.Run, Target: standing.Target.Name, Phase: string(p.Phase), Reason: string(why.Code),
		Message: why.message(), Since: timeOf(p.Since), Blocked: p.Blocked(), Blockers: []client.Blocker{}, Notes: notes(s, explainer, p),
	}
	steps := m.chronicle.steps(subject{p.Rollout, p.Node}, s.Sequence)
	for _, one := range steps {
		in.Timeline = append(in.Timeline, describeStep(subject{p.Rollout, p.Node}, one))
	}
	if len(steps) == 0 {
		in.Timeline = []client.Step{{Time: timeOf(p.Since), Run: p.Run, Phase: string(p.Phase)}}
	}
	if why.Code == "" {
		return in
	}
	in.Cause = Plain(sentence(why.advice().cause))
	if len(in.Message) > len(in.Cause) {
		in.Remedy = in.Message[len(in.Cause)+1:]
	}
	since := max(p.Since, heldSince(steps, p.Reason))
	if p.Reason.Code == event.Queued {
		since = max(since, heldSince(m.chronicle.steps(subject{rollout: p.Rollout}, s.Sequence), why.Reason))
	}
	in.ReasonSince = timeOf(since)
	in.Blockers, in.Unlisted = why.blockers()
	return in
}

// heldSince returns when the last steps began to wait for the same thing as why, or 0 if they do not.
func heldSince(steps []step, why event.Reason) (since event.Time) {
	for _, s := range slices.Backward(steps) {
		if then := s.reason(); then.Code != why.Code || then.Via != why.Via || then.Object != why.Object {
			break
		}
		since = s.at
	}
	return since
}

func describeStep(who subject, s step) client.Step {
	described := client.Step{Sequence: s.sequence, Time: timeOf(s.at), Run: s.run, Phase: string(s.phase()), Reason: string(s.reason().Code)}
	if described.Reason != "" {
		// Without the state, whose pods and budgets are those of a later time.
		described.Message = Plain(sentence(situation{Reason: s.reason(), rollout: who.rollout, node: who.node, phase: s.phase()}.advice().cause))
	}
	return described
}

// zoneOf falls back on the first topology key of the rollout, which may be nil.
func zoneOf(node *event.Node, r *event.Rollout) string {
	if node == nil {
		return ""
	}
	zone, labelled := node.Labels.Lookup("topology.kubernetes.io/zone")
	if !labelled && r != nil && len(r.Spec.Topology) > 0 {
		zone = node.Domain(r.Spec.Topology[0].Key)
	}
	return zone
}
