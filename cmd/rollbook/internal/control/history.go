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

// history is what a DaemonSet's ControllerRevisions say of its last change.
type history struct {
	set *appsv1.DaemonSet
	// exact is the oldest revision with the live template, which names the target. It is nil until Kubernetes has recorded that.
	exact *appsv1.ControllerRevision
	// current are the revisions since the last change, newest first. They differ only in ignored labels.
	current []*appsv1.ControllerRevision
	// previous is the revision before that change, or nil.
	previous *appsv1.ControllerRevision
}

func (c *Caller) historyOf(ctx context.Context, r *v1alpha1.NodeRollout, set *appsv1.DaemonSet) (history, error) {
	list, err := c.cluster.AppsV1().ControllerRevisions(set.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return history{}, fmt.Errorf("cannot read the revisions of DaemonSet %s: %w", nameOf(set), err)
	}
	return readHistory(set, list.Items, ignoredLabels(r, set)), nil
}

func readHistory(set *appsv1.DaemonSet, revisions []appsv1.ControllerRevision, ignored []string) history {
	slices.SortFunc(revisions, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	h, template := history{set: set}, slim.DaemonSet(set).Template
	for i := range revisions {
		revision := &revisions[i]
		fact := slim.Revision(revision)
		if fact == nil || fact.DaemonSet != event.UID(set.UID) {
			continue
		}
		if fact.Template.Same(template, nil) {
			h.exact = revision
		}
		switch {
		case h.previous != nil:
		case fact.Template.Same(template, ignored):
			h.current = append(h.current, revision)
		default:
			h.previous = revision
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
func (c *Caller) lastChange(ctx context.Context, changed []history) (touched, earlier []history, err error) {
	last := slices.MaxFunc(changed, func(a, b history) int { return a.changed().compare(b.changed()) })
	at := last.changed()
	for _, h := range changed {
		apart := at.time.Sub(h.changed().time) > maxChangeSpread
		if !apart && h.set != last.set {
			if apart, err = c.begunBefore(ctx, h, at); err != nil {
				return nil, nil, err
			}
		}
		if apart {
			earlier = append(earlier, h)
		} else {
			touched = append(touched, h)
		}
	}
	return touched, earlier, nil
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
