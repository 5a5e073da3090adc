package sim

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// Feature is something that a simulation can reach: a fault, an action, a mode or a reason.
type Feature string

// Coverage counts, for each feature, the seeds that reached it.
type Coverage map[Feature]int

// add adds another coverage's counts to this one.
func (c Coverage) add(other Coverage) {
	for include, seeds := range other {
		c[include] += seeds
	}
}

func (w *World) cover(f Feature) { w.result.Coverage[f] = 1 }

func (w *World) countBatch(batch []event.Event) {
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Progress:
			w.cover("node " + Feature(b.Phase) + " " + Feature(b.Reason.Code))
			w.countFailure(b)
			w.countSetAside(b)
		case *event.RolloutStatus:
			w.countTarget(b)
			w.cover("rollout " + Feature(b.Phase) + " " + Feature(b.Reason.Code))
			w.countTurn(b.BudgetTurn)
			if b.Waves.Passed > 1 {
				w.cover("two waves passed")
			}
		case *event.Control:
			w.cover(Feature(words(string(b.Request.Verb), "heard", when(b.Ignored, "and ignored"))))
		case *event.Result:
			w.cover(Feature(b.Action) + " " + Feature(b.Outcome))
		case *event.Run:
			if b.Outcome != "" {
				w.cover("run " + Feature(b.Outcome))
			}
		case *event.Disruption:
			w.cover("eviction of a replica journalled")
		case *event.ClockJumped:
			w.cover("jump journalled")
		case *event.Frozen:
			w.cover("freeze journalled")
		case *event.EtcdRestored:
			w.cover("restore journalled")
		case *event.Node:
			w.countMarks(b)
		}
	}
}

func (w *World) countFailure(row *event.Progress) {
	if row.Phase == event.Failed && row.BrokenBefore {
		w.cover("broken before, and failed")
	}
	if row.Phase == event.Failed && !row.Failed {
		w.cover("skipped, and failed")
	}
}

func (w *World) countSetAside(row *event.Progress) {
	if why := row.FailedDrain.Reason; why != event.NoReason {
		w.cover(Feature(words("set aside for", string(cmp.Or(why.Cause, why.Code)), when(row.FailedDrain.ByCordon, "that the cordon closed"))))
	}
}

func (w *World) countTarget(status *event.RolloutStatus) {
	if status.SetsDigest != "" {
		w.cover("target kept")
	}
	if r := w.Cluster.Rollout(status.Rollout); r != nil && status.Phase == event.Aborted && len(status.Target.DaemonSets) > 1 && r.Controls.Abort.Target != status.Target.Name {
		w.cover("abort outlasts its target")
	}
}

func (w *World) countTurn(turn event.BudgetTurn) {
	for _, reserved := range turn.Reserved {
		w.cover(Feature(words("room reserved", when(turn.GatesAt != 0, "for gates"), when(reserved.Nodes > 1, "for a gang"))))
	}
}

func (w *World) countMarks(n *event.Node) {
	if n.Marks.Fence != "" {
		w.cover("fence")
	}
	if n.Marks.KeepOff {
		w.cover("keep-off")
	}
	claim := n.Marks.Claim
	if claim == nil {
		return
	}
	w.cover("cordon " + Feature(claim.Cordon))
	if claim.Overwritten.ClusterAutoscaler != "" {
		w.cover("autoscaler annotation overwritten")
	}
	if len(claim.Holders) > 1 {
		w.cover("shared claim")
	}
	if n.ControlPlane {
		w.cover("control-plane node claimed")
	}
	for _, h := range claim.Holders {
		if h.State != event.StateChanged {
			continue
		}
		w.cover("changed in mode " + Feature(h.Mode))
		if h.Repair {
			w.cover("repair")
		}
		if h.DrainedByOthers {
			w.cover("changed without a slot")
		}
		if len(h.Replacing) > 1 {
			w.cover("several pods replaced")
		}
	}
}

func (w *World) countEdgeCases() {
	for situation := range w.checker.Exercised {
		w.cover(Feature(situation))
	}
	for edgeCase := range w.Cluster.EdgeCaseCounts {
		w.cover(Feature(edgeCase))
	}
}
