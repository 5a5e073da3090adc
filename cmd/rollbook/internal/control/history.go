package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// history is what a DaemonSet's ControllerRevisions and its rollout's status say of its past.
type history struct {
	set *appsv1.DaemonSet
	// exact is the oldest revision with the live template, which names the target. It is nil until Kubernetes has recorded that.
	exact *appsv1.ControllerRevision
	// current are the revisions since the last change, newest first. They differ only in ignored labels.
	current []*appsv1.ControllerRevision
	// live has those and any older ones of that template. earlier are the other templates, the previous one first.
	live    template
	earlier []template
	// seen is the DaemonSet's entry in the status, or is empty.
	seen v1alpha1.DaemonSetStatus
}

func (c *Caller) historyOf(ctx context.Context, r *v1alpha1.NodeRollout, set *appsv1.DaemonSet) (history, error) {
	list, err := c.cluster.AppsV1().ControllerRevisions(set.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return history{}, fmt.Errorf("cannot read the revisions of DaemonSet %s: %w", nameOf(set), err)
	}
	h := readHistory(set, list.Items, ignoredLabels(r, set))
	if at := slices.IndexFunc(r.Status.DaemonSets, func(seen v1alpha1.DaemonSetStatus) bool { return seen.UID == string(set.UID) }); at >= 0 {
		h.seen = r.Status.DaemonSets[at]
	}
	return h, nil
}

func readHistory(set *appsv1.DaemonSet, revisions []appsv1.ControllerRevision, ignored []string) history {
	slices.SortFunc(revisions, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	h, live := history{set: set}, slim.DaemonSet(set).Template
	// contents has an entry for each of h.earlier.
	var contents []event.Template
	for i := range revisions {
		revision := &revisions[i]
		fact := slim.Revision(revision)
		if fact == nil || fact.DaemonSet != event.UID(set.UID) {
			continue
		}
		if fact.Template.Same(live, nil) {
			h.exact = revision
		}
		switch at := slices.IndexFunc(contents, func(t event.Template) bool { return t.Same(fact.Template, ignored) }); {
		case fact.Template.Same(live, ignored):
			if h.live = append(h.live, revision); len(h.earlier) == 0 {
				h.current = h.live
			}
		case at >= 0:
			h.earlier[at] = append(h.earlier[at], revision)
		default:
			h.earlier, contents = append(h.earlier, template{revision}), append(contents, fact.Template)
		}
	}
	return h
}

// ignoredLabels are those of the first group that selects the DaemonSet.
func ignoredLabels(r *v1alpha1.NodeRollout, set *appsv1.DaemonSet) []string {
	for _, group := range r.Spec.DaemonSets {
		selected := slices.Contains(group.Names, set.Name)
		if group.Selector != nil {
			selector, err := metav1.LabelSelectorAsSelector(group.Selector.LabelSelector())
			selected = err == nil && selector.Matches(labels.Set(set.Labels))
		}
		if selected && group.Namespace == set.Namespace {
			return group.IgnoreLabels
		}
	}
	return nil
}

func nameOf(set *appsv1.DaemonSet) string { return set.Namespace + "/" + set.Name }

func hashOf(o metav1.Object) string { return o.GetLabels()[appsv1.DefaultDaemonSetUniqueLabelKey] }

func (h history) hash() string {
	if h.exact == nil {
		return ""
	}
	return hashOf(h.exact)
}

// writeTime is when an object was written. Times are whole seconds, so the resourceVersion breaks a tie.
type writeTime struct {
	time    time.Time
	version uint64
}

func (m writeTime) compare(other writeTime) int {
	return cmp.Or(m.time.Compare(other.time), cmp.Compare(m.version, other.version))
}

// changed returns when the last change was made. Kubernetes reuses a revision when its template returns, and
// keeps the creation time. The time of the reuse is taken from the revision's managed fields.
func (h history) changed() writeTime {
	if len(h.current) == 0 {
		return writeTime{time.Now(), slim.Version(h.set)}
	}
	first := h.current[len(h.current)-1]
	m := writeTime{first.CreationTimestamp.Time, slim.Version(first)}
	for _, entry := range first.ManagedFields {
		if entry.Time != nil && entry.Time.After(m.time) {
			m.time = entry.Time.Time
		}
	}
	return m
}

// maxChangeSpread is the longest time between two edits that still count as one apply, sync or reconcile.
const maxChangeSpread = time.Minute

// lastChange picks the DaemonSets that the last change touched. Kubernetes keeps no record
// of that. So it takes the one that was edited last, and also those edited shortly before
// it, unless their edit was already being rolled out by then.
func (c *Caller) lastChange(ctx context.Context, changed []history) (touched []*appsv1.DaemonSet, err error) {
	last := slices.MaxFunc(changed, func(a, b history) int { return a.changed().compare(b.changed()) })
	at := last.changed()
	for _, h := range changed {
		apart := at.time.Sub(h.changed().time) > maxChangeSpread
		if !apart && h.set != last.set {
			if apart, err = c.begunBefore(ctx, h, at); err != nil {
				return nil, err
			}
		}
		if !apart {
			touched = append(touched, h.set)
		}
	}
	return touched, nil
}

// begunBefore reports whether a pod was created from the DaemonSet's last change before m.
func (c *Caller) begunBefore(ctx context.Context, h history, m writeTime) (bool, error) {
	since := h.changed()
	for _, revision := range h.current {
		selector := metav1.FormatLabelSelector(h.set.Spec.Selector) + "," + appsv1.DefaultDaemonSetUniqueLabelKey + "=" + hashOf(revision)
		pods, err := c.cluster.CoreV1().Pods(h.set.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return false, fmt.Errorf("cannot tell whether the last change touched DaemonSet %s: %w; name those to roll back with --daemonset", nameOf(h.set), err)
		}
		for i := range pods.Items {
			if made := (writeTime{pods.Items[i].CreationTimestamp.Time, slim.Version(&pods.Items[i])}); since.compare(made) < 0 && made.compare(m) < 0 {
				return true, nil
			}
		}
	}
	return false, nil
}
