package audit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// versionTarget says which nodes a rollout with a nodeVersion has to upgrade, and to what.
type versionTarget struct{ rollout *rollout }

// name returns the version that a new step is for. On demand there is none, and each run's target has a name of its own.
func (t versionTarget) name() string {
	if t.rollout.Spec.Version.OnDemand {
		return t.rollout.status.Digest
	}
	return t.rollout.Spec.Version.Version
}

// isMetBy reports whether the node needs no step.
func (t versionTarget) isMetBy(n *node) bool {
	switch spec := t.rollout.Spec.Version; {
	case spec.OnDemand:
		return n.Reboot != event.RebootRequired
	case spec.Verify == event.ByKubelet:
		return sameRelease(n.Version, spec.Version)
	default:
		return n.Marks.Installed.Of(t.rollout.name) == spec.Version || t.skipsAsNew(n)
	}
}

// skipsAsNew reports whether newNodes: Skip applies to the node, because it was created after the version was set.
func (t versionTarget) skipsAsNew(n *node) bool {
	spec := t.rollout.Spec.Version
	if !spec.SkipNewNodes || spec.Verify == event.ByKubelet {
		return false
	}
	setBy := spec.WrittenAt
	for _, run := range slices.Backward(t.rollout.runs) {
		if run.Target.Name != spec.Version || run.Started < t.rollout.Created {
			break
		}
		setBy = min(cmp.Or(setBy, run.Started), run.Started)
	}
	return setBy != 0 && n.Created > setBy
}

// unwantedStepTracker checks that when: RebootRequired and newNodes: Skip keep steps away from the nodes that they leave out,
// and that a failed step is not repeated past maxAttempts.
type unwantedStepTracker struct{ *recorder }

func (unwantedStepTracker) settle() {}

func (unwantedStepTracker) checkStart(s start) {
	r, n := s.rollout, s.node
	if v := r.Spec.Version; s.rules >= event.HookRules && v != nil && v.OnDemand && n.Marks.Claim.Holder(r.UID) == nil {
		s.check(Once, when(n.Reboot != event.RebootRequired && !r.isRequested(n.Marks), "the node was started though it had not asked for a reboot"))
	}
}

func (t unwantedStepTracker) follow(body event.Body) {
	command, isCommand := body.(*event.Command)
	if !isCommand || t.rules < event.HookRules {
		return
	}
	for _, c := range t.holderChanges(command) {
		r, n := c.rollout, c.node
		if r == nil || r.Spec.Version == nil || c.newStep() == nil {
			continue
		}
		if last := c.prev.Step; last != nil && last.Failed {
			c.check(Once, repeatsTooOften(r, n, last, c.newStep()))
		}
		// A step that has failed or was lost may have left the node halfway, whatever the node says now.
		excused := r.isRequested(n.Marks) || c.prev.Step != nil && !c.prev.Step.Task.Done
		if r.Spec.Version.OnDemand {
			c.check(Once, when(!excused && n.Reboot != event.RebootRequired, "the node got a step though it had not asked for a reboot"))
		} else if r.Spec.Version.SkipNewNodes {
			c.check(Once, when(!excused && versionTarget{r}.skipsAsNew(n), "the node got a step in spite of newNodes: Skip, though it is newer than the version"))
		}
	}
}

// repeatsTooOften returns a problem if a failed step that has used up its attempts is followed by the same one, unasked.
func repeatsTooOften(r *rollout, n *node, failed, next *event.Step) string {
	same := next.Version == failed.Version && next.Task.Template == failed.Task.Template
	return when(same && failed.Attempt >= r.Spec.Version.MaxAttempts && !r.isRequested(n.Marks), "the node got its failed step again though maxAttempts was used up")
}
