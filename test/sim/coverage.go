package sim

import "github.com/rollbook/rollbook/internal/event"

// Feature is something that a simulation can reach: a fault, an act, a mode, a reason.
type Feature string

// Coverage counts, for each feature, the seeds that reached it.
type Coverage map[Feature]int

// add counts in the seeds of another coverage.
func (c Coverage) add(other Coverage) {
	for feature, seeds := range other {
		c[feature] += seeds
	}
}

func (w *World) reach(f Feature) { w.result.Coverage[f] = 1 }

func (w *World) countBatch(batch []event.Event) {
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Progress:
			w.reach("node " + Feature(b.Phase) + " " + Feature(b.Reason.Code))
		case *event.RolloutStatus:
			w.reach("rollout " + Feature(b.Phase) + " " + Feature(b.Reason.Code))
			if b.Waves.Passed > 1 {
				w.reach("two waves passed")
			}
		case *event.Control:
			w.reach(Feature(words(string(b.Request.Verb), "heard", when(b.Ignored, "and ignored"))))
		case *event.Result:
			w.reach(Feature(b.Action) + " " + Feature(b.Outcome))
		case *event.Run:
			if b.Outcome != "" {
				w.reach("run " + Feature(b.Outcome))
			}
		case *event.ClockJumped:
			w.reach("jump journalled")
		case *event.Node:
			w.countMarks(b)
		}
	}
}

func (w *World) countMarks(n *event.Node) {
	if n.Marks.Fence != "" {
		w.reach("fence")
	}
	if n.Marks.KeepOff {
		w.reach("keep-off")
	}
	claim := n.Marks.Claim
	if claim == nil {
		return
	}
	w.reach("cordon " + Feature(claim.Cordon))
	if claim.Overwritten.ClusterAutoscaler != "" {
		w.reach("autoscaler annotation overwritten")
	}
	if len(claim.Holders) > 1 {
		w.reach("shared claim")
	}
	if n.ControlPlane {
		w.reach("control-plane node claimed")
	}
	for _, h := range claim.Holders {
		if h.State != event.StateChanged {
			continue
		}
		w.reach("changed in mode " + Feature(h.Mode))
		if h.Repair {
			w.reach("repair")
		}
		if h.Slotless {
			w.reach("changed without a slot")
		}
		if len(h.Replacing) > 1 {
			w.reach("several pods replaced")
		}
	}
}

func (w *World) countCorners() {
	for corner := range w.Cluster.Tally {
		w.reach(Feature(corner))
	}
}
