package hook

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// RunBefore runs the before of each hook in turn. It returns the one that is under way
// or has failed, and nothing once the claim shows that all have succeeded.
func RunBefore(v *node.View, d *node.Desired) event.Reason {
	d.Holder.Hooks = slices.Clone(d.Holder.Hooks)
	for i := range d.Holder.Hooks {
		if begun := &d.Holder.Hooks[i]; !begun.Before.Done {
			d.Stop(node.BeforeDoneTimer)
			return followBefore(v, d, begun)
		}
	}
	for _, h := range v.Rollout.Spec.Hooks {
		if !slices.ContainsFunc(d.Holder.Hooks, func(begun event.BegunHook) bool { return begun.Name == h.Name }) {
			d.Holder.Hooks = append(d.Holder.Hooks, begin(v, h))
			d.Stop(node.BeforeDoneTimer)
			return event.Reason{Code: event.BeforeHook, Via: h.Name}
		}
	}
	if len(d.Holder.Hooks) > 0 {
		d.Start(node.BeforeDoneTimer)
	}
	return event.NoReason
}

func begin(v *node.View, h event.Hook) event.BegunHook {
	begun := event.BegunHook{Name: h.Name, Before: event.NodeTask{Done: true}, OwesAfter: h.After.Exists()}
	if h.Before.Exists() {
		begun.Before = job.NewTask(v, "before "+h.Name, h.Before.Job)
	}
	return begun
}

func followBefore(v *node.View, d *node.Desired, begun *event.BegunHook) event.Reason {
	h := v.Rollout.Spec.Hook(begun.Name)
	if !h.Before.Exists() {
		// It was taken out of the spec meanwhile.
		begun.Before.Done = true
		return event.Reason{Code: event.BeforeHook, Via: begun.Name}
	}
	t := try{v: v, d: d, task: &begun.Before, call: event.HookCall{Name: h.Name, Stage: event.Before}, action: h.Before}
	outcome, problem := underWay, ""
	if !jobIsBeingDeleted(v) {
		outcome, problem = t.advance()
	}
	switch {
	case outcome == succeeded:
		begun.Before.Done = true
		return t.reason(event.BeforeHook, "")
	case outcome == failed:
		return t.reason(event.BeforeHookFailed, problem)
	case t.awaitTimeout(h.Timeout):
		return t.reason(event.BeforeHookTimeout, problem)
	default:
		return t.reason(event.BeforeHook, problem)
	}
}
