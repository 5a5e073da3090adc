package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// baseline is a claim's list of what was healthy on its node before a version step.
type baseline event.Baseline

// baselineOf returns an empty list for a claim that has none.
func baselineOf(h *event.Holder) baseline {
	return baseline(*cmp.Or(h.Baseline, &event.Baseline{}))
}

func refOf(entry event.BaselinePod) event.Ref {
	return event.Ref{Namespace: entry.Namespace, Name: entry.Name}
}

func lookUp(entries []event.BaselinePod, ref event.Ref) (event.BaselinePod, bool) {
	at := slices.IndexFunc(entries, func(e event.BaselinePod) bool { return e.Namespace == ref.Namespace && e.Name == ref.Name })
	if at < 0 {
		return event.BaselinePod{}, false
	}
	return entries[at], true
}

// hasStatus reports whether nothing has happened to the pod since the entry was written.
// A new journal counts flaps from 0 again, so the pod may show fewer changes than its entry.
func (p *pod) hasStatus(entry event.BaselinePod) bool {
	return p.UID == entry.Pod && p.ReadyAt == entry.ReadyAt && p.Restarts+p.Flaps <= entry.Changes
}

func deviceCount(devices []event.Device, resource string) int64 {
	for _, d := range devices {
		if d.Resource == resource {
			return d.Count
		}
	}
	return 0
}

// judgeBaseline holds the claim's list against the journal, at a version step. The
// release is judged by that list, because it outlasts retries and a lost journal.
func (s subject) judgeBaseline(n *node, h *event.Holder) {
	if omitted := s.omittedFrom(baselineOf(h), n); omitted != "" {
		s.broke(HealthyFirst, "the claim's list of what was healthy before the step leaves out %s", omitted)
	}
}

// omittedFrom names something that is healthy on the node, and that the list lacks. An entry
// with another status than its pod's is as good as none: the pod would pass for Ready anew.
func (c *cluster) omittedFrom(b baseline, n *node) string {
	for _, p := range n.pods {
		switch ds := c.daemonSets[p.DaemonSet]; {
		case !p.Serving():
		case p.Mirror && !p.OneShot:
			if entry, listed := lookUp(b.Mirrors, p.Ref); !listed || !p.hasStatus(entry) {
				return when(listed, "the status of ") + "static pod " + p.String()
			}
		case ds != nil:
			// While a DaemonSet surges it has two pods on the node, and either may stand for it.
			entry, listed := lookUp(b.DaemonSets, ds.Ref)
			if !listed || !n.has(func(other *pod) bool { return other.DaemonSet == ds.UID && other.hasStatus(entry) }) {
				return when(listed, "the status of ") + "pod " + p.String() + " of DaemonSet " + ds.String()
			}
		}
	}
	return b.lacks(baseline{Network: !n.NetworkUnavailable, Devices: n.Devices})
}

// judgeBaselineKept checks a change to the list. If it could shrink, a retry would pass a node that the first attempt broke.
func (s subject) judgeBaselineKept(before, after *event.Holder) {
	if dropped := baselineOf(after).lacks(baselineOf(before)); dropped != "" {
		s.broke(HealthyFirst, "%s was dropped from the claim's list of what was healthy before the step", dropped)
	}
}

// lacks names something that only the other list has.
func (b baseline) lacks(other baseline) string {
	for _, entry := range other.Mirrors {
		if _, listed := lookUp(b.Mirrors, refOf(entry)); !listed {
			return "static pod " + refOf(entry).String()
		}
	}
	for _, entry := range other.DaemonSets {
		if _, listed := lookUp(b.DaemonSets, refOf(entry)); !listed {
			return "DaemonSet " + refOf(entry).String()
		}
	}
	for _, d := range other.Devices {
		if listed := deviceCount(b.Devices, d.Resource); listed < d.Count {
			return fmt.Sprintf("%d of the node's %d %s", d.Count-listed, d.Count, d.Resource)
		}
	}
	return when(other.Network && !b.Network, "the node's network")
}

// notRecovered names something on the list that is not healthy again.
func (c *cluster) notRecovered(b baseline, n *node) string {
	if fault := b.mirrorNotRecovered(n); fault != "" {
		return fault
	}
	for _, entry := range b.DaemonSets {
		// A DaemonSet that is gone, or no longer meant for the node, owes it no pod. A taint does not excuse one that is still there.
		ds := c.daemonSetNamed(refOf(entry))
		stays := func(p *pod) bool { return p.DaemonSet == ds.UID && !p.Terminating && !p.Finished }
		if ds != nil && !ds.Deleting && (ds.Placement.Wants(n.Node) || ds.Placement.Selects(n.Node) && n.has(stays)) {
			if state := n.recovery(entry, func(p *pod) bool { return p.DaemonSet == ds.UID }); state != "" {
				return "the pod of DaemonSet " + ds.String() + " " + state
			}
		}
	}
	for _, d := range b.Devices {
		if now := deviceCount(n.Devices, d.Resource); now < d.Count {
			return fmt.Sprintf("it had %d of the %d %s from before the step", now, d.Count, d.Resource)
		}
	}
	return when(b.Network && n.NetworkUnavailable, "its network was unavailable")
}

func (b baseline) mirrorNotRecovered(n *node) string {
	for _, entry := range b.Mirrors {
		if state := n.recovery(entry, func(p *pod) bool { return p.Mirror && p.Namespace == entry.Namespace && p.Name == entry.Name }); state != "" {
			return "static pod " + refOf(entry).String() + " " + state
		}
	}
	return ""
}

// recovery says how the pods that could stand for an entry fall short of it, and is empty if one does not.
func (n *node) recovery(entry event.BaselinePod, standsFor func(*pod) bool) string {
	state := "was missing"
	for _, p := range n.pods {
		switch {
		case !standsFor(p):
		case p.Finished:
			state = "had ended"
		case !p.Serving():
			state = "was not Ready"
		case n.BootID != entry.BootID && p.hasStatus(entry):
			// A kubelet reports its new boot some seconds before it reports on its pods.
			state = "had not been Ready since the node's reboot"
		default:
			return ""
		}
	}
	return state
}

func (c *cluster) daemonSetNamed(ref event.Ref) *event.DaemonSet {
	for _, ds := range c.daemonSets {
		if ds.Namespace == ref.Namespace && ds.Name == ref.Name {
			return ds
		}
	}
	return nil
}
