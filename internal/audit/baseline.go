package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// baseline is a claim's list of what was healthy on the node before its version was changed.
type baseline event.Baseline

// baselineOf returns an empty list for a claim that has none.
func baselineOf(h *event.Holder) baseline {
	return baseline(*cmp.Or(h.Baseline, &event.Baseline{}))
}

func refOf(entry event.BaselinePod) event.Ref {
	return event.Ref{Namespace: entry.Namespace, Name: entry.Name}
}

func findEntry(entries []event.BaselinePod, ref event.Ref) (event.BaselinePod, bool) {
	at := slices.IndexFunc(entries, func(e event.BaselinePod) bool { return e.Namespace == ref.Namespace && e.Name == ref.Name })
	if at < 0 {
		return event.BaselinePod{}, false
	}
	return entries[at], true
}

// hasStatus reports whether the pod still has the status that the entry recorded. The pod may show
// fewer changes than the entry, because a new journal counts flaps from 0 again.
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

// checkBaseline checks, when a version change starts, that the claim's list includes everything
// that the journal shows as healthy. The release is later checked against that list and not the
// journal, because the list survives retries and a lost journal.
func (s subject) checkBaseline(n *node, h *event.Holder) {
	if omitted := s.omittedFrom(baselineOf(h), n); omitted != "" {
		s.violation(HealthyFirst, "the claim's list of what was healthy before the step leaves out %s", omitted)
	}
}

// omittedFrom names something that is healthy on the node but missing from the list. An entry whose status
// differs from the pod's counts as missing, because the pod's old status would later be mistaken for a new one.
func (c *cluster) omittedFrom(b baseline, n *node) string {
	for _, p := range n.pods {
		switch ds := c.daemonSets[p.DaemonSet]; {
		case !p.Serving():
		case p.Mirror && !p.OneShot:
			if entry, listed := findEntry(b.Mirrors, p.Ref); !listed || !p.hasStatus(entry) {
				return when(listed, "the status of ") + "static pod " + p.String()
			}
		case ds != nil:
			// During a surge a DaemonSet has two pods on the node, and the entry may be for either.
			entry, listed := findEntry(b.DaemonSets, ds.Ref)
			if !listed || !n.has(func(other *pod) bool { return other.DaemonSet == ds.UID && other.hasStatus(entry) }) {
				return when(listed, "the status of ") + "pod " + p.String() + " of DaemonSet " + ds.String()
			}
		}
	}
	return b.lacks(baseline{Network: !n.NetworkUnavailable, Devices: n.Devices})
}

// checkBaselineKept checks that nothing was removed from the list. Otherwise a retry could pass a
// node that the first attempt broke.
func (s subject) checkBaselineKept(before, after *event.Holder) {
	if dropped := baselineOf(after).lacks(baselineOf(before)); dropped != "" {
		s.violation(HealthyFirst, "%s was dropped from the claim's list of what was healthy before the step", dropped)
	}
}

// lacks names something that is in other but not in b.
func (b baseline) lacks(other baseline) string {
	for _, entry := range other.Mirrors {
		if _, listed := findEntry(b.Mirrors, refOf(entry)); !listed {
			return "static pod " + refOf(entry).String()
		}
	}
	for _, entry := range other.DaemonSets {
		if _, listed := findEntry(b.DaemonSets, refOf(entry)); !listed {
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
	if problem := b.mirrorNotRecovered(n); problem != "" {
		return problem
	}
	for _, entry := range b.DaemonSets {
		// No pod is expected from a DaemonSet that is gone or no longer wants the node. But if its
		// pod is still there despite a taint, that pod must recover.
		ds := c.daemonSetNamed(refOf(entry))
		stays := func(p *pod) bool { return p.DaemonSet == ds.UID && !p.Terminating && !p.Finished }
		if ds != nil && !ds.Deleting && (ds.Placement.FitsWhenUp(n.Node) || ds.Placement.Selects(n.Node) && n.has(stays)) {
			if state := n.recoveryProblem(entry, func(p *pod) bool { return p.DaemonSet == ds.UID }); state != "" {
				return "the pod of DaemonSet " + ds.String() + " " + state
			}
		}
	}
	for _, d := range b.Devices {
		// A DaemonSet that whileClaimed has sent away may be the device's plugin.
		if now := deviceCount(n.Devices, d.Resource); now < d.Count && len(sentAway(c, n)) == 0 {
			return fmt.Sprintf("it had %d of the %d %s from before the step", now, d.Count, d.Resource)
		}
	}
	return when(b.Network && n.NetworkUnavailable, "its network was unavailable")
}

func (b baseline) mirrorNotRecovered(n *node) string {
	for _, entry := range b.Mirrors {
		if state := n.recoveryProblem(entry, func(p *pod) bool { return p.Mirror && p.Namespace == entry.Namespace && p.Name == entry.Name }); state != "" {
			return "static pod " + refOf(entry).String() + " " + state
		}
	}
	return ""
}

// recoveryProblem says why none of the matching pods has recovered. It is empty if one has.
func (n *node) recoveryProblem(entry event.BaselinePod, matches func(*pod) bool) string {
	state := "was missing"
	for _, p := range n.pods {
		switch {
		case !matches(p):
		case p.Finished:
			state = "had ended"
		case !p.Serving():
			state = "was not Ready"
		case n.BootID != entry.BootID && p.hasStatus(entry):
			// After a reboot, a kubelet reports the new boot ID some seconds before it updates its pods.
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
