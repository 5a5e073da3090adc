package query

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// Change is a change in the phase or the reason of a node or a rollout.
type Change struct {
	Sequence uint64
	Time     event.Time
	Run      int
	// Phase is empty if the node left the rollout.
	Phase  event.NodePhase
	Reason event.Reason
}

// Past returns the latest changes of a node in a rollout, oldest first. For an empty
// node name it returns those of the rollout itself. It may return none.
type Past func(rollout, node string) []Change

// Node returns where a node stands in each rollout, what it waits for there, and how it got there.
func Node(s *state.State, name string, past Past) (*client.NodeDetail, error) {
	node := s.Node(name)
	if node == nil {
		return nil, noSuchNode(s, name, past)
	}
	detail := &client.NodeDetail{
		View: View(s), Name: name, Zone: Zone(node, nil), Ready: node.Ready, Cordoned: node.Marks.Cordoned,
		Version: node.Version, Rollouts: []client.NodeInRollout{}, Notes: nodeNotes(s, node),
	}
	for _, h := range abandonedOn(node) {
		detail.AbandonedBy = append(detail.AbandonedBy, printable.Text(h.Rollout))
	}
	for _, rollout := range RolloutNames(s) {
		if p := s.Progress.Get(rollout, name); p != nil && RolloutStatus(s, rollout) != nil {
			detail.Rollouts = append(detail.Rollouts, nodeInRollout(s, p, past))
			if detail.Zone == "" {
				detail.Zone = Zone(node, s.Rollout(rollout))
			}
		}
	}
	return detail, nil
}

func noSuchNode(s *state.State, name string, past Past) error {
	text := fmt.Sprintf("there is no node %q", printable.Excerpt(name))
	for _, rollout := range RolloutNames(s) {
		if changes := past(rollout, name); name != "" && len(changes) > 1 {
			return Problem(http.StatusNotFound, fmt.Sprintf("%s any more: it left rollout %s at %s; to see it before that, ask with --at %d",
				text, rollout, changes[len(changes)-1].Time.UTC().Format(time.RFC3339), changes[len(changes)-2].Sequence))
		}
	}
	var names []string
	for node := range s.Nodes.All() {
		names = append(names, node.Name)
	}
	return Problem(http.StatusNotFound, text+wording.Prefixed("; the nearest name is ", wording.Nearest(name, names))+wording.Prefixed(". ", wording.NotSynced(s)))
}

func nodeInRollout(s *state.State, p *event.Progress, past Past) client.NodeInRollout {
	status, explainer := s.RolloutStatus(p.Rollout), newExplainer(s, p.Rollout)
	chain := explainer.ofNode(p)
	why := chain[0].Situation
	in := client.NodeInRollout{
		Rollout: p.Rollout, Run: status.Run, Target: status.Target.Name, Phase: string(p.Phase), Reason: string(why.Code),
		Message: chain.Message(), Cause: chain.Cause(), Remedy: chain.Remedy(),
		Since: Timestamp(p.Since), Blocked: isBlocked(p), Blockers: []client.Blocker{}, Notes: explainer.notes(p),
	}
	changes := past(p.Rollout, p.Node)
	for _, change := range changes {
		in.Timeline = append(in.Timeline, change.Describe(p.Rollout, p.Node))
	}
	if len(changes) == 0 {
		in.Timeline = []client.Step{{Time: Timestamp(p.Since), Run: p.Run, Phase: string(p.Phase)}}
	}
	if why.Code == "" {
		return in
	}
	since := max(p.Since, waitingSince(changes, p.Reason))
	if p.Reason.Code == event.Queued {
		// A queued node waits for whatever the rollout waits for.
		since = max(since, waitingSince(past(p.Rollout, ""), why.Reason))
	}
	in.ReasonSince = Timestamp(since)
	in.Blockers, in.Unlisted = blockersOf(why)
	return in
}

// waitingSince returns when the latest changes began to name the same thing as why, or 0 if the last one does not.
func waitingSince(changes []Change, why event.Reason) (since event.Time) {
	for _, c := range slices.Backward(changes) {
		if then := c.Reason; then.Code != why.Code || then.Via != why.Via || then.Object != why.Object {
			break
		}
		since = c.Time
	}
	return since
}

// Describe returns a change of a node as an entry of its timeline.
func (c Change) Describe(rollout, node string) client.Step {
	entry := client.Step{Sequence: c.Sequence, Time: Timestamp(c.Time), Run: c.Run, Phase: string(c.Phase), Reason: string(c.Reason.Code)}
	if entry.Reason != "" {
		// The state is left out, because its pods and PodDisruptionBudgets are those of a later time.
		entry.Message = wording.Situation{Reason: c.Reason, Rollout: rollout, Node: node, Phase: c.Phase}.Sentence()
	}
	return entry
}
