package impact

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// Pod returns what had happened to the pods of one name by a moment.
//
// It searches the whole journal for the name, which decodes few of its events. Then it folds the part around each removal.
func (r *Reader) Pod(ctx context.Context, m *history.Moment, namespace, name string, now time.Time) (*client.PodDetail, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, err := searchPod(ctx, r.journal, podKey{namespace, name}, m.State().Sequence)
	if err != nil {
		return nil, err
	}
	if len(found.lives) == 0 {
		return nil, noSuchPod(m.State(), history.Journal(r.journal), namespace, name)
	}
	detail := &client.PodDetail{View: m.View(), Namespace: namespace, Name: name, Unlisted: found.earlier}
	for _, l := range slices.Backward(found.lives) {
		owner := ownerOf(l.fact)
		pod := client.Pod{
			UID: string(l.fact.UID), Node: l.fact.Node, OwnerKind: owner.kind, OwnerName: owner.name,
			State: l.state(), Message: printable.Text(l.message()), Left: query.Timestamp(l.left), Waits: l.waitsUntil(m.Time(now)),
		}
		if pod.Removal, err = r.removalOf(ctx, m.State(), l); err != nil {
			return nil, err
		}
		if pod.Blocks, err = blockedNodes(ctx, m, l); err != nil {
			return nil, err
		}
		detail.Pods = append(detail.Pods, pod)
	}
	return detail, nil
}

func noSuchPod(s *state.State, span *client.Journal, namespace, name string) error {
	var names []string
	for pod := range s.Pods.In(namespace) {
		names = append(names, pod.Name)
	}
	text := fmt.Sprintf("the journal has no pod %q", printable.Excerpt(namespace)+"/"+printable.Clip(name, maxName))
	text += wording.If(!span.FirstTime.IsZero(), "; it goes back to "+span.FirstTime.Format(time.RFC3339))
	text += wording.If(span.First > 1, ", so for an earlier pod read a backup, with --journal")
	return query.Problem(http.StatusNotFound, text+wording.Prefixed("; the nearest name is ", wording.Nearest(name, names)))
}

// maxName is the longest name that a pod can have.
const maxName = 253

func (l *podLife) state() string {
	switch {
	case l.gone:
		return "Gone"
	case l.left != 0:
		return "Terminating"
	case l.fact.Finished:
		return "Finished"
	case l.fact.Ready:
		return "Ready"
	}
	return "NotReady"
}

func (l *podLife) message() string {
	switch {
	case l.fact.IsPullPod():
		return "It is one of rollbook's own, which pulls images before a node is upgraded."
	case l.removed:
		return fmt.Sprintf("rollbook %s it from %s, in run %d of %s.", l.verb("evicted", "deleted"), l.fact.Node, l.asked.Run, l.asked.Rollout)
	case l.fact.Job != "":
		return "It belongs to one of rollbook's own Jobs, and is deleted with that."
	case l.left == 0 && l.asked != nil:
		return fmt.Sprintf("Run %d of %s has asked to %s it, and it is still there.", l.asked.Run, l.asked.Rollout, l.verb("evict", "delete"))
	case l.left == 0:
		return "rollbook has not evicted or deleted it."
	}
	text := "rollbook did not evict or delete it: " + wording.If(l.fact.Finished, "it had finished, and ") + "something else removed it."
	if l.asked != nil {
		text += fmt.Sprintf(" Run %d of %s had asked to, without success.", l.asked.Run, l.asked.Rollout)
	} else if l.during != nil {
		text += fmt.Sprintf(" Its node was %s in %s at the time.", l.during.Phase, l.during.Rollout)
	}
	return text
}

func (l *podLife) verb(evict, remove string) string {
	if l.asked.Action == event.Evict {
		return evict
	}
	return remove
}

// removalOf returns nil unless rollbook removed the pod for a node's upgrade or hold.
func (r *Reader) removalOf(ctx context.Context, s *state.State, l *podLife) (*client.Removal, error) {
	if !l.removed || l.fact.IsPullPod() {
		return nil, nil
	}
	trace, err := traceRemoval(ctx, r.journal, l, s.Sequence)
	if err != nil {
		return nil, err
	}
	removal := &client.Removal{
		Action: l.verb("Evict", "Delete"), Time: query.Timestamp(l.left), Rollout: l.asked.Rollout, Run: l.asked.Run,
		Hold: printable.Text(trace.hold()), Unanswered: l.lost, Replacement: trace.replacement(),
	}
	for _, run := range s.Runs.Get("", removal.Rollout) {
		if run.Number == removal.Run && !trace.forHold {
			removal.Target, removal.Images = run.Target.Name, wording.TargetImages(run.Target)
		}
	}
	if next := removal.Replacement; next != nil && next.Ready.IsZero() {
		if pod := s.Pods.Get(l.fact.Namespace, next.Name); pod != nil {
			next.Problem = pod.Problem
		}
		next.Problem = printable.Text(next.Problem)
	}
	return removal, nil
}

// blockedNodes returns the nodes that wait for the pod: its own, and others if it is a replacement that is not Ready.
func blockedNodes(ctx context.Context, m *history.Moment, l *podLife) ([]client.BlockedNode, error) {
	blocked, s := []client.BlockedNode{}, m.State()
	if l.gone {
		return blocked, nil
	}
	nodes := []string{l.fact.Node}
	for _, rollout := range query.RolloutNames(s) {
		for row := range s.Notable(rollout) {
			if row.Reason.Object == l.fact.Ref {
				nodes = append(nodes, row.Node)
			}
		}
	}
	slices.Sort(nodes)
	isPod := func(b client.Blocker) bool {
		return b.Kind == kindPod && b.Namespace == l.fact.Namespace && b.Name == l.fact.Name
	}
	for _, name := range slices.Compact(nodes) {
		if s.Node(name) == nil {
			continue
		}
		node, err := m.Node(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, in := range node.Rollouts {
			if slices.ContainsFunc(in.Blockers, isPod) || name == l.fact.Node && in.Rollout == l.holdingFor {
				blocked = append(blocked, client.BlockedNode{Node: name, Rollout: in.Rollout, Reason: in.Reason, Cause: in.Cause, Remedy: in.Remedy, Since: in.ReasonSince})
			}
		}
	}
	return blocked, nil
}
