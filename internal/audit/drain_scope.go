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
}

// criticalOrder is the order of a critical pod that no rule matches.
const criticalOrder = 100

// mustLeave reports whether the pod has to be gone before the step. It is false for rollbook's own pod.
func (d drainScope) mustLeave(p *pod) bool {
	// A kubelet marks a pod as finished before it has unmounted the pod's volumes.
	finished := p.Finished && (!p.Terminating || d.claimRules < event.KubeletRules)
	ours := d.isSelf(p) || p.Namespace == d.self.Namespace && p.Job != "" || p.IsPullPod()
	if ours || p.DaemonSet != "" && !d.awaits(p) || p.Mirror || finished || d.rollout.Spec.Validation.Contains(p.Pod) {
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

// covers reports whether the rollout's drain rules select the pod.
func (d drainScope) covers(p *pod) bool {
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
