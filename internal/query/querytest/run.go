package querytest

import "github.com/rollbook/rollbook/internal/event"

// Upgrade takes a node of gpu-driver from its claim to Current. That takes three seconds,
// plus the seconds for which a PodDisruptionBudget blocks its drain.
func (f *Fixture) Upgrade(node string, blockedSeconds int) {
	add := func(phase event.NodePhase, reason event.Reason) {
		f.Append(Progress("gpu-driver", node, phase, reason))
	}
	add(event.Cordoning, event.Reason{Code: event.Claiming})
	for range blockedSeconds {
		add(event.Draining, event.Reason{Code: event.DisruptionBudget, Object: event.Ref{Namespace: "shop", Name: "web-1"}, Via: "web"})
	}
	add(event.Verifying, event.Reason{Code: event.AwaitingPod, Object: DaemonSet})
	add(event.Releasing, event.Reason{Code: event.Verified})
	add(event.Current, event.Reason{})
}

// Queue starts the first run of gpu-driver, a second after Start, with these nodes Pending.
func (f *Fixture) Queue(nodes ...string) {
	const name = "gpu-driver"
	bodies := []event.Body{Rollout(name), f.Run("")}
	for _, node := range nodes {
		bodies = append(bodies, Node(node), Progress(name, node, event.Pending, event.Reason{Code: event.Queued}))
	}
	f.Append(append(bodies, RolloutStatus(name, event.Progressing, event.Reason{Code: event.InProgress}))...)
}

// Run returns the start of the run that Queue begins or, with an outcome, its end in the next batch.
func (f *Fixture) Run(outcome event.RunOutcome) *event.Run {
	run := &event.Run{Rollout: "gpu-driver", Number: 1, Target: Target, Started: event.TimeOf(Start) + 1000, Outcome: outcome, Manager: "helm"}
	if outcome != "" {
		run.Ended = f.View().Time + 1000
	}
	return run
}
