package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// drainScope says what a rollout's drain does with each pod, under the given rules.
type drainScope struct {
	*cluster
	rollout    *rollout
	claimRules event.Rules
	// handedTo is set for the drain of one hand-over. Otherwise a hold's drain is that of all who wait for the node.
	handedTo *askers
}

func (c *cluster) drainOf(r *rollout, rules event.Rules) drainScope {
	return drainScope{cluster: c, rollout: r, claimRules: rules}
}

// askersOf returns those whose drain applies to the pod. The annotation stands for the rollout's own drain, which is the only one without maintenance.
func (d drainScope) askersOf(p *pod) askers {
	switch {
	case d.handedTo != nil:
		return *d.handedTo
	case d.rollout.holdsNodes():
		return d.rollout.waitingFor(d.nodes[p.Node])
	}
	return askers{annotation: true}
}

// holdsDownNode reports whether the node is NotReady, and is to be held as it is. Its kubelet will report neither pods nor volumes as gone.
func (d drainScope) holdsDownNode(n *node) bool {
	return d.rollout.holdsNodes() && n.Node != nil && !n.Ready
}

func (d drainScope) isLeftOnDownNode(p *pod) bool {
	return p.Terminating && d.holdsDownNode(d.nodes[p.Node])
}

// criticalOrder is the order of a critical pod that no rule matches.
const criticalOrder = 100

// mustLeave reports whether the pod has to be gone before the step. It is false for rollbook's own pod.
func (d drainScope) mustLeave(p *pod) bool {
	// A kubelet marks a pod as finished before it has unmounted the pod's volumes.
	finished := p.Finished && (!p.Terminating || d.claimRules < event.KubeletRules)
	ours := d.isSelf(p) || p.Namespace == d.self.Namespace && p.Job != "" || p.IsPullPod()
	if ours || p.DaemonSet != "" && !d.awaits(p) || p.Mirror || finished || d.isLeftOnDownNode(p) || d.rollout.Spec.Validation.Contains(p.Pod) {
		return false
	}
	for _, other := range d.rollouts {
		if other.orphanGroup(p) >= 0 || (p.Finished || p.DaemonSet != "") && other.groupOf(p) >= 0 {
			return false
		}
	}
	return d.covers(p)
}

// isDrained reports whether the node is out of service already, and has no pod that must leave.
func (d drainScope) isDrained(n *node) bool {
	return drains(d.rollout.Spec.Mode) && n.Marks.Cordoned && !n.has(d.mustLeave)
}

// evicts reports whether the drain has yet to evict the pod.
func (d drainScope) evicts(p *pod) bool { return !p.Terminating && d.mustLeave(p) && !d.awaits(p) }

func (d drainScope) awaits(p *pod) bool { return d.ruleFor(p).Action == event.DrainAwait }

// ruleFor returns the entry of drain.rules that decides about the pod, or the default. Only Await can apply to a DaemonSet's pod.
func (d drainScope) ruleFor(p *pod) event.DrainRule {
	rules := d.rollout.Spec.Drain.Rules
	applies := func(rule event.DrainRule) bool {
		return rule.Matches(p.Pod) && (rule.Action == event.DrainAwait || p.DaemonSet == "")
	}
	if at := slices.IndexFunc(rules, applies); at >= 0 {
		return rules[at]
	}
	return event.DrainRule{Action: event.DrainEvict, Order: criticalOrder * oneIf(p.Critical && d.claimRules >= event.WorkloadRules)}
}

func (c *cluster) isSelf(p *pod) bool {
	return p.Namespace == c.self.Namespace && p.Name == c.self.Name
}

// covers reports whether the rollout's drain, or that of a request, selects the pod.
func (d drainScope) covers(p *pod) bool {
	a := d.askersOf(p)
	return a.annotation && d.specCovers(p) || a.requestsFor(p) != nil
}

// mayEvict reports whether the drain may lose what goes with the pod: the pod itself if it has no controller, and its emptyDir.
func (d drainScope) mayEvict(p *pod) bool {
	a, spec := d.askersOf(p), &d.rollout.Spec.Drain
	force, deleteEmptyDir := a.annotation && spec.Force, a.annotation && spec.DeleteEmptyDirData
	for _, request := range a.requestsFor(p) {
		force, deleteEmptyDir = force || request.Force, deleteEmptyDir || request.DeleteEmptyDirData
	}
	return d.ruleFor(p).Action == event.DrainForce || (p.Controller != "" || force) && (!p.EmptyDir || deleteEmptyDir)
}

func (d drainScope) specCovers(p *pod) bool {
	if d.rollout.Spec.Drain.Except.Matches(p.Labels) {
		return false
	}
	for _, driver := range d.rollout.Spec.Nvidia {
		if value, _ := p.Labels.Lookup(fmt.Sprintf("nvidia.com/%s-driver-upgrade-drain.skip", driver)); value == "true" {
			return false
		}
	}
	only := d.rollout.Spec.Drain.Only
	if only == nil || d.awaits(p) || only.Pods.Matches(p.Labels) || slices.Contains(only.RuntimeClasses, p.RuntimeClass) {
		return true
	}
	for _, name := range p.ResourceClaims {
		if claim := d.devices[event.Ref{Namespace: p.Namespace, Name: name}]; claim != nil && anyPair(claim.Drivers, only.ClaimDrivers, func(x, y string) bool { return x == y }) {
			return true
		}
	}
	return anyPair(only.Resources, p.Resources, matchesPattern)
}

func anyPair(xs, ys []string, match func(x, y string) bool) bool {
	return slices.ContainsFunc(xs, func(x string) bool { return slices.ContainsFunc(ys, func(y string) bool { return match(x, y) }) })
}

// matchesPattern matches a pattern in which * is any sequence of characters, including slashes.
func matchesPattern(pattern, name string) bool {
	literal := strings.NewReplacer("/", "\x00", `\`, `\\`, "?", `\?`, "[", `\[`)
	matched, _ := path.Match(literal.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
