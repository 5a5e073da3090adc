package witness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Promise names one of rollbook's promises.
type Promise string

// The promises that can be checked from outside rollbook.
const (
	// Budget: no node starts past maxParallel, maxUnavailable, maxFailed, a topology limit, the workload limit or a
	// NodeBudget, in a change freeze, or without a claim.
	Budget Promise = "Budget"
	// Quorum: one control-plane node at a time, and none while another is down.
	Quorum Promise = "Quorum"
	// DrainedFirst: the destructive step, or the hand-over of a hold, finds the node cordoned and drained, volumes included.
	DrainedFirst Promise = "DrainedFirst"
	// Prepared: a node in service starts only after its pulls and its prepare.job have succeeded.
	Prepared Promise = "Prepared"
	// Together: a gang loses no pod before all its outdated nodes are cordoned.
	Together Promise = "Together"
	// Patience: a drain that has timed out is not repeated while nothing has changed.
	Patience Promise = "Patience"
	// Successor: a pod is deleted only if a DaemonSet will replace it.
	Successor Promise = "Successor"
	// HealthyFirst: a changed node returns to service only once it is verified.
	HealthyFirst Promise = "HealthyFirst"
	// OwnCordon: rollbook lifts its own cordons, and no others.
	OwnCordon Promise = "OwnCordon"
	// Once: no step runs again, and none hits a successor.
	Once Promise = "Once"
	// Undone: a hook's Jobs come before the drain and before the release, and whileClaimed is put back.
	Undone Promise = "Undone"
	// Held: a node that has been handed over stays out, is marked so, and is left alone, for as long as it is wanted.
	Held Promise = "Held"

	// Gap is not a promise. It means that the witness missed something, so the rest of the report may be incomplete.
	Gap Promise = "Gap"
)

// Violation is one broken promise.
type Violation struct {
	Promise Promise
	Node    string
	// Revision is the resourceVersion of the action.
	Revision int64
	Detail   string
}

func (v Violation) Error() string {
	if v.Promise == Gap {
		return "Gap: " + v.Detail
	}
	return fmt.Sprintf("%s: node %s, revision %d: %s", v.Promise, v.Node, v.Revision, v.Detail)
}

// Report lists the violations in a history, and counts what rollbook did in it. The maps have no entry for a count of zero.
type Report struct {
	// Violations are in the order in which they happened.
	Violations []Violation
	// Deleted and Evicted count the pods that rollbook removed, by node. Its own pull pods are left out, also from Deletions.
	Deleted, Evicted map[string]int
	// EvictedDaemons is how many of the evicted pods were a DaemonSet's, as a validator's is.
	EvictedDaemons int
	// Deletions counts the accepted delete requests by pod, as namespace/name.
	Deletions map[string]int
	// Cordons counts the cordons that rollbook set, by node.
	Cordons map[string]int
	// Peak is the most nodes that were in progress at once, by rollout name. A node that has been handed over is not in progress.
	Peak map[string]int
	// MostOut is the most of its nodes that were claimed, cordoned or NotReady at once, by NodeBudget name.
	MostOut map[string]int
	// HandedOver has the nodes in the order of their hand-overs.
	HandedOver []string
	// Started has the nodes in the order of their starts, repairs included.
	Started []string
	// Marks describes each claim, label, taint or cordon of rollbook's that is
	// on a node at the end.
	Marks []string
}

// Err returns the violations as one error, or nil.
func (r Report) Err() error {
	errs := make([]error, len(r.Violations))
	for i, v := range r.Violations {
		errs[i] = v
	}
	return errors.Join(errs...)
}

// Broken returns the names of the broken promises, sorted.
func (r Report) Broken() []Promise {
	var promises []Promise
	for _, v := range r.Violations {
		promises = append(promises, v.Promise)
	}
	slices.Sort(promises)
	return slices.Compact(promises)
}

func (c *checker) report() Report {
	r := Report{
		Violations: c.violations,
		Deleted:    map[string]int{}, Evicted: map[string]int{}, Deletions: map[string]int{},
		Cordons: map[string]int{}, Peak: map[string]int{}, MostOut: map[string]int{},
	}
	for _, p := range c.pods {
		r.countRemovals(p)
	}
	for _, n := range c.nodes {
		for i := 1; i < len(n); i++ {
			if n[i].byRollbook() && n[i].Object.cordoned() && !n[i-1].Object.cordoned() {
				r.Cordons[n.last().Name]++
			}
		}
		r.listMarks(n)
	}
	versions := slices.Concat(c.nodes...)
	slices.SortStableFunc(versions, func(a, b Version[node]) int { return cmp.Compare(a.Revision, b.Revision) })
	r.followProgress(versions)
	r.listHandOvers(versions)
	for _, b := range c.nodeBudgets {
		if most := mostOut(b, versions); most > r.MostOut[b.last().Name] {
			r.MostOut[b.last().Name] = most
		}
	}
	return r
}

func (r *Report) countRemovals(p *pod) {
	if len(p.removals) == 0 || pullsFor(p.last()) != "" {
		return
	}
	if node := p.last().Spec.NodeName; p.removals[0].Evicted {
		r.Evicted[node]++
		if daemonSetOf(p.last()) != "" {
			r.EvictedDaemons++
		}
	} else {
		r.Deleted[node]++
	}
	for _, removal := range p.removals {
		if !removal.Evicted {
			r.Deletions[p.name()]++
		}
	}
}

func (r *Report) listHandOvers(versions []Version[node]) {
	holds := map[string]*hold{}
	for _, v := range versions {
		name, now := v.Object.Name, v.Object.hold()
		if v.byRollbook() && now.without(holds[name]).active() {
			r.HandedOver = append(r.HandedOver, name)
		}
		holds[name] = now
	}
}

func (r *Report) followProgress(versions []Version[node]) {
	rolloutsOn, inProgress := map[string][]string{}, map[string]int{}
	for _, v := range versions {
		name := v.Object.Name
		before := rolloutsOn[name]
		for _, rollout := range before {
			inProgress[rollout]--
		}
		rolloutsOn[name] = nil
		for _, h := range v.Object.claim.Holders {
			if v.Gone || !h.takesSlot() {
				continue
			}
			rolloutsOn[name] = append(rolloutsOn[name], h.Rollout)
			inProgress[h.Rollout]++
			r.Peak[h.Rollout] = max(r.Peak[h.Rollout], inProgress[h.Rollout])
			if v.byRollbook() && !slices.Contains(before, h.Rollout) {
				r.Started = append(r.Started, name)
			}
		}
	}
}

func (r *Report) listMarks(versions timeline[node]) {
	if versions[len(versions)-1].Gone {
		return
	}
	n := versions.last()
	for _, key := range []string{claimAnnotation, whileClaimedAnnotation} {
		if _, ok := n.Annotations[key]; ok {
			r.Marks = append(r.Marks, n.Name+": annotation "+key)
		}
	}
	if _, ok := n.Labels[stateLabel]; ok {
		r.Marks = append(r.Marks, n.Name+": label "+stateLabel)
	}
	for _, taint := range n.Spec.Taints {
		if taint.Key == outdatedTaint || taint.Key == keepOffTaint {
			r.Marks = append(r.Marks, n.Name+": taint "+taint.Key)
		}
	}
	// A cordon that someone asked to keep, with keep-cordoned, is not rollbook's to remove.
	cordon := versions.streak(node.cordoned)
	if len(cordon) > 0 && cordon[0].byRollbook() && !cordon.anyVersion(func(n node) bool { return n.hasFlag(keepAnnotation) }) {
		r.Marks = append(r.Marks, n.Name+": cordon")
	}
}
