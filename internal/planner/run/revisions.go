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
// Looking only at those moments keeps the pods from being counted in every pass.
func (r *Tracker) RevisionHistories(s *state.State, now *event.RolloutStatus) (all event.RevisionHistories) {
	was := r.lastStatus(s)
	isComplete, wasComplete := now.Phase == event.Complete, was.Phase == event.Complete
	// The first release recorded no histories.
	if isComplete == wasComplete && now.Run == was.Run && len(was.Revisions) == len(now.Target.DaemonSets) && reflect.DeepEqual(now.Target, was.Target) {
		return was.Revisions
	}
	pods := r.countPods(s, now.Target)
	for _, set := range now.Target.DaemonSets {
		templates := r.templatesOf(s, set)
		h, known := was.Revisions.Of(set.UID)
		if !known {
			h = r.recoverHistory(s, set.UID, templates)
		}
		if IsOpen(s, r.Name) {
			templates.addUnfinished(&h, set.Revision)
		}
		running := templates.runByMost(pods[set.UID])
		if running != "" && (isComplete || wasComplete || !known && !templates.includes(h.Unfinished, running)) {
			templates.addGood(&h, running)
		}
		if isComplete && pods[set.UID].all == 0 {
			// No node has shown anything, for it or against it.
			h.Unfinished = templates.without(h.Unfinished, set.Revision)
		}
		all = append(all, h)
	}
	return all
}

// recoverHistory starts from the NodeRollout's status, which outlasts a journal, and adds the runs that the journal has.
func (r *Tracker) recoverHistory(s *state.State, daemonSet event.UID, t templates) event.RevisionHistory {
	h, _ := r.FirstRevisions.Of(daemonSet)
	for _, run := range s.Runs.Get("", r.Name) {
		for _, set := range run.Target.DaemonSets {
			switch {
			case set.UID != daemonSet:
			case run.Outcome == event.RunComplete && run != s.LastRun(r.Name):
				// The latest run is judged by its pods.
				t.addGood(&h, t.name(set.Revision))
			case run.Outcome != event.RunComplete:
				t.addUnfinished(&h, t.name(set.Revision))
			}
		}
	}
	return h
}

// podCounts counts one DaemonSet's pods on the rollout's nodes. Deferred nodes are left out, as a run leaves them out.
type podCounts struct {
	all int
	// ready is by revision.
	ready map[string]int
}

func (r *Tracker) countPods(s *state.State, target event.Target) map[event.UID]*podCounts {
	counts, namespaces := map[event.UID]*podCounts{}, map[string]bool{}
	for _, set := range target.DaemonSets {
		counts[set.UID], namespaces[set.Namespace] = &podCounts{ready: map[string]int{}}, true
	}
	for namespace := range namespaces {
		for pod := range s.Pods.In(namespace) {
			c := counts[pod.DaemonSet]
			if c == nil {
				continue
			}
			if row := s.Progress.Get(r.Name, pod.Node); row != nil && row.Phase != event.Deferred {
				c.all++
				if pod.Ready {
					c.ready[pod.Revision]++
				}
			}
		}
	}
	return counts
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

// runByMost returns the template on which more than half of the pods are Ready, or nothing.
func (t templates) runByMost(pods *podCounts) string {
	ready := map[string]int{}
	for hash, count := range pods.ready {
		name := t.name(hash)
		if ready[name] += count; 2*ready[name] > pods.all {
			return name
		}
	}
	return ""
}

func (t templates) includes(hashes []string, name string) bool {
	return slices.ContainsFunc(hashes, func(hash string) bool { return t.name(hash) == name })
}

func (t templates) addGood(h *event.RevisionHistory, name string) {
	h.Good, h.Unfinished = t.putFirst(h.Good, name), t.without(h.Unfinished, name)
}

// addUnfinished leaves a good template good. A run to it is usually a rollback, whose failed nodes are another template's doing.
func (t templates) addUnfinished(h *event.RevisionHistory, name string) {
	if !t.includes(h.Good, name) {
		h.Unfinished = t.putFirst(h.Unfinished, name)
	}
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
