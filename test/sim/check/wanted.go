package check

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file is the checker's own reading of who wants a node held, and of the drain that they ask for.

func holdsNodes(r *event.Rollout) bool { return r.Spec.Maintenance != nil }

// heldBy returns the entry of the claim, abandoned or not, under which the node has been handed over. It is nil if there is none.
func heldBy(m event.Marks) *event.Holder {
	all := allHolders(m)
	if at := slices.IndexFunc(all, func(h event.Holder) bool { return h.Hold != nil }); at >= 0 {
		return &all[at]
	}
	return nil
}

// listed returns whom the marks say that the node has been handed over to.
func listed(m event.Marks) (all event.Hold) {
	for _, h := range allHolders(m) {
		if h.Hold != nil {
			all.Annotation, all.Requests = all.Annotation || h.Hold.Annotation, append(all.Requests, h.Hold.Requests...)
		}
	}
	return all
}

func isHeld(m event.Marks) bool {
	hold := listed(m)
	return hold.Annotation || len(hold.Requests) > 0
}

func hasEnded(request *event.NodeMaintenance) bool {
	return request.Deleting && len(request.OtherRequestors) == 0
}

// newcomers are those who want a node, and whom its claim does not list.
type newcomers struct {
	annotation bool
	requests   []*event.NodeMaintenance
}

func (w newcomers) exist() bool { return w.annotation || len(w.requests) > 0 }

// newcomersOn returns none for a node that is nil.
func (p *store) newcomersOn(r *event.Rollout, n *event.Node) (w newcomers) {
	if n == nil {
		return w
	}
	hold := cmp.Or(cmp.Or(holder(n.Marks, r.UID), &event.Holder{}).Hold, &event.Hold{})
	w.annotation = n.Marks.Hold != "" && !hold.Annotation
	w.requests = model.Where(p.requests, func(request *event.NodeMaintenance) bool {
		return r.Spec.Maintenance.NodeMaintenance && request.Node == n.Name && request.Invalid == "" && !hasEnded(request) && !slices.Contains(hold.Requests, request.UID)
	})
	return w
}

// drainAskedFor returns whose drain applies to a node. Other than for holds, that is the spec's, as with the annotation.
func (c *Checker) drainAskedFor(r *event.Rollout, node string) newcomers {
	if !holdsNodes(r) {
		return newcomers{annotation: true}
	}
	n := c.observed.nodes.named("", node)
	w := c.observed.newcomersOn(r, n)
	// Requests that had the node get it back before any other request.
	if back := model.Where(w.requests, func(request *event.NodeMaintenance) bool {
		return slices.Contains(cmp.Or(n.Marks.Claim.Hold(), &event.Hold{}).RevokedRequests, request.UID)
	}); len(back) > 0 {
		w.requests = back
	}
	if w.annotation {
		// It goes first, and the requests get their drain afterwards.
		w.requests = nil
	}
	return w
}

func (w newcomers) cover(rules event.DrainRules, pod *event.Pod, drivers map[string]string) bool {
	return w.annotation && covers(rules, pod, drivers) || slices.ContainsFunc(w.requests, func(request *event.NodeMaintenance) bool { return asksFor(request, pod) })
}

func asksFor(request *event.NodeMaintenance, pod *event.Pod) bool {
	asks := request.Asks
	return matches(asks.Pods, pod.Labels) && (len(asks.Resources) == 0 || slices.ContainsFunc(asks.Resources, func(pattern string) bool {
		return slices.ContainsFunc(pod.Resources, regexp.MustCompile(pattern).MatchString)
	}))
}

// mayLose reports whether those who ask for the pod's eviction accept the loss of a pod without a controller, and of an emptyDir volume.
func (w newcomers) mayLose(rules event.DrainRules, pod *event.Pod) bool {
	force, emptyDir := w.annotation && rules.Force, w.annotation && rules.DeleteEmptyDirData
	for _, request := range w.requests {
		if asksFor(request, pod) {
			force, emptyDir = force || request.Asks.Force, emptyDir || request.Asks.DeleteEmptyDirData
		}
	}
	return (pod.Controller != "" || force) && (!pod.EmptyDir || emptyDir)
}

// awaitForEver reports whether a request lets the pod finish, however long that takes.
func (w newcomers) awaitForEver(pod *event.Pod) bool {
	return slices.ContainsFunc(w.requests, func(request *event.NodeMaintenance) bool {
		wait := request.Asks.WaitFor
		return wait != nil && wait.Timeout == 0 && !pod.Finished && matches(wait.Pods, pod.Labels)
	})
}

// drainTimeout returns the longest that any of them allows.
func (w newcomers) drainTimeout(rules event.DrainRules) (longest time.Duration) {
	for _, request := range w.requests {
		if request.Asks.Pods != nil && request.Asks.Timeout == 0 {
			return math.MaxInt64
		}
		longest = max(longest, request.Asks.Timeout)
	}
	if w.annotation || longest == 0 {
		return max(longest, rules.Timeout)
	}
	return longest
}

func (w newcomers) needCordon() bool {
	return w.annotation || slices.ContainsFunc(w.requests, func(request *event.NodeMaintenance) bool { return !request.Asks.NoCordon })
}

// isHeldWhileDown reports whether the node is wanted as it is, without a kubelet to report that pods and volumes are gone.
func (c *Checker) isHeldWhileDown(r *event.Rollout, node string) bool {
	n := c.observed.nodes.named("", node)
	return holdsNodes(r) && n != nil && !n.Ready
}
