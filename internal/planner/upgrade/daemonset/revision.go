package daemonset

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// readRevisions sorts the DaemonSet's revisions, and picks the one that names its template.
//
// One template can have several revisions. Kubernetes compares their bytes, and an upgrade of the control
// plane can change how it writes them. The name must not change then, because a new target would end an abort
// and start the waves again. So a template keeps the name that it had in the last target, or else takes its oldest revision's.
func (ds *set) readRevisions(s *state.State, ignoredLabels []string, last event.Target) {
	ds.digest = ds.Template.Digest
	var own, exact []*event.Revision
	for rev := range s.Revisions.In(ds.Namespace) {
		if rev.DaemonSet != ds.UID {
			continue
		}
		own, ds.known = append(own, rev), append(ds.known, rev.Hash)
		if rev.Template.Same(ds.Template, nil) {
			exact = append(exact, rev)
		}
		if rev.Template.Same(ds.Template, ignoredLabels) {
			ds.current = append(ds.current, rev.Hash)
		} else if rev.Created < ds.Created || !slices.Equal(rev.Images, ds.Images) {
			ds.inherited = append(ds.inherited, rev.Hash)
		}
	}
	if len(exact) == 0 {
		return
	}
	ds.revision = slices.MinFunc(exact, func(a, b *event.Revision) int { return cmp.Compare(a.Number, b.Number) }).Hash
	for _, was := range last.DaemonSets {
		named := func(rev *event.Revision) bool { return rev.Hash == was.Revision }
		// After etcd is restored, another edit can reach the same generation.
		unedited := was.Generation == ds.Generation && slices.Equal(was.Images, ds.Images)
		if was.UID != ds.UID || !unedited && !slices.ContainsFunc(exact, named) {
			continue
		}
		// The digest stays too, although a newer API server may have filled in a default.
		at := slices.IndexFunc(own, named)
		if ds.revision, ds.pruned = was.Revision, at < 0; !ds.pruned {
			ds.digest = own[at].Template.Digest
			// An adopted revision counts as the DaemonSet's own if it had the template before that default.
			ds.inherited = slices.DeleteFunc(ds.inherited, func(hash string) bool {
				return slices.ContainsFunc(own, func(rev *event.Revision) bool {
					return rev.Hash == hash && rev.Template.Same(own[at].Template, ignoredLabels)
				})
			})
		}
	}
}

// isCurrent reports whether Kubernetes counts the pod as updated, with one exception. The template
// generations of two DaemonSets both start at 1, so those of an adopted pod and its new owner can match by chance.
func (ds *set) isCurrent(pod *event.Pod) bool {
	if slices.Contains(ds.current, pod.Revision) {
		return true
	}
	generation, labelled := pod.Labels.Lookup("pod-template-generation")
	return labelled && generation == ds.TemplateGeneration && !slices.Contains(ds.inherited, pod.Revision)
}
