package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// undrained says why the node was not ready for a step that needs it empty.
func (a *Auditor) undrained(r *rollout, n *node, rules event.Rules, read *reading) string {
	switch {
	case read == nil || read.claim != n.Marks.Claim.ID:
		return "the step followed no live read of the node"
	case between(read.at, a.now.Time) > readingLife:
		return fmt.Sprintf("the live read before the step was %s old", between(read.at, a.now.Time))
	case !read.Cordoned || !n.Marks.Cordoned:
		return "the node was not cordoned before the step"
	}
	for _, uid := range slices.Concat(read.Running, read.Terminating) {
		if a.pods[uid] == nil {
			return fmt.Sprintf("the live read before the step showed a pod that is not accounted for, with UID %s", uid)
		}
	}
	for _, p := range n.pods {
		if a.mustLeave(r, p, rules) {
			return "pod " + p.String() + " had to leave, and was still there before the step"
		}
	}
	if rules < event.KubeletRules {
		return ""
	}
	if fault := a.ownPodStayed(r, n); fault != "" {
		return fault
	}
	return a.volumeStayed(n, read)
}

func (a *Auditor) mustLeave(r *rollout, p *pod, rules event.Rules) bool {
	// A kubelet calls a pod finished before it has unmounted its volumes.
	finished := p.Finished && (!p.Terminating || rules < event.KubeletRules)
	ours := a.isSelf(p) || p.Namespace == a.self.Namespace && p.Job != ""
	if ours || p.DaemonSet != "" || p.Mirror || finished || r.Spec.Validation.Contains(p.Pod) {
		return false
	}
	for _, other := range a.rollouts {
		if a.orphanOf(other, p) >= 0 || p.Finished && other.groupOf(p) >= 0 {
			return false
		}
	}
	return a.drainCovers(r, p)
}

func (c *cluster) isSelf(p *pod) bool {
	return p.Namespace == c.self.Namespace && p.Name == c.self.Name
}

// ownPodStayed says where rollbook's own pod could have gone, if the drain covers it and it is still on the node.
func (a *Auditor) ownPodStayed(r *rollout, n *node) string {
	at := slices.IndexFunc(n.pods, a.isSelf)
	if at < 0 || a.placement == nil {
		return ""
	}
	own, drain := n.pods[at], &r.Spec.Drain
	evictable := !own.Finished && (own.Controller != "" || drain.Force) && (!own.EmptyDir || drain.DeleteEmptyDirData)
	if !evictable && !own.Terminating || !a.drainCovers(r, own) {
		return ""
	}
	elsewhere := ""
	for name, other := range a.nodes {
		if other != n && other.Node != nil && a.couldHost(other) {
			elsewhere = max(elsewhere, name)
		}
	}
	return when(elsewhere != "", "rollbook's own pod "+own.String()+" could move to "+elsewhere+", and was still there before the step")
}

// couldHost reports whether rollbook's pod can run on the node, now or once the node's upgrade is over.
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

// volumeStayed names a volume that only a pod which has left can have had.
//
// The journal does not say which volume is behind a PersistentVolumeClaim, but each has one at most.
// So whatever the live read concluded, more volumes than the remaining pods have claims are too many.
func (a *Auditor) volumeStayed(n *node, read *reading) string {
	if len(read.Volumes) > 0 {
		return "volume " + read.Volumes[0] + " was still in use before the step"
	}
	claims := 0
	for _, uid := range slices.Concat(read.Running, read.Terminating) {
		if a.pods[uid].InlineDisk {
			return ""
		}
		claims += len(a.pods[uid].VolumeClaims)
	}
	// One that came into use after the read was asked for may be that of a pod which the read is too early for.
	inUse := slices.DeleteFunc(slices.Clone(n.VolumesInUse), func(name string) bool { return n.inUseSince[name] > read.issued })
	switch {
	case len(inUse) <= claims || claims > 0 && read.VolumesUnknown:
		return ""
	case claims == 0:
		return "volume " + inUse[0] + " was still in use before the step"
	}
	return fmt.Sprintf("volumes %s were in use before the step, and the pods that stayed had claims for only %d", strings.Join(inUse, ", "), claims)
}

// drainCovers applies the rollout's own rules of which pods leave.
func (a *Auditor) drainCovers(r *rollout, p *pod) bool {
	if r.Spec.Drain.Except.Matches(p.Labels) {
		return false
	}
	for _, driver := range r.Spec.Nvidia {
		if value, _ := p.Labels.Lookup(fmt.Sprintf("nvidia.com/%s-driver-upgrade-drain.skip", driver)); value == "true" {
			return false
		}
	}
	only := r.Spec.Drain.Only
	if only == nil || only.Pods.Matches(p.Labels) || slices.Contains(only.RuntimeClasses, p.RuntimeClass) {
		return true
	}
	for _, name := range p.Claims {
		if claim := a.devices[event.Ref{Namespace: p.Namespace, Name: name}]; claim != nil && anyPair(claim.Drivers, only.ClaimDrivers, func(x, y string) bool { return x == y }) {
			return true
		}
	}
	return anyPair(only.Resources, p.Resources, fits)
}

func anyPair(xs, ys []string, match func(x, y string) bool) bool {
	return slices.ContainsFunc(xs, func(x string) bool { return slices.ContainsFunc(ys, func(y string) bool { return match(x, y) }) })
}

// fits matches a pattern in which * is any run of characters, slashes included.
func fits(pattern, name string) bool {
	literal := strings.NewReplacer("/", "\x00", `\`, `\\`, "?", `\?`, "[", `\[`)
	matched, _ := path.Match(literal.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
