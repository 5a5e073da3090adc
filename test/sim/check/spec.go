package check

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file is the checker's own interpretation of a NodeRollout's spec, independent of the planner's.

func matches(s *event.Selector, labels event.Labels) bool {
	return s != nil && !slices.ContainsFunc(s.Requirements, func(r event.Requirement) bool {
		return !slices.ContainsFunc(labels, func(l event.Label) bool { return l.Key == r.Key && slices.Contains(r.Values, l.Value) })
	})
}

func limit(a event.Amount, selected int) int {
	if a.Percent {
		return max(1, a.Value*selected/100)
	}
	return a.Value
}

func selects(ds *event.DaemonSet, n *event.Node) bool {
	return matches(&ds.Placement.Terms[0].Labels, n.Labels)
}

func tolerates(ds *event.DaemonSet, t event.Taint) bool {
	return slices.ContainsFunc(ds.Placement.Tolerations, func(o event.Toleration) bool {
		return o.Key == t.Key && (o.Effect == "" || o.Effect == t.Effect)
	})
}

func places(ds *event.DaemonSet, n *event.Node) bool {
	return !ds.Deleting && selects(ds, n) && !slices.ContainsFunc(n.Taints, func(t event.Taint) bool { return !tolerates(ds, t) })
}

// shouldHavePod reports whether the DaemonSet is meant to run on the node. It ignores the taints of a node that is down.
func shouldHavePod(ds *event.DaemonSet, n *event.Node) bool {
	return !ds.Deleting && selects(ds, n) && (!slices.Contains(n.Taints, model.Dedicated) || tolerates(ds, model.Dedicated))
}

// groupOf returns the rollout's group that a DaemonSet is in, or -1. ds may be nil.
func groupOf(r *event.Rollout, ds *event.DaemonSet) int {
	return slices.IndexFunc(r.Spec.Groups, func(g event.Group) bool {
		return ds != nil && !ds.Deleting && g.Namespace == ds.Namespace && (slices.Contains(g.Names, ds.Name) || matches(g.Selector, ds.Labels))
	})
}

func (p *store) daemonSetsOf(r *event.Rollout) (sets []*event.DaemonSet) {
	for _, ds := range p.daemonSets {
		if groupOf(r, ds) >= 0 {
			sets = append(sets, ds)
		}
	}
	return sets
}

// orphaned reports whether the pod was a DaemonSet's, and has lost that owner according to the store.
func (c *Checker) orphaned(p *store, pod *event.Pod) bool {
	owner := p.daemonSets.get(pod.DaemonSet)
	return c.createdBy[pod.UID] != "" && (owner == nil || owner.Deleting)
}

// isOutdated reports whether a DaemonSet's pod was made from another template than it has now.
// The model's hashes begin with the template. Generations count only within the DaemonSet that made the pod.
func (c *Checker) isOutdated(pod *event.Pod, ds *event.DaemonSet) bool {
	generation, _ := pod.Labels.Lookup(model.GenerationLabel)
	return !strings.HasPrefix(pod.Revision, ds.Template.Digest+"+") && (c.createdBy[pod.UID] != ds.UID || generation != ds.TemplateGeneration)
}

func serving(pod *event.Pod) bool { return pod.Ready && !pod.Terminating }

// daemonSetWithoutReadyPod returns a DaemonSet of the rollout that should have a Ready pod on the node, and has none.
func (c *Checker) daemonSetWithoutReadyPod(p *store, r *event.Rollout, n *event.Node) *event.DaemonSet {
	pods := p.podsOn(n.Name)
	for _, ds := range p.daemonSetsOf(r) {
		if shouldHavePod(ds, n) && !slices.ContainsFunc(pods, func(pod *event.Pod) bool {
			return serving(pod) && (pod.DaemonSet == ds.UID || pod.Namespace == ds.Namespace && c.orphaned(p, pod))
		}) {
			return ds
		}
	}
	return nil
}

func validates(r *event.Rollout, pod *event.Pod) bool {
	v := r.Spec.Validation
	return v != nil && pod.Namespace == v.Namespace && matches(v.Selector, pod.Labels)
}

// mustLeave reports whether the pod has yet to leave for the rollout's drain.
func (c *Checker) mustLeave(r *event.Rollout, pod *event.Pod) bool {
	return !pod.Finished && c.drainCovers(r, pod)
}

// drainCovers reports whether the rollout's drain covers this pod, whatever other nodes there are.
func (c *Checker) drainCovers(r *event.Rollout, pod *event.Pod) bool {
	return c.drainFor(c.drainAskedFor(r, pod.Node), r, pod) && (!pod.Terminating || !c.isHeldWhileDown(r, pod.Node))
}

// drainFor is drainCovers for the drain that some have asked for.
func (c *Checker) drainFor(asking newcomers, r *event.Rollout, pod *event.Pod) bool {
	return c.createdBy[pod.UID] == "" && !pod.Mirror && pod.Job == "" && !pod.IsPullPod() && !c.isSelf(pod) && !validates(r, pod) && asking.cover(r.Spec.Drain, pod, c.drivers)
}

// covers applies the drain's own rules. drivers holds the driver of each ResourceClaim.
func covers(rules event.DrainRules, pod *event.Pod, drivers map[string]string) bool {
	if matches(rules.Except, pod.Labels) {
		return false
	}
	only := rules.Only
	if only == nil || ruleOf(rules, pod).Action == event.DrainAwait || matches(only.Pods, pod.Labels) || slices.Contains(only.RuntimeClasses, pod.RuntimeClass) {
		return true
	}
	for _, pattern := range only.Resources {
		for _, name := range pod.Resources {
			if ok, _ := path.Match(pattern, name); ok {
				return true
			}
		}
	}
	return slices.ContainsFunc(pod.ResourceClaims, func(name string) bool { return slices.Contains(only.ClaimDrivers, drivers[name]) })
}

// ruleOf returns the drain rule that decides how and when a pod leaves.
func ruleOf(rules event.DrainRules, pod *event.Pod) event.DrainRule {
	for _, rule := range rules.Rules {
		if matches(rule.Pods, pod.Labels) && (rule.Namespaces == nil || slices.Contains(rule.Namespaces, pod.Namespace)) {
			return rule
		}
	}
	if pod.Critical {
		return event.DrainRule{Action: event.DrainEvict, Order: 100}
	}
	return event.DrainRule{Action: event.DrainEvict}
}

// toEvict returns the pods that the rollout's drain has yet to evict from the node.
func (c *Checker) toEvict(r *event.Rollout, node string) []*event.Pod {
	return slices.DeleteFunc(c.observed.podsOn(node), func(pod *event.Pod) bool {
		return pod.Terminating || !c.drainCovers(r, pod) || ruleOf(r.Spec.Drain, pod).Action == event.DrainAwait
	})
}

// isAwaited reports whether waitFor selects the pod. It goes by the annotations that the pod really has, which a fact may lack.
func (c *Checker) isAwaited(wait *event.WaitFor, pod *event.Pod) bool {
	annotations := cmp.Or(c.actual.pods.get(pod.UID), pod).Annotations
	return matches(wait.Pods, pod.Labels) || slices.ContainsFunc(annotations, func(a string) bool { return slices.Contains(wait.Annotations, a) })
}

func (p *store) pdbsOf(pod *event.Pod) []*event.Budget {
	return model.Where(p.pdbs, func(b *event.Budget) bool { return b.Namespace == pod.Namespace && matches(b.Selector, pod.Labels) })
}

func (c *Checker) isSelf(pod *event.Pod) bool {
	return pod.Namespace == c.self.Namespace && pod.Name == c.self.Name
}

func drains(mode event.Mode) bool { return mode == event.Drain || mode == event.WhenDrained }

func holders(m event.Marks) []event.Holder {
	if m.Claim == nil {
		return nil
	}
	return m.Claim.Holders
}

func holder(m event.Marks, rollout event.UID) *event.Holder {
	all := holders(m)
	if at := slices.IndexFunc(all, func(h event.Holder) bool { return h.UID == rollout }); at >= 0 {
		return &all[at]
	}
	return nil
}

// inProgress reports whether the marks show the rollout at work on the node.
func inProgress(m event.Marks, rollout event.UID) bool {
	h := holder(m, rollout)
	return h != nil && h.State != event.StateFailed
}

func ourCordon(m event.Marks) bool {
	return m.Cordoned && m.Claim != nil && m.Claim.Cordon == event.CordonOurs
}
