package witness

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// pod is every version of one pod, and rollbook's requests to remove it.
type pod struct {
	timeline[*corev1.Pod]
	removals []Removal
}

func (p *pod) name() string { return p.last().Namespace + "/" + p.last().Name }

// bound returns the version that gave the pod its node.
func (p *pod) bound() Version[*corev1.Pod] {
	i := slices.IndexFunc(p.timeline, func(v Version[*corev1.Pod]) bool { return v.Object.Spec.NodeName != "" })
	return p.timeline[max(i, 0)]
}

// end returns the version with which the pod's deletion began.
func (p *pod) end() (Version[*corev1.Pod], bool) {
	for _, v := range p.timeline {
		if v.Gone || v.Object.DeletionTimestamp != nil {
			return v, true
		}
	}
	return Version[*corev1.Pod]{}, false
}

// removedBefore reports whether rollbook had deleted or evicted the pod by the revision.
func (p *pod) removedBefore(revision int64) bool {
	end, ended := p.end()
	return ended && end.Revision < revision && len(p.removals) > 0
}

// readiness returns the pod's Ready condition, or the zero value.
func readiness(p *corev1.Pod) corev1.PodCondition {
	for _, condition := range p.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func ready(p *corev1.Pod) bool { return readiness(p).Status == corev1.ConditionTrue }

func serving(p *corev1.Pod) bool { return ready(p) && running(p) }

// running reports whether the pod is neither terminating nor finished.
func running(p *corev1.Pod) bool { return p.DeletionTimestamp == nil && !finished(p) }

func finished(p *corev1.Pod) bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

func restarts(p *corev1.Pod) (count int32) {
	for _, container := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		count += container.RestartCount
	}
	return count
}

// pullsFor returns the UID of the rollout that a pull pod is for, and nothing for any other pod.
func pullsFor(p *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil && owner.Kind == "NodeRollout" {
		return owner.UID
	}
	return ""
}

// daemonSetOf returns the UID of the object's DaemonSet, if it has one.
func daemonSetOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == "DaemonSet" {
		return owner.UID
	}
	return ""
}

func (o *drainOnly) matches(p *corev1.Pod) bool {
	if selects(o.PodSelector, p.Labels) {
		return true
	}
	if class := p.Spec.RuntimeClassName; class != nil && slices.Contains(o.RuntimeClasses, *class) {
		return true
	}
	for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if o.matchesResource(container.Resources.Requests) || o.matchesResource(container.Resources.Limits) {
			return true
		}
	}
	return false
}

func (o *drainOnly) matchesResource(resources corev1.ResourceList) bool {
	for name, amount := range resources {
		for _, pattern := range o.Resources {
			if matched, _ := path.Match(pattern, string(name)); matched && !amount.IsZero() {
				return true
			}
		}
	}
	return false
}

func (v *validators) has(p *corev1.Pod) bool {
	return v != nil && p.Namespace == v.Namespace && selects(v.Selector, p.Labels)
}
