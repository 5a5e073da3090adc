package querytest

import "github.com/rollbook/rollbook/internal/event"

// NextTarget is the target of the run that Supersede begins.
var NextTarget = event.Target{Name: "8b41e2", DaemonSets: []event.TargetSet{{Ref: DaemonSet, Generation: 3, Revision: "8b41e2", Images: []string{"driver:v3"}}}}

// Halt fails a node in the run that Queue began, and so halts gpu-driver. That takes three seconds.
func (f *Fixture) Halt(node string) {
	const name = "gpu-driver"
	f.Append(Progress(name, node, event.Cordoning, event.Reason{Code: event.Claiming}))
	f.Append(Progress(name, node, event.Verifying, event.Reason{Code: event.AwaitingPod, Object: DaemonSet}))
	failed, halted := Progress(name, node, event.Failed, CrashLoop), f.nextStatus(event.Halted, event.MaxFailed.Reason())
	failed.Since = halted.Since
	f.Append(failed, halted)
}

// Supersede ends that run as an edit of the DaemonSet does: its revision is unknown for a second, and then run 2 begins.
// Run 2 repairs the node, which is left Draining.
func (f *Fixture) Supersede(node string) {
	const name = "gpu-driver"
	f.Append(f.nextStatus(event.Progressing, event.TargetUnknown.About(DaemonSet)))
	ended, status := f.Run(event.RunSuperseded), f.nextStatus(event.Progressing, event.Reason{Code: event.InProgress})
	repair := Progress(name, node, event.Draining, event.Reason{Code: event.Evicting})
	status.Run, status.Target, repair.Run, repair.Since = 2, NextTarget, 2, ended.Ended
	f.Append(ended, &event.Run{Rollout: name, Number: 2, Target: NextTarget, Started: ended.Ended, Manager: "helm"}, repair, status)
}

// Delete removes gpu-driver, as the planner does once its nodes are released. That takes two seconds.
func (f *Fixture) Delete() {
	const name = "gpu-driver"
	run := *f.View().LastRun(name)
	status := f.nextStatus(event.Progressing, event.RolloutDeleted.Reason())
	status.Run, status.Target = run.Number, run.Target
	bodies := []event.Body{status}
	for row := range f.View().Progress.In(name) {
		bodies = append(bodies, &event.NodeLeft{Rollout: name, Node: row.Node, Run: run.Number, Reason: event.RolloutDeleted.Reason()})
	}
	f.Append(bodies...)
	run.Outcome, run.Ended = event.RunDeleted, f.View().Time+1000
	f.Append(&event.Gone{Kind: event.Rollouts, Ref: Rollout(name).Ref}, &run, &event.RolloutLeft{Rollout: name})
}

// nextStatus returns a status of gpu-driver whose phase begins with the next batch.
func (f *Fixture) nextStatus(phase event.RolloutPhase, reason event.Reason) *event.RolloutStatus {
	status := RolloutStatus("gpu-driver", phase, reason)
	status.Since = f.View().Time + 1000
	return status
}
