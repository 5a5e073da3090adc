package run

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// RevisionHistories returns the histories for the status that is about to be recorded.
//
// A revision becomes good if the fleet runs it at a moment when no run is putting it to the test: when the rollout
// becomes Complete, when it stops being Complete, and when it first has the DaemonSet. The phase alone does not
// tell, because a rollout is also Complete if every node is Deferred, or if its pods were crashing all along.
// A revision is found to have failed when the rollout stops at it, or leaves it.
// Looking only at those moments keeps the pods from being counted in every pass.
func (r *Tracker) RevisionHistories(s *state.State, now *event.RolloutStatus) (all event.RevisionHistories) {
	was := r.lastStatus(s)
	isComplete, wasComplete := now.Phase == event.Complete, was.Phase == event.Complete
	stopped := now.Phase == event.Halted || now.Phase == event.Aborted ||
		now.Phase == event.Stalled && (now.Reason.Code == event.NodesFailed || r.Counts(s).PrepareFailed > 0)
	samePhase := isComplete == wasComplete && (!stopped || now.Phase == was.Phase && now.Reason.Code == was.Reason.Code)
	// The first release recorded no histories.
	if samePhase && now.Run == was.Run && len(was.Revisions) == len(now.Target.DaemonSets) && reflect.DeepEqual(now.Target, was.Target) {
		return was.Revisions
	}
	podsOf := r.countPods(s, now.Target)
	for _, set := range now.Target.DaemonSets {
		templates, pods := r.templatesOf(s, set), podsOf[set.UID]
		h, known := was.Revisions.Of(set.UID)
		if !known {
			h = r.recoverHistory(s, set.UID, templates)
		}
		if left := revisionIn(was.Target, set.UID); left != "" && templates.name(left) != templates.name(set.Revision) {
			runFailed := slices.ContainsFunc(s.Runs.Get("", r.Name), func(run *event.Run) bool { return run.Number == was.Run && hasFailed(run) })
			templates.checkForFailure(&h, templates.name(left), pods, runFailed)
		}
		if stopped {
			templates.checkForFailure(&h, set.Revision, pods, !r.isStoppedByEarlierRun(s, now))
		}
		running := templates.runByMost(pods)
		foundOnNodes := !known && len(h.Good) == 0 && !templates.includes(h.Failed, running) && (running != set.Revision || !IsOpen(s, r.Name))
		if running != "" && (isComplete || wasComplete || foundOnNodes) {
			templates.addGood(&h, running)
		}
		if isComplete && !pods.exist {
			// Whatever went wrong in the run, it was not this DaemonSet.
			h.Failed = templates.without(h.Failed, set.Revision)
		}
		all = append(all, h)
	}
	return all
}

// isStoppedByEarlierRun reports whether the failed nodes that stop the rollout had all failed before its run began.
func (r *Tracker) isStoppedByEarlierRun(s *state.State, now *event.RolloutStatus) bool {
	last := s.LastRun(r.Name)
	return (now.Phase == event.Halted || now.Reason.Code == event.NodesFailed) && last != nil && last.Setbacks.Failures == 0
}

// revisionIn returns nothing if the target does not have the DaemonSet.
func revisionIn(target event.Target, daemonSet event.UID) string {
	if at := slices.IndexFunc(target.DaemonSets, func(set event.TargetSet) bool { return set.UID == daemonSet }); at >= 0 {
		return target.DaemonSets[at].Revision
	}
	return ""
}

func hasFailed(run *event.Run) bool {
	return run.Outcome == event.RunAborted || run.Outcome != event.RunComplete && run.Setbacks.Failures > 0
}

// recoverHistory starts from the NodeRollout's status, which outlasts a journal, and adds the runs that the journal has.
func (r *Tracker) recoverHistory(s *state.State, daemonSet event.UID, t templates) event.RevisionHistory {
	h, _ := r.FirstRevisions.Of(daemonSet)
	for _, run := range s.Runs.Get("", r.Name) {
		switch name := t.name(revisionIn(run.Target, daemonSet)); {
		case name == "":
		case run.Outcome == event.RunComplete && run != s.LastRun(r.Name):
			// The latest run is judged by its pods.
			t.addGood(&h, name)
		case hasFailed(run) && !t.includes(h.Good, name):
			t.addFailed(&h, name)
		}
	}
	return h
}

// podCounts counts one DaemonSet's pods on the rollout's nodes. A Deferred node is left out, as a run leaves it
// out, unless its pod is failing: skipping the nodes on which a revision crashes does not make it good.
type podCounts struct {
	all int
	// ready and failing are by revision. A pod that is still starting is neither.
	ready, failing map[string]int
	// exist is set if there is a pod, counted or not.
	exist bool
}

func (r *Tracker) countPods(s *state.State, target event.Target) map[event.UID]*podCounts {
	counts, namespaces := map[event.UID]*podCounts{}, map[string]bool{}
	for _, set := range target.DaemonSets {
		counts[set.UID], namespaces[set.Namespace] = &podCounts{ready: map[string]int{}, failing: map[string]int{}}, true
	}
	for namespace := range namespaces {
		for pod := range s.Pods.In(namespace) {
			if c := counts[pod.DaemonSet]; c != nil {
				c.add(pod, s.Progress.Get(r.Name, pod.Node))
			}
		}
	}
	return counts
}

// add takes the row of the pod's node, which is nil if the rollout does not select it.
func (c *podCounts) add(pod *event.Pod, row *event.Progress) {
	if row == nil {
		return
	}
	c.exist = true
	switch {
	case !pod.Ready && (pod.Problem != "" || row.Phase == event.Failed && !failedByAnother(pod, row)):
		c.failing[pod.Revision]++
	case row.Phase == event.Deferred:
		return
	case pod.Ready:
		c.ready[pod.Revision]++
	}
	c.all++
}

// failedByAnother reports whether a node's failure names another pod, a Job, or a DaemonSet that had no pod.
// If so, pod may just be starting.
func failedByAnother(pod *event.Pod, row *event.Progress) bool {
	named := row.Reason.Object
	return named.Namespace != "" && named.UID != pod.UID
}

// templates maps each of a DaemonSet's revisions to the one that stands for its template. Several revisions
// have one template if they differ only in ignored labels, or if Kubernetes has recorded it twice.
type templates map[string]string

// templatesOf names the present template as the target does, and any other by its newest revision, which Kubernetes deletes last.
func (r *Tracker) templatesOf(s *state.State, set event.TargetSet) templates {
	var ignored []string
	if ds := s.DaemonSets.Get(set.Namespace, set.Name); ds != nil {
		if at := slices.IndexFunc(r.Spec.Groups, func(g event.Group) bool { return g.Namespace == ds.Namespace && g.Matches(ds) }); at >= 0 {
			ignored = r.Spec.Groups[at].IgnoreLabels
		}
	}
	var own []*event.Revision
	for rev := range s.Revisions.In(set.Namespace) {
		if rev.DaemonSet == set.UID {
			own = append(own, rev)
		}
	}
	slices.SortStableFunc(own, func(a, b *event.Revision) int { return cmp.Compare(b.Number, a.Number) })
	if at := slices.IndexFunc(own, func(rev *event.Revision) bool { return rev.Hash == set.Revision }); at > 0 {
		own = slices.Insert(own, 0, own[at])
	}
	t := templates{}
	for _, rev := range own {
		t[rev.Hash] = own[slices.IndexFunc(own, func(other *event.Revision) bool { return other.Template.Same(rev.Template, ignored) })].Hash
	}
	return t
}

// name returns the hash itself if Kubernetes has deleted its revision.
func (t templates) name(hash string) string { return cmp.Or(t[hash], hash) }

// count adds up the revisions of one template.
func (t templates) count(byRevision map[string]int, name string) (sum int) {
	for hash, n := range byRevision {
		if t.name(hash) == name {
			sum += n
		}
	}
	return sum
}

// runByMost returns the template on which more than half of the pods are Ready, or nothing.
func (t templates) runByMost(pods *podCounts) string {
	for hash := range pods.ready {
		if name := t.name(hash); 2*t.count(pods.ready, name) > pods.all {
			return name
		}
	}
	return ""
}

// checkForFailure records that a template has failed, if its run or one of its pods has. A good one is weighed by
// its own pods alone, because one broken node can halt a run, and the failed nodes of a rollback are another template's
// doing. If its only pod is failing, that is enough: a later rollback should not choose it unasked.
func (t templates) checkForFailure(h *event.RevisionHistory, name string, pods *podCounts, runFailed bool) {
	failing := t.count(pods.failing, name)
	failed := runFailed || failing > 0
	if t.includes(h.Good, name) {
		failed = failing > t.count(pods.ready, name)
	}
	if failed {
		t.addFailed(h, name)
	}
}

func (t templates) includes(hashes []string, name string) bool {
	return slices.ContainsFunc(hashes, func(hash string) bool { return t.name(hash) == name })
}

func (t templates) addGood(h *event.RevisionHistory, name string) {
	h.Good, h.Failed = t.putFirst(h.Good, name), t.without(h.Failed, name)
}

func (t templates) addFailed(h *event.RevisionHistory, name string) {
	h.Good, h.Failed = t.without(h.Good, name), t.putFirst(h.Failed, name)
}

func (t templates) putFirst(hashes []string, name string) []string {
	others := t.without(hashes, name)
	return append([]string{name}, others[:min(len(others), event.MaxRevisions-1)]...)
}

// without returns a new list, because the state shares the recorded ones.
func (t templates) without(hashes []string, name string) (others []string) {
	for _, hash := range hashes {
		if t.name(hash) != name {
			others = append(others, hash)
		}
	}
	return others
}
