package run

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// maxBeforeFailures is on how many nodes in a row a hook's before may fail, before the hook itself is blamed.
const maxBeforeFailures = 3

// countBeforeFailures follows a row that has taken the place of was.
func (r *Tracker) countBeforeFailures(was, row *event.Progress) {
	switch then, now := was.Work.Hooks, row.Work.Hooks; {
	case now.BeforeFailed && !then.BeforeFailed:
		// One node that fails every hour says nothing about the hook.
		others := slices.DeleteFunc(slices.Clone(r.BeforeFailures.Nodes), func(name string) bool { return name == row.Node })
		r.BeforeFailures = event.BeforeFailures{
			Nodes: append(others, row.Node), Last: row.FailedDrain.Reason,
			Generation: r.Generation, Digest: r.Target.Digest, Retry: r.Controls.LastControl.Stamp,
		}
	case now.BeforeDoneAt != 0 && then.BeforeDoneAt == 0 && len(r.BeforeFailures.Nodes) < maxBeforeFailures:
		r.BeforeFailures = event.BeforeFailures{}
	}
}

// forgetBeforeFailures starts the count again after an edit, a new target or a retry.
func (r *Tracker) forgetBeforeFailures() {
	if f := r.BeforeFailures; f.Generation != r.Generation || r.HasTarget() && f.Digest != r.Target.Digest || r.RetriedSince(f.Retry) {
		r.BeforeFailures = event.BeforeFailures{}
	}
}

func (r *Tracker) beforeFailureStall() event.Reason {
	f := r.BeforeFailures
	count := len(f.Nodes)
	if count < maxBeforeFailures {
		return event.NoReason
	}
	return event.Reason{Code: event.BeforeHookFailing, Cause: f.Last.Code, Object: event.Ref{Name: f.Nodes[count-1]}, Via: f.Last.Via, Detail: f.Last.Detail, Count: count}
}
