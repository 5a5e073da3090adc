package claim

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// awaitVerified returns the first thing that an upgraded node has yet to show, with the phase that goes with it.
func (c *claimed) awaitVerified(d *node.Desired) (event.NodePhase, event.Reason) {
	if phase, why := c.awaitHealthy(d); why != event.NoReason {
		upgrade.ResetMinReady(d)
		return phase, why
	}
	if !upgrade.AwaitMinReady(c.View, d) {
		return event.Verifying, event.MinReady.Reason()
	}
	return event.Verifying, c.method.CleanUp(c.View, d)
}

func (c *claimed) awaitHealthy(d *node.Desired) (event.NodePhase, event.Reason) {
	switch {
	case !c.Node.Ready && c.Was.Phase == event.Upgrading:
		return event.Upgrading, event.NodeNotReady.Reason()
	case !c.Node.Ready:
		return event.Verifying, event.NodeNotReady.Reason()
	}
	if phase, why := c.method.Verify(c.View, d); why != event.NoReason {
		return phase, why
	}
	if why := c.awaitValidators(d); why != event.NoReason {
		return event.Verifying, why
	}
	return event.Verifying, c.runValidationJob(d)
}

func readyValidators(v *node.View) (ready []event.Validator) {
	for _, pod := range v.Validators() {
		if pod.Ready {
			ready = append(ready, event.Validator{Pod: pod.UID, ReadyAt: pod.ReadyAt})
		}
	}
	return ready
}

// awaitValidators waits for the validation pods to become Ready after the upgrade. It evicts those that have been Ready since before it.
func (c *claimed) awaitValidators(d *node.Desired) event.Reason {
	pods := c.Validators()
	if len(pods) == 0 && c.Rollout.Spec.Validation != nil {
		return event.When(!c.validatorsSentAway(), event.NoValidator.Reason())
	}
	why := event.NoReason
	for _, pod := range pods {
		stale := event.Reason{Code: event.ValidatorStale, Object: pod.Ref, Via: pod.Controller}
		switch {
		case !pod.Serving():
			why = cmp.Or(why, event.ValidatorPending.WithProblem(pod))
		case !slices.Contains(c.Holder.Validators, event.Validator{Pod: pod.UID, ReadyAt: pod.ReadyAt}):
		case pod.Controller == "":
			// Nothing would start it again.
			why = cmp.Or(why, stale)
		default:
			refusal := drain.EvictPod(c.View, d, pod)
			why = cmp.Or(why, refusal, stale)
		}
	}
	return why
}

// validatorsSentAway reports whether the labels of whileClaimed keep the validation pods' DaemonSet off the node.
func (c *claimed) validatorsSentAway() bool {
	wanted := c.Rollout.Spec.Validation
	return slices.ContainsFunc(c.WatchSentAway(), func(ds *event.DaemonSet) bool {
		return ds.Namespace == wanted.Namespace && wanted.Selector.Matches(ds.Template.Labels)
	})
}

// runValidationJob runs validation.job, and returns what it waits for until that has succeeded.
func (c *claimed) runValidationJob(d *node.Desired) event.Reason {
	template, last := c.Rollout.Spec.ValidationJob, c.Holder.Validation
	if template == "" {
		d.Holder.Validation = nil
		return event.NoReason
	}
	// Unlike a step, a validation is safe to run again, so a Job that was deleted or is out of date gets a new task.
	if last == nil || !last.Done && (last.Template != template || last.Job != "" && job.Find(c.View, *last) == nil) {
		d.Holder.Validation = new(job.NewTask(c.View, "check", template))
		return event.Recording.Reason()
	}
	task := new(*last)
	d.Holder.Validation = task
	switch j := job.Find(c.View, *task); {
	case task.Done:
		return event.NoReason
	case j != nil && j.Succeeded:
		task.Done = true
		return event.Recording.Reason()
	case j != nil && j.Failed:
		return event.Reason{Code: event.ValidationFailed, Object: j.Ref, Detail: job.Problem(c.View, j)}
	}
	return job.Run(c.View, d, task, event.JobRequest{Template: template, Validation: true, Version: c.Rollout.Target.Name})
}
