package witness

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// preparedProblem returns what had not succeeded on a node in service when it was started, or "".
func (c *checker) preparedProblem(w write, r *Rollout) string {
	if w.node.ever(w.window, node.cordoned) || c.isRepair(w, r, w.after.holder(r.UID).BrokenBefore) {
		return ""
	}
	prepare, version := r.Spec.Prepare, r.Spec.NodeVersion
	if prepare.Images && version != nil && version.Job != nil {
		for _, image := range imagesOf(version.Job.Spec) {
			if r.onDemand() && strings.Contains(image, "$(ROLLBOOK_VERSION)") {
				continue
			}
			if image = strings.ReplaceAll(image, "$(ROLLBOOK_VERSION)", strings.ReplaceAll(r.version(), "+", "-")); !c.hasPulled(w.action, r, image) {
				return "started before the node had pulled " + image
			}
		}
	}
	outdated := c.outdatedSets(w.node, r, w.window)
	for _, set := range outdated {
		pulled := func(set *appsv1.DaemonSet) bool {
			return every(imagesOf(set.Spec.Template.Spec), func(image string) bool { return c.hasPulled(w.action, r, image) })
		}
		if prepare.Images && !set.ever(w.window, pulled) {
			return fmt.Sprintf("started before the node had pulled %v", imagesOf(set.before(w.revision).last().Spec.Template.Spec))
		}
	}
	if prepare.Job != nil && !slices.ContainsFunc(c.podsOn[w.name], func(p *pod) bool { return preparedFor(p, w.action, r, outdated) }) {
		return "started before its prepare.job had succeeded for this target"
	}
	return ""
}

// outdatedSets returns the rollout's DaemonSets that rollbook must have known to have an outdated pod on the node.
func (c *checker) outdatedSets(n timeline[node], r *Rollout, w window) (sets []daemonSet) {
	for _, g := range r.Spec.DaemonSets {
		for _, set := range c.mustPlace(g, n, w) {
			outdated := func(p *corev1.Pod) bool {
				return daemonSetOf(p) == set.last().UID && running(p) && !set.ever(w, func(set *appsv1.DaemonSet) bool { return c.isCurrent(p, set, g) })
			}
			if slices.ContainsFunc(c.podsOn[n.last().Name], func(p *pod) bool { return p.always(w, outdated) }) {
				sets = append(sets, set)
			}
		}
	}
	return sets
}

func imagesOf(spec corev1.PodSpec) (images []string) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		images = append(images, container.Image)
	}
	return images
}

// hasPulled reports whether one of the rollout's pull pods had shown the image to be on the node.
func (c *checker) hasPulled(a action, r *Rollout, image string) bool {
	shows := func(p *corev1.Pod) bool {
		i := slices.IndexFunc(p.Spec.Containers, func(container corev1.Container) bool { return container.Image == image })
		return pullsFor(p) == r.UID && i >= 0 && slices.ContainsFunc(p.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.Name == p.Spec.Containers[i].Name && isPastPull(status)
		})
	}
	return slices.ContainsFunc(c.podsOn[a.name], func(p *pod) bool { return p.before(a.revision).anyVersion(shows) })
}

// isPastPull reports whether the kubelet has tried to create the container, which it does only once it has the image.
func isPastPull(status corev1.ContainerStatus) bool {
	if waiting := status.State.Waiting; waiting != nil {
		return status.ImageID != "" || strings.HasPrefix(waiting.Reason, "CreateContainer") || waiting.Reason == "RunContainerError"
	}
	ended := status.State.Terminated
	return status.State.Running != nil || ended != nil && ended.Reason != "ContainerStatusUnknown"
}

// preparedFor reports whether the pod is a run of prepare.job that had succeeded, and that can have been for the present target.
func preparedFor(p *pod, a action, r *Rollout, outdated []daemonSet) bool {
	if !p.succeededBefore(a.revision) || p.last().Labels[jobLabel] == "" || isHookPod(p.last()) || !every(r.Spec.Prepare.Job.Spec.Containers, func(want corev1.Container) bool {
		return slices.ContainsFunc(p.last().Spec.Containers, func(has corev1.Container) bool {
			forVersion := r.Spec.NodeVersion == nil || r.onDemand() || slices.Contains(has.Env, corev1.EnvVar{Name: "ROLLBOOK_VERSION", Value: r.version()})
			return forVersion && has.Name == want.Name && slices.Equal(has.Command, want.Command) && slices.Equal(has.Args, want.Args)
		})
	}) {
		return false
	}
	return every(outdated, func(set daemonSet) bool {
		return set.before(p.timeline[0].Revision).anyVersion(func(then *appsv1.DaemonSet) bool {
			return set.ever(a.window, func(now *appsv1.DaemonSet) bool {
				return slices.Equal(imagesOf(then.Spec.Template.Spec), imagesOf(now.Spec.Template.Spec))
			})
		})
	})
}
