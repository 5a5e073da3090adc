package witness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
)

// defaultLag is generous, because a busy test machine stalls any process now and then.
const defaultLag = 2 * time.Second

// Options adjust the checks. The zero value is fine.
type Options struct {
	// Lag is how late rollbook may learn of other people's changes. The default is 2 s. A test needs more if it cuts rollbook's
	// watches, or kills it between a decision and the request.
	Lag time.Duration
	// OwnPod is rollbook's pod, as namespace/name, which no drain has to remove.
	// A pod labelled app.kubernetes.io/name=rollbook is exempt in any case.
	OwnPod string
	// Rewritten says that admission rewrites rollbook's patches. What a write leaves on a node is then not held against
	// rollbook, but it still must not lift a cordon that it did not set.
	Rewritten bool
}

// checker holds a History, indexed for the checks, and the violations found so far.
type checker struct {
	Options
	firstRequestAt  time.Time
	listedAt        []time.Time
	nodes           []timeline[node]
	node            map[string]timeline[node]
	pods            []*pod
	podsOn          map[string][]*pod
	podsOf          map[workload][]*pod
	budgets         []budget
	daemonSets      []daemonSet
	daemonSet       map[types.UID]daemonSet
	templates       map[templateKey]template
	volumes         volumes
	rollouts        []timeline[*Rollout]
	rollout         map[types.UID]timeline[*Rollout]
	nodeBudgets     []timeline[*NodeBudget]
	nodeBudgetReads []Read
	maintenance     map[types.UID]timeline[*NodeMaintenance]
	violations      []Violation
}

// check tests each of rollbook's actions in the history against the promises.
func (h History) check(options Options) Report {
	c := newChecker(h, options)
	for _, gap := range h.Gaps {
		c.violations = append(c.violations, Violation{Promise: Gap, Detail: gap})
	}
	for _, n := range c.nodes {
		for i := 1; i < len(n); i++ {
			if n[i].byRollbook() && !n[i].Gone && !n[i-1].Gone {
				c.checkWrite(write{action: c.newAction(n, n[i].Revision, n[i].Sent), before: n[i-1].Object, after: n[i].Object})
			}
		}
	}
	for _, p := range c.pods {
		c.checkRemovals(p)
	}
	slices.SortStableFunc(c.violations, func(a, b Violation) int { return cmp.Compare(a.Revision, b.Revision) })
	return c.report()
}

func newChecker(h History, options Options) *checker {
	options.Lag = cmp.Or(options.Lag, defaultLag)
	c := &checker{
		Options:         options,
		firstRequestAt:  h.FirstRequestAt,
		listedAt:        h.ListedAt,
		podsOf:          map[workload][]*pod{},
		budgets:         timelines(h.Budgets, (*policyv1.PodDisruptionBudget).GetUID),
		node:            map[string]timeline[node]{},
		podsOn:          map[string][]*pod{},
		daemonSets:      timelines(h.DaemonSets, (*appsv1.DaemonSet).GetUID),
		daemonSet:       map[types.UID]daemonSet{},
		templates:       templates(h.Revisions),
		volumes:         newVolumes(h),
		rollouts:        timelines(h.Rollouts, (*Rollout).GetUID),
		rollout:         map[types.UID]timeline[*Rollout]{},
		nodeBudgets:     timelines(h.NodeBudgets, (*NodeBudget).GetUID),
		nodeBudgetReads: h.NodeBudgetReads,
		maintenance:     map[types.UID]timeline[*NodeMaintenance]{},
	}
	for _, m := range timelines(h.Maintenances, (*NodeMaintenance).GetUID) {
		c.maintenance[m.last().UID] = m
	}
	nodes := make([]Version[node], len(h.Nodes))
	for i, v := range h.Nodes {
		nodes[i] = Version[node]{readNode(v.Object), v.Gone, v.Revision, v.Seen, v.Sent}
	}
	// Nodes are grouped by name, because pods refer to them by name. A Gone version separates a node from a later one of that name.
	c.nodes = timelines(nodes, node.GetName)
	for _, n := range c.nodes {
		c.node[n.last().Name] = n
	}
	removals := map[types.UID][]Removal{}
	for _, removal := range h.Removals {
		removals[removal.Pod] = append(removals[removal.Pod], removal)
	}
	for _, versions := range timelines(h.Pods, (*corev1.Pod).GetUID) {
		p := &pod{versions, removals[versions.last().UID]}
		c.pods = append(c.pods, p)
		c.podsOn[p.last().Spec.NodeName] = append(c.podsOn[p.last().Spec.NodeName], p)
		if of := workloadOf(p.last()); of != (workload{}) {
			c.podsOf[of] = append(c.podsOf[of], p)
		}
	}
	for _, set := range c.daemonSets {
		c.daemonSet[set.last().UID] = set
	}
	for _, r := range c.rollouts {
		c.rollout[r.last().UID] = r
	}
	return c
}

// An action is one thing that rollbook did on a node.
type action struct {
	window
	sent time.Time
	name string
	// node is the node's timeline up to the action. It is never empty.
	node timeline[node]
}

// A write is an action that changed the Node object.
type write struct {
	action
	before, after node
}

// returnsToService reports whether the write lifts the cordon, or leaves no claim.
func (w write) returnsToService() bool {
	return w.before.cordoned() && !w.after.cordoned() || !w.after.hasClaim()
}

func (c *checker) newAction(n timeline[node], revision int64, sent time.Time) action {
	return action{window: window{c.knownAt(sent), revision}, sent: sent, name: n.last().Name, node: n.before(revision)}
}

// startOf returns the action with which the rollout last started a node that it has in progress. If the
// witness did not see rollbook write that, the action is at the time when it first saw the claim.
func (c *checker) startOf(n timeline[node], rollout types.UID) action {
	first := n.streak(func(n node) bool { return n.state(rollout).inProgress() })[0]
	return c.newAction(n, first.Revision, cmp.Or(first.Sent, first.Seen))
}

// knownAt returns the time up to which rollbook must have known everything.
func (c *checker) knownAt(moment time.Time) time.Time {
	if known := moment.Add(-c.Lag); known.After(c.firstRequestAt) {
		return known
	}
	return c.firstRequestAt
}

func (c *checker) checkWrite(w write) {
	if w.after.invalidClaim {
		c.violationf(OwnCordon, w.action, "wrote a claim that is not valid JSON")
		return
	}
	for _, h := range w.after.claim.Holders {
		was := w.before.state(h.UID)
		// A holder that comes with a hold has adopted the node, or repairs it. It takes nothing out of service.
		if h.takesSlot() && !was.inProgress() {
			c.checkStart(w, h)
		}
		c.checkHandOver(w, h)
		if h.State == changed && was != changed {
			// A version upgrade deletes no pod, so marking the node changed is the last action before its step.
			c.requireSomeSpecAllows(DrainedFirst, w.action, h.UID, func(r *Rollout) string {
				if r.Spec.NodeVersion == nil {
					return ""
				}
				return c.drainProblem(w.action, r)
			})
		}
		if h.State == changed && was == claimed {
			if problem := c.beforeProblem(w.action, h.UID); problem != "" {
				c.violationf(Undone, w.action, "marked the node changed while %s", problem)
			}
		}
	}
	c.checkStaysHeld(w)
	c.checkHeldMarks(w)
	c.checkAfterHooks(w)
	c.checkPutBack(w)
	c.checkQuorum(w)
	c.checkOwnCordon(w)
	c.checkHealthyFirst(w)
}

// checkStart checks the start of a node, which is a new holder in its claim or a repair.
func (c *checker) checkStart(w write, h holder) {
	c.checkLimits(w, h)
	c.checkNodeBudgets(w, h)
	if w.before.hold().active() {
		c.violationf(Held, w.action, "started rollout %s on a held node", h.Rollout)
	}
	if h.Rules < workloadRules || h.Repair {
		return
	}
	c.requireSomeSpecAllows(Budget, w.action, h.UID, func(r *Rollout) string { return c.workloadProblem(w, r) })
	c.requireSomeSpecAllows(Prepared, w.action, h.UID, func(r *Rollout) string { return c.preparedProblem(w, r) })
	c.requireSomeSpecAllows(Patience, w.action, h.UID, func(r *Rollout) string { return c.patienceProblem(w, r) })
}

// mayHaveRestarted reports whether rollbook may have lost its journal between two of its requests.
func (c *checker) mayHaveRestarted(from, to time.Time) bool {
	return slices.ContainsFunc(c.listedAt, func(at time.Time) bool { return at.After(from) && at.Before(to) })
}

// specs returns the versions of a rollout that rollbook could have acted on.
func (c *checker) specs(rollout types.UID, w window) []*Rollout {
	specs, _ := c.rollout[rollout].during(w)
	if past := c.rollout[rollout].before(w.revision); len(specs) == 0 && len(past) > 0 {
		return []*Rollout{past.last()}
	}
	return specs
}

// requireSomeSpecAllows reports a violation unless one of the versions of the rollout that rollbook could have seen allows the
// action. problem returns what is wrong under one version, or "".
func (c *checker) requireSomeSpecAllows(promise Promise, a action, rollout types.UID, problem func(*Rollout) string) {
	specs := c.specs(rollout, a.window)
	if len(specs) > 0 && every(specs, func(r *Rollout) bool { return problem(r) != "" }) {
		c.violationf(promise, a, "for rollout %s, %s", specs[0].Name, problem(specs[0]))
	}
}

func (c *checker) violationf(promise Promise, a action, format string, args ...any) {
	c.violations = append(c.violations, Violation{promise, a.name, a.revision, fmt.Sprintf(format, args...)})
}

// mustKnow reports whether rollbook must have known that a condition on a node's claim is true, either because it wrote the
// claim itself or because the condition was true for the whole window.
func mustKnow(n timeline[node], w window, condition func(node) bool) bool {
	streak := n.before(w.revision).streak(condition)
	return len(streak) > 0 && (streak[0].byRollbook() || n.always(w, condition))
}
