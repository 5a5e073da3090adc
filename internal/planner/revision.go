package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// readRevisions sorts the DaemonSet's revisions, and returns the hash that names its template, if there is one yet.
//
// One template can have several revisions, because Kubernetes compares their bytes and an upgrade of
// the control plane can change how it writes them. The oldest gives the name, unless the template has one already.
func (set *set) readRevisions(s *state.State, ignored []string, standing *event.RolloutStatus) string {
	var oldest *event.Revision
	var exact []string
	for rev := range s.Revisions.In(set.Namespace) {
		switch {
		case rev.DaemonSet != set.UID:
		case rev.Template.Same(set.Template, ignored):
			set.current = append(set.current, rev.Hash)
			if rev.Template.Same(set.Template, nil) {
				if exact = append(exact, rev.Hash); oldest == nil || rev.Number < oldest.Number {
					oldest = rev
				}
			}
		case rev.Created < set.Created || !slices.Equal(rev.Images, set.Images):
			set.inherited = append(set.inherited, rev.Hash)
		}
	}
	if oldest == nil {
		return ""
	}
	if standing != nil {
		for _, was := range standing.Target.DaemonSets {
			if was.UID == set.UID && (was.Generation == set.Generation || slices.Contains(exact, was.Revision)) {
				set.keepDigest(s, was.Revision)
				return was.Revision
			}
		}
	}
	return oldest.Hash
}

// keepDigest keeps the target the same when a newer API server fills in a default. A new target would end an abort and start the waves again.
func (set *set) keepDigest(s *state.State, hash string) {
	set.pruned = true
	for rev := range s.Revisions.In(set.Namespace) {
		if rev.DaemonSet == set.UID && rev.Hash == hash {
			set.digest, set.pruned = rev.Template.Digest, false
		}
	}
}

// keepTarget is keepDigest once that revision has been deleted, for as long as nobody edits a DaemonSet.
func (sc *scope) keepTarget(standing *event.RolloutStatus) {
	unedited := func(was, now event.TargetSet) bool { return was.UID == now.UID && was.Generation == now.Generation }
	if slices.ContainsFunc(sc.sets, func(set *set) bool { return set.pruned }) && sc.digest != "" && standing.Digest != "" &&
		slices.EqualFunc(standing.Target.DaemonSets, sc.target.DaemonSets, unedited) {
		sc.digest, sc.target.Name = standing.Digest, standing.Target.Name
	}
}

// isCurrent reports whether Kubernetes counts the pod as updated. It differs for a pod that the DaemonSet
// has adopted: the template generations of two DaemonSets both start at 1, and match by chance.
func (set *set) isCurrent(pod *event.Pod) bool {
	if slices.Contains(set.current, pod.Revision) {
		return true
	}
	generation, labelled := pod.Labels.Lookup("pod-template-generation")
	return labelled && generation == set.TemplateGeneration && !slices.Contains(set.inherited, pod.Revision)
}
