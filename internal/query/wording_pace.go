package query

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/window"
)

// wordPace words the waits of waves, topology, windows and gates, and an abort.
func wordPace(s situation) advice {
	switch s.Code {
	case event.LaterWave:
		return s.waitFor("wave " + s.Via + " goes first")
	case event.Soaking:
		return s.soaking()
	case event.SoakFailed:
		if s.Cause == "" {
			return advice{"an upgraded node turned unhealthy during the soak" + s.examples(), s.afterFailure("")}
		}
		a := s.underlying()
		a.cause = "the node turned unhealthy during a soak: " + a.cause
		if s.Cause == event.NodeNotReady {
			a.next = fmt.Sprintf("If the target is not to blame, go on without it: kubectl label node %s %s=true", s.nodeWord(), v1alpha1.Skip)
		}
		return a
	case event.AwaitingApproval:
		return advice{"wave " + s.Via + " is done, and its approval is Manual", "To go on: " + s.control(event.Promote)}
	case event.WaveEmpty:
		return s.waveEmpty()
	case event.WaveFailed:
		return advice{"every node of wave " + s.Via + " has failed" + s.examples(), s.afterFailure("")}
	case event.TopologyLimit:
		return advice{
			fmt.Sprintf("maxUnavailable (%d) for %s is used up%s", s.Count, s.domain(), after(" by ", Names(s.nodes))),
			"The next node there starts when one is back in service, or when that limit in spec.topology is raised.",
		}
	case event.AnotherDomain:
		return s.waitFor("oneAtATime finishes " + s.domain() + " first")
	case event.OutsideWindow:
		return advice{"no window is open" + when(s.Until != 0, "; the next opens "+s.opening()), "To go on sooner, change spec.windows."}
	case event.CheckingGates:
		return advice{cause: "the gates are being asked whether a node may go on"}
	case event.GateClosed:
		return advice{"gate " + s.Via + " does not pass" + s.detail(), "It is asked again every few seconds. To go on without it, take it out of spec.gates."}
	case event.RolloutAborted:
		return advice{"the rollout of this target was aborted", "A new target ends that. To go on with this one: " + s.control(event.Resume)}
	case event.SharingDrain:
		return advice{cause: "the node is verified, and is kept until rollout " + s.Via + " has finished under the same drain"}
	}
	return advice{}
}

func (s situation) control(verb event.Verb) string {
	return "rollbook " + string(verb) + " " + shellWord(s.rollout)
}

// waitFor words a wait for the nodes whose turn it is, with what holds the first of them up.
func (s situation) waitFor(cause string) advice {
	a := advice{cause: cause + after(", and has yet to do ", Names(s.nodes))}
	if first, ok := s.firstNode(); ok && s.state.Progress.Get(s.rollout, first.node).Blocked() {
		own := first.advice()
		a.cause, a.next = a.cause+". On "+first.node+", "+own.cause, own.next
	}
	return a
}

func (s situation) domain() string {
	if s.Detail == "" {
		return "the nodes without the label " + s.Via
	}
	return s.Via + "=" + s.Detail
}

func (s situation) wave() (event.Wave, bool) {
	waves := s.spec().Waves
	if at := slices.IndexFunc(waves, func(w event.Wave) bool { return w.Name == s.Via }); at >= 0 {
		return waves[at], true
	}
	return event.Wave{}, false
}

func (s situation) soaking() advice {
	w, known := s.wave()
	a := advice{cause: "wave " + s.Via + " is done, and is soaking" + when(known, " for "+span(w.Soak))}
	if !known {
		return a
	}
	if standing := s.state.RolloutStatus(s.rollout); standing != nil && standing.Waves.SoakAt != 0 {
		left := standing.Waves.SoakAt.Add(w.Soak).Sub(s.state.Steady)
		a.cause += ", until " + s.state.Time.UTC().Add(left).Format(time.DateTime+" MST")
	}
	a.next = "Its nodes must stay healthy until then." + when(w.Manual, " After that it needs: "+s.control(event.Promote))
	return a
}

func (s situation) waveEmpty() advice {
	w, _ := s.wave()
	selector := selectorText(&w.Nodes)
	return advice{
		"wave " + s.Via + " has no node that can be upgraded" + after(" among those labelled ", selector),
		"Label a node for it, free one that is Deferred, or change spec.waves. See which match: kubectl get nodes" + when(selector != "", " -l "+shellWord(selector)),
	}
}

// opening tells the next opening by the clock of the window that it belongs to.
func (s situation) opening() string {
	at, windows := s.Until.UTC(), s.spec().Windows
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
