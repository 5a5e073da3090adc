package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// drainCheck checks that a node is drained for a rollout, under the given rules.
type drainCheck struct {
	drainScope
	node *node
}

// problem says why the node did not count as drained. read is the live read that permitted the step.
func (d drainCheck) problem(read *liveRead) string {
	n := d.node
	switch {
	case read == nil || read.claim != n.Marks.Claim.ID:
		return "the step followed no live read of the node"
	case between(read.at, d.now.Time) > maxLiveReadAge:
		return fmt.Sprintf("the live read before the step was %s old", between(read.at, d.now.Time))
	case !read.Cordoned || !n.Marks.Cordoned:
		return "the node was not cordoned before the step"
	}
	for _, uid := range slices.Concat(read.Running, read.Terminating) {
		if d.pods[uid] == nil {
			return fmt.Sprintf("the live read before the step showed a pod that is not accounted for, with UID %s", uid)
		}
	}
	for _, p := range n.pods {
		if d.mustLeave(p) {
			return "pod " + p.String() + " had to leave, and was still there before the step"
		}
	}
	if d.claimRules < event.KubeletRules {
		return ""
	}
	if problem := d.ownPodStayed(); problem != "" {
		return problem
	}
	return d.volumeStayed(read)
}

// ownPodStayed returns a problem if rollbook's own pod is still on the node, although the drain
// covers it and it could run elsewhere.
func (d drainCheck) ownPodStayed() string {
	at := slices.IndexFunc(d.node.pods, d.isSelf)
	if at < 0 || d.placement == nil {
		return ""
	}
	own, drain := d.node.pods[at], &d.rollout.Spec.Drain
	allowed := d.ruleFor(own).Action == event.DrainForce || (own.Controller != "" || drain.Force) && (!own.EmptyDir || drain.DeleteEmptyDirData)
	if (own.Finished || !allowed) && !own.Terminating || !d.covers(own) || d.awaits(own) {
		return ""
	}
	elsewhere := ""
	for name, other := range d.nodes {
		if other != d.node && other.Node != nil && d.couldHost(other) {
			elsewhere = max(elsewhere, name)
		}
	}
	return when(elsewhere != "", "rollbook's own pod "+own.String()+" could move to "+elsewhere+", and was still there before the step")
}

// couldHost reports whether rollbook's pod can run on the node, either now or after the node's upgrade.
func (c *cluster) couldHost(n *node) bool {
	if n.Leaving || !c.placement.Fits(n.Node) {
		return false
	}
	if claim := n.Marks.Claim; claim != nil {
		return claim.State() != event.StateFailed
	}
	_, repelled := c.placement.Pod.Untolerated(n.Node)
	return n.Ready && !n.Marks.Cordoned && !repelled
}

// volumeStayed returns a problem if a volume of an evicted pod is still in use.
//
// It does not rely only on the live read's conclusion. The journal does not say which volume belongs to which PVC,
// but each PVC has at most one. So if the node uses more volumes than its remaining pods have PVCs, one is left over.
func (d drainCheck) volumeStayed(read *liveRead) string {
	if len(read.Volumes) > 0 {
		return "volume " + read.Volumes[0] + " was still in use before the step"
	}
	pvcs := 0
	for _, uid := range slices.Concat(read.Running, read.Terminating) {
		if d.pods[uid].InlineDisk {
			return ""
		}
		pvcs += len(d.pods[uid].PVCs)
	}
	// Ignore volumes that came into use after the read was issued. They may belong to a pod that the read did not see.
	inUse := slices.DeleteFunc(slices.Clone(d.node.VolumesInUse), func(name string) bool { return d.node.inUseSince[name] > read.issued })
	switch {
	case len(inUse) <= pvcs || pvcs > 0 && read.VolumesUnknown:
		return ""
	case pvcs == 0:
		return "volume " + inUse[0] + " was still in use before the step"
	}
	return fmt.Sprintf("volumes %s were in use before the step, and the pods that stayed had claims for only %d", strings.Join(inUse, ", "), pvcs)
}
