package witness

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

type hookSpec struct {
	Name   string     `json:"name"`
	Before hookAction `json:"before"`
	After  hookAction `json:"after"`
}

type hookAction struct {
	Job *corev1.PodTemplateSpec `json:"job"`
}

func (r *Rollout) hook(name string) hookSpec {
	if i := slices.IndexFunc(r.Spec.Hooks, func(h hookSpec) bool { return h.Name == name }); i >= 0 {
		return r.Spec.Hooks[i]
	}
	return hookSpec{}
}

// HookRun is what the pod of a hook's Job runs for. The pod itself may be on any node.
type HookRun struct {
	Rollout, Node, Hook string
	// Outcome is empty in a before.
	Outcome string
}

// HookRunOf reads a pod's variables. It reports false for a pod that is not a hook's.
func HookRunOf(p *corev1.Pod) (HookRun, bool) {
	if p.Labels[jobLabel] == "" || len(p.Spec.Containers) == 0 {
		return HookRun{}, false
	}
	env := p.Spec.Containers[0].Env
	value := func(name string) string {
		if i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
			return env[i].Value
		}
		return ""
	}
	run := HookRun{Rollout: p.Labels[jobLabel], Node: value("ROLLBOOK_NODE"), Hook: value("ROLLBOOK_HOOK"), Outcome: value("ROLLBOOK_OUTCOME")}
	return run, run.Hook != ""
}

func isHookPod(p *corev1.Pod) bool {
	_, is := HookRunOf(p)
	return is
}

// hookPods returns the pods of one hook that were created for the action's node between a revision and the action, oldest first.
func (c *checker) hookPods(a action, r *Rollout, hook string, since int64) (befores, afters []*pod) {
	for _, p := range c.pods {
		run, _ := HookRunOf(p.last())
		switch created := p.timeline[0].Revision; {
		case run.Hook != hook || run.Node != a.name || run.Rollout != r.Name || created < since || created > a.revision:
		case run.Outcome == "":
			befores = append(befores, p)
		default:
			afters = append(afters, p)
		}
	}
	return befores, afters
}

func (p *pod) succeededBefore(revision int64) bool {
	return p.before(revision).anyVersion(func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodSucceeded })
}

// steadyJobHooks returns the rollout's hooks in which a stage was a Job for all the time from one action to another.
// It returns none if the rollout's name is too long for its pods' label.
func (c *checker) steadyJobHooks(rollout types.UID, from, to action, stage func(hookSpec) hookAction) (r *Rollout, names []string) {
	specs := c.specs(rollout, window{from.from, to.revision})
	if len(specs) == 0 || len(specs[0].Name) > 63 {
		return nil, nil
	}
	for _, h := range specs[0].Spec.Hooks {
		if every(specs, func(r *Rollout) bool { return stage(r.hook(h.Name)).Job != nil }) {
			names = append(names, h.Name)
		}
	}
	return specs[0], names
}

// beforeProblem names a before Job that had not succeeded since the rollout started the node, or returns "".
func (c *checker) beforeProblem(a action, rollout types.UID) string {
	start := c.startOf(a.node, rollout)
	if len(start.node) == 0 || start.sent.After(a.sent) || start.node.last().hold().active() {
		// A rollout that adopts a held node takes over the hooks that have run.
		return ""
	}
	r, names := c.steadyJobHooks(rollout, start, a, func(h hookSpec) hookAction { return h.Before })
	for _, name := range names {
		befores, _ := c.hookPods(a, r, name, start.revision)
		if !slices.ContainsFunc(befores, func(p *pod) bool { return p.succeededBefore(a.revision) }) {
			return fmt.Sprintf("the before of hook %s of rollout %s had not succeeded", name, r.Name)
		}
	}
	return ""
}

// checkBeforeEviction requires that one rollout on the node was past its hooks. The cluster does not show whose eviction it was.
func (c *checker) checkBeforeEviction(p *pod, a action) {
	problem := ""
	for _, h := range a.node.last().claim.Holders {
		if !h.State.inProgress() {
			continue
		}
		if problem = c.beforeProblem(a, h.UID); problem == "" {
			return
		}
	}
	if problem != "" {
		c.violationf(Undone, a, "evicted pod %s while %s", p.name(), problem)
	}
}

// checkAfterHooks checks a node's return to service for every rollout that has been in its claim.
func (c *checker) checkAfterHooks(w write) {
	claimVersions := w.node.streak(node.hasClaim)
	if !w.returnsToService() || len(claimVersions) == 0 || !claimVersions[0].byRollbook() {
		return
	}
	start := c.newAction(w.node, claimVersions[0].Revision, claimVersions[0].Sent)
	for _, rollout := range holdersOf(claimVersions) {
		r, names := c.steadyJobHooks(rollout, start, w.action, func(h hookSpec) hookAction { return h.After })
		for _, name := range names {
			if c.owesAfter(w.action, r, name, claimVersions) {
				c.violationf(Undone, w.action, "returned the node to service before the after of hook %s of rollout %s had succeeded", name, r.Name)
			}
		}
	}
}

// owesAfter reports whether a hook had begun under the claim, and no after had succeeded since its last before.
func (c *checker) owesAfter(a action, r *Rollout, hook string, claimVersions timeline[node]) bool {
	_, live := c.rollout[r.UID].at(a.revision)
	if !live || r.DeletionTimestamp != nil && claimVersions.anyVersion(func(n node) bool { return n.state(r.UID) == failed }) {
		// A deletion does not wait for an after that is overdue, nor for any if the finalizer is taken off.
		return false
	}
	since := claimVersions[0].Revision
	befores, _ := c.hookPods(a, r, hook, since)
	if len(befores) > 0 {
		since = befores[len(befores)-1].timeline[0].Revision
	}
	// Only the claim shows that a before was tried by HTTP.
	begun := len(befores) > 0 || claimVersions.anyVersion(func(n node) bool { return slices.Contains(n.holder(r.UID).Hooks, begunHook{hook}) })
	_, afters := c.hookPods(a, r, hook, since)
	return begun && !slices.ContainsFunc(afters, func(p *pod) bool { return p.succeededBefore(a.revision) })
}
