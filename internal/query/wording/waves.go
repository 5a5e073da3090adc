package wording

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/window"
)

// waveAdvice covers waves, topology, windows, gates, an abort and a shared drain.
func waveAdvice(s Situation) advice {
	switch s.Code {
	case event.LaterWave:
		return waitForOtherNodes(s, "wave "+s.Via+" goes first")
	case event.Soaking:
		return soaking(s)
	case event.SoakFailed:
		if s.Cause == "" {
			return advice{"an upgraded node turned unhealthy during the soak" + s.nodeList(), afterFailure(s, Situation{})}
		}
		a := s.causeAdvice()
		a.cause = "the node turned unhealthy during a soak: " + a.cause
		if s.Cause == event.NodeNotReady {
			a.next = fmt.Sprintf("If the target is not to blame, go on without it: kubectl label node %s %s=true", nodeArgument(s), v1alpha1.Skip)
		}
		return a
	case event.AwaitingApproval:
		return advice{"wave " + s.Via + " is done, and its approval is Manual", "To go on: " + controlCommand(s, event.Promote)}
	case event.WaveEmpty:
		return waveEmpty(s)
	case event.WaveFailed:
		return advice{"every node of wave " + s.Via + " has failed" + s.nodeList(), afterFailure(s, Situation{})}
	case event.TopologyLimit:
		return advice{
			fmt.Sprintf("maxUnavailable (%d) for %s is used up%s", s.Count, s.Domain(), Prefixed(" by ", Names(s.Nodes))),
			"The next node there starts when one is back in service, or when that limit in spec.topology is raised.",
		}
	case event.AnotherDomain:
		return waitForOtherNodes(s, "oneAtATime finishes "+s.Domain()+" first")
	case event.OutsideWindow:
		return advice{"no window is open" + If(s.Until != 0, "; the next opens "+s.NextWindow()), "To go on sooner, change spec.windows."}
	case event.CheckingGates:
		return advice{cause: "the gates are being asked whether a node may go on"}
	case event.GateClosed:
		return advice{"gate " + s.Via + " does not pass" + s.detail(), "It is asked again every few seconds. To go on without it, take it out of spec.gates."}
	case event.RolloutAborted:
		a := aborted(s)
		a.cause += askedBy(s)
		return a
	case event.SharingDrain:
		return advice{cause: "the node is verified, and is kept until rollout " + s.Via + " has finished under the same drain"}
	}
	return advice{}
}

// aborted names the DaemonSets that keep the rollout aborted, because a change to any other does not end that.
func aborted(s Situation) advice {
	var names []string
	if status := s.known().RolloutStatus(s.Rollout); status != nil {
		for _, set := range status.Controls.AbortedSets {
			if slices.ContainsFunc(status.Target.DaemonSets, func(now event.TargetSet) bool { return now.String() == set.String() }) {
				names = append(names, set.String())
			}
		}
	}
	if s.State == nil {
		return advice{cause: "the rollout was aborted"}
	}
	if s.onDemand() {
		return advice{"the rollout was aborted" + stopReason(s) + ", and reboots no node in this run or a later one", "To go on: " + controlCommand(s, event.Resume)}
	}
	if len(names) == 0 {
		return advice{"the rollout of this target was aborted" + stopReason(s), "A new target ends that. To go on with this one: " + controlCommand(s, event.Resume)}
	}
	return advice{
		"the rollout was aborted" + stopReason(s) + ", and " + Plural(len(names), "DaemonSet ", "DaemonSets ") + Names(names) + Plural(len(names), " still has", " still have") + " the aborted template",
		"To end the abort, fix the template or run " + controlCommand(s, event.Rollback) + ". To go on as it is: " + controlCommand(s, event.Resume),
	}
}

func waitForOtherNodes(s Situation, cause string) advice {
	if len(s.Nodes) > 0 {
		cause += ", and " + Names(s.Nodes) + Plural(len(s.Nodes), " is", " are") + " not done yet"
	}
	return advice{cause: cause}
}

// Domain names the topology domain that the reason is about.
func (s Situation) Domain() string {
	if s.Detail == "" {
		return "the nodes without the label " + s.Via
	}
	return s.Via + "=" + s.Detail
}

func waveOf(s Situation) (event.Wave, bool) {
	waves := s.Spec().Waves
	if at := slices.IndexFunc(waves, func(w event.Wave) bool { return w.Name == s.Via }); at >= 0 {
		return waves[at], true
	}
	return event.Wave{}, false
}

func soaking(s Situation) advice {
	w, known := waveOf(s)
	a := advice{cause: "wave " + s.Via + " is done, and is soaking" + If(known, " for "+shortDuration(w.Soak))}
	if !known {
		return a
	}
	if status := s.State.RolloutStatus(s.Rollout); status != nil && status.Waves.SoakAt != 0 {
		left := status.Waves.SoakAt.Add(w.Soak).Sub(s.State.Steady)
		a.cause += ", until " + s.State.Time.UTC().Add(left).Format(time.DateTime+" MST")
	}
	a.next = "Its nodes must stay healthy until then." + If(w.Manual, " After that it needs: "+controlCommand(s, event.Promote))
	return a
}

func waveEmpty(s Situation) advice {
	w, _ := waveOf(s)
	selector := selectorText(&w.Nodes)
	return advice{
		"wave " + s.Via + " has no node that can be upgraded" + Prefixed(" among those labelled ", selector),
		"Label a node for it, free one that is Deferred, or change spec.waves. See which match: kubectl get nodes" + If(selector != "", " -l "+shellQuote(selector)),
	}
}

// NextWindow returns when the next window opens, in that window's time zone.
func (s Situation) NextWindow() string {
	at, windows := s.Until.UTC(), s.Spec().Windows
	opens := slices.IndexFunc(windows, func(w event.Window) bool {
		open, _ := window.At([]event.Window{w}, at)
		return open
	})
	zone := time.UTC
	if opens >= 0 {
		found, _ := window.Zone(windows[opens].TimeZone)
		zone = cmp.Or(found, zone)
	}
	return at.In(zone).Format("Mon 2006-01-02 15:04 ") + zone.String()
}
