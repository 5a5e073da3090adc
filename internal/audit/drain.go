package audit

import (
	"cmp"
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
	if problem := cmp.Or(d.staleRead(read), d.uncordoned(read)); problem != "" {
		return problem
	}
	for _, uid := range slices.Concat(read.Running, read.Terminating) {
		if d.pods[uid] == nil {
			return fmt.Sprintf("the live read before %s showed a pod that is not accounted for, with UID %s", d.moment(), uid)
		}
	}
	for _, p := range n.pods {
		if d.mustLeave(p) {
			return "pod " + p.String() + " had to leave, and was still there before " + d.moment()
		}
	}
	if d.claimRules < event.KubeletRules {
		return ""
	}
	if problem := d.ownPodStayed(); problem != "" || d.holdsDownNode(n) {
		return problem
	}
	return d.volumeStayed(read)
}

// moment names what the node has to be drained for.
func (d drainCheck) moment() string {
	if d.handedTo != nil {
		return "the hand-over to " + d.handedTo.String()
	}
	return "the step"
}

func (d drainCheck) staleRead(read *liveRead) string {
	if read == nil || read.claim != d.node.Marks.Claim.ID {
		return d.moment() + " followed no live read of the node"
	}
	age := between(read.at, d.now.Time)
	return when(age > maxLiveReadAge, fmt.Sprintf("the live read before %s was %s old", d.moment(), age))
}

// uncordoned returns a problem unless both the watch and the live read, if there is one, show a cordon.
func (d drainCheck) uncordoned(read *liveRead) string {
	return when(read != nil && !read.Cordoned || !d.node.Marks.Cordoned, "the node was not cordoned before "+d.moment())
}

// ownPodStayed returns a problem if rollbook's own pod is still on the node, although the drain
// covers it and it could run elsewhere.
func (d drainCheck) ownPodStayed() string {
	at := slices.IndexFunc(d.node.pods, d.isSelf)
	if at < 0 || d.placement == nil {
		return ""
	}
	own := d.node.pods[at]
	if (own.Finished || !d.mayEvict(own)) && !own.Terminating || d.isLeftOnDownNode(own) || !d.covers(own) || d.awaits(own) {
		return ""
	}
	elsewhere := ""
	for name, other := range d.nodes {
		if other != d.node && other.Node != nil && d.couldHost(other) {
			elsewhere = max(elsewhere, name)
		}
	}
	return when(elsewhere != "", "rollbook's own pod "+own.String()+" could move to "+elsewhere+", and was still there before "+d.moment())
}

// couldHost reports whether rollbook's pod can run on the node, either now or after the node's upgrade.
func (c *cluster) couldHost(n *node) bool {
	if n.Leaving || !c.placement.Fits(n.Node) {
		return false
	}
	if claim := n.Marks.Claim; claim != nil {
		return claim.State() != event.StateFailed && !n.isHeld()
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
		return "volume " + read.Volumes[0] + " was still in use before " + d.moment()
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
		return "volume " + inUse[0] + " was still in use before " + d.moment()
	}
	return fmt.Sprintf("volumes %s were in use before %s, and the pods that stayed had claims for only %d", strings.Join(inUse, ", "), d.moment(), pvcs)
}
