package notify

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// rollouts is what has to be remembered of each rollout, by name, to tell a change from a repeat. It includes
// the rollouts without spec.notify, so that a new entry is not told of a stall that began before it.
type rollouts map[string]*rollout

type rollout struct {
	UID     event.UID      `json:"uid"`
	Entries []event.Notify `json:"entries,omitzero"`
	Observe bool           `json:"observe,omitzero"`
	// StallOrHalt is the present one. Approval is the last wave that awaited approval.
	StallOrHalt stallOrHalt `json:"stop,omitzero"`
	Approval    approval    `json:"approval,omitzero"`
	// Upgraded has the nodes that the open run has upgraded, sorted. Some may be missing unless SawRunStart is set.
	Upgraded    []string `json:"upgraded,omitzero"`
	SawRunStart bool     `json:"sawRunStart,omitzero"`
	// RequestorFailed has the held nodes whose requestor reports a failure.
	RequestorFailed []string `json:"requestorFailed,omitzero"`

	// failedNow has the nodes that failed at failedAt, because one batch can have several decisions about a node.
	failedNow map[string]bool
	failedAt  event.Time
}

// stallOrHalt leaves out the details of the reason, which change while the problem stays the same.
type stallOrHalt struct {
	Event event.NotifyEvent `json:"event"`
	Code  event.Code        `json:"code"`
}

type approval struct {
	Run  int    `json:"run"`
	Wave string `json:"wave"`
}

// notification is a decision that gets a message.
type notification struct {
	kind     event.NotifyEvent
	rollout  string
	decision event.Event
	// to names the credentials of the webhooks that want it.
	to []string
	// upgraded and countIsExact are set for Complete.
	upgraded     []string
	countIsExact bool
}

// rolloutsIn returns the rollouts of a state, with nothing in it giving a notification.
func rolloutsIn(view *state.State) rollouts {
	all := rollouts{}
	for r := range view.Rollouts.All() {
		all.put(r)
		if status := view.RolloutStatus(r.Name); status != nil {
			all[r.Name].applyStatus(status)
		}
		for p := range view.Notable(r.Name) {
			all[r.Name].requestorFails(p)
		}
	}
	return all
}

func (all rollouts) anyNotifies() bool {
	for _, r := range all {
		if len(r.Entries) > 0 {
			return true
		}
	}
	return false
}

func (all rollouts) put(seen *event.Rollout) {
	r := all[seen.Name]
	if r == nil || r.UID != seen.UID {
		r = &rollout{UID: seen.UID}
		all[seen.Name] = r
	}
	r.Entries, r.Observe = seen.Spec.Notify, seen.Spec.Mode == event.Observe
}

// followedTypes are the types of event that apply reads.
var followedTypes = []event.Body{new(event.Rollout), new(event.Gone), new(event.Run), new(event.RolloutStatus), new(event.Progress)}

// apply takes the journal's next event. It returns false unless some webhook wants a notification of it.
func (all rollouts) apply(e event.Event) (notification, bool) {
	n := notification{decision: e}
	switch b := e.Body.(type) {
	case *event.Rollout:
		all.put(b)
	case *event.Gone:
		if r := all[b.Name]; b.Kind == event.Rollouts && r != nil && r.UID == b.UID {
			delete(all, b.Name)
		}
	case *event.RolloutStatus:
		if r := all[b.Rollout]; r != nil {
			n.rollout, n.kind = b.Rollout, r.applyStatus(b)
		}
	case *event.Progress:
		if r := all[b.Rollout]; r != nil {
			n.rollout, n.kind = b.Rollout, r.applyProgress(b, e.Time)
		}
	case *event.Run:
		if r := all[b.Rollout]; r != nil {
			n.upgraded, n.countIsExact = r.Upgraded, r.SawRunStart
			n.rollout, n.kind = b.Rollout, r.applyRun(b)
		}
	}
	if n.kind == "" {
		return notification{}, false
	}
	for _, entry := range all[n.rollout].Entries {
		if slices.Contains(entry.Events, n.kind) && !slices.Contains(n.to, entry.Credentials) {
			n.to = append(n.to, entry.Credentials)
		}
	}
	return n, len(n.to) > 0
}

func (r *rollout) applyRun(run *event.Run) event.NotifyEvent {
	r.Upgraded, r.SawRunStart = nil, run.Outcome == ""
	switch run.Outcome {
	case "":
		return event.NotifyStarted
	case event.RunComplete:
		return event.NotifyComplete
	default:
		return ""
	}
}

func (r *rollout) applyStatus(status *event.RolloutStatus) event.NotifyEvent {
	code := status.Reason.Code
	// While rollbook cannot tell where a rollout stands, as after a restart or an edit, its stall has not ended.
	if status.UID != r.UID || code == event.NotSynced || code == event.TargetUnknown {
		return ""
	}
	was := r.StallOrHalt
	r.StallOrHalt = stallOrHalt{}
	switch {
	case code == event.AwaitingApproval:
		if now := (approval{status.Run, status.Reason.Via}); now != r.Approval {
			r.Approval = now
			return event.NotifyAwaitingApproval
		}
	case status.Phase == event.Stalled:
		r.StallOrHalt = stallOrHalt{event.NotifyStalled, code}
	case status.Phase == event.Halted:
		r.StallOrHalt = stallOrHalt{event.NotifyHalted, code}
	}
	if r.StallOrHalt == was {
		return ""
	}
	return r.StallOrHalt.Event
}

func (r *rollout) applyProgress(p *event.Progress, at event.Time) event.NotifyEvent {
	// In mode Observe there is no phase Releasing.
	if p.Reason.Code == event.Verified || p.Phase == event.Current && (p.From == event.Verifying || r.Observe && p.From == event.Pending) {
		if i, found := slices.BinarySearch(r.Upgraded, p.Node); !found {
			r.Upgraded = slices.Insert(r.Upgraded, i, p.Node)
		}
	}
	if r.requestorFails(p) {
		return event.NotifyNodeFailed
	}
	// From is also empty for a node that joins as Failed, so Since tells whether the phase is new.
	// An adopted node failed earlier, under another rollout or a lost journal.
	if p.Phase != event.Failed || p.From == "" && p.Since != at || p.Reason.Code == event.Adopted {
		return ""
	}
	if r.failedNow == nil || r.failedAt != at {
		r.failedNow, r.failedAt = map[string]bool{}, at
	}
	if r.failedNow[p.Node] {
		return ""
	}
	r.failedNow[p.Node] = true
	return event.NotifyNodeFailed
}

// requestorFails reports whether the row is the first to say that the node's requestor has failed. The phase stays Held.
func (r *rollout) requestorFails(p *event.Progress) bool {
	at, failed := slices.Index(r.RequestorFailed, p.Node), p.Reason.Code == event.RequestorFailed
	switch {
	case failed && at < 0:
		r.RequestorFailed = append(r.RequestorFailed, p.Node)
		return true
	// While rollbook cannot see the requests, as after a restart, the failure has not ended.
	case !failed && at >= 0 && p.Reason.Code != event.NotSynced:
		r.RequestorFailed = slices.Delete(r.RequestorFailed, at, at+1)
	}
	return false
}
