package plan

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

// plannedRevision is a placeholder for the hash of a template that Kubernetes has not seen yet.
const plannedRevision = "planned"

// managersOf returns the rollouts that have the DaemonSet in a group.
func managersOf(s *state.State, ds *appsv1.DaemonSet) (names []string) {
	labels := slim.DaemonSet(ds).Labels
	live := s.DaemonSets.Get(ds.Namespace, ds.Name)
	for r := range s.Rollouts.All() {
		if slices.ContainsFunc(r.Spec.Groups, func(g event.Group) bool {
			return g.Namespace == ds.Namespace && (slices.Contains(g.Names, ds.Name) || g.Selector.Matches(labels) || live != nil && g.Selector.Matches(live.Labels))
		}) {
			names = append(names, r.Name)
		}
	}
	return names
}

// proposeDaemonSet puts a file's DaemonSet into s with a revision for its template, and says what that changes.
func proposeDaemonSet(ctx context.Context, client *apiserver.Client, s *state.State, proposed *appsv1.DaemonSet) (outcome string, err error) {
	ds, live := proposed.DeepCopy(), s.DaemonSets.Get(proposed.Namespace, proposed.Name)
	if live != nil {
		stored, err := storedTemplates(ctx, client, live.Ref)
		if err != nil {
			return "", err
		}
		if at := slices.IndexFunc(stored, func(t corev1.PodTemplateSpec) bool { return storedAs(ds.Spec.Template, t) }); at >= 0 {
			stored[at].Labels = ds.Spec.Template.Labels
			ds.Spec.Template = stored[at]
		}
	}
	fact := slim.DaemonSet(ds)
	fact.UID, fact.Observed, fact.Deleting = event.UID(plannedRevision+"/"+fact.String()), true, false
	// A file that was saved from the cluster has the generation of the template that it had then.
	fact.TemplateGeneration = ""
	outcome = "is not in the cluster; planning as if it had been created"
	if live != nil {
		fact.UID, fact.Generation, fact.Created = live.UID, live.Generation, live.Created
		if ds.Spec.UpdateStrategy.Type == "" {
			fact.OnDelete = live.OnDelete
		}
		outcome = "has another template in the input than in the cluster; planning for the input's"
		if fact.Template.Same(live.Template, nil) {
			fact.TemplateGeneration = live.TemplateGeneration
			outcome = "has the same template in the input as in the cluster"
		}
	}
	s.Put(fact)
	for rev := range s.Revisions.In(fact.Namespace) {
		if rev.DaemonSet == fact.UID && rev.Template.Same(fact.Template, nil) {
			return outcome, nil
		}
	}
	name := fact.Name + "/" + plannedRevision
	s.Put(&event.Revision{Ref: event.Ref{Namespace: fact.Namespace, Name: name, UID: event.UID(name)}, DaemonSet: fact.UID, Hash: plannedRevision, Template: fact.Template})
	return outcome, nil
}
