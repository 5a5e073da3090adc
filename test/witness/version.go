package witness

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// upgradeToAnnotation is the target on a rollout, and the agent's instruction on a node.
	upgradeToAnnotation = "rollbook.dev/inplace-upgrade-to"
	jobLabel            = "rollbook.dev/rollout"
)

type versionSpec struct {
	Version string                  `json:"version"`
	When    string                  `json:"when"`
	Verify  string                  `json:"verify"`
	Job     *corev1.PodTemplateSpec `json:"job"`
}

func (r *Rollout) version() string {
	return strings.TrimSpace(cmp.Or(r.Spec.NodeVersion.Version, r.Annotations[upgradeToAnnotation]))
}

// onDemand reports whether the rollout has no version. Its Jobs then get the name that rollbook gives the run.
func (r *Rollout) onDemand() bool {
	return r.Spec.NodeVersion != nil && r.Spec.NodeVersion.When == "RebootRequired"
}

// runs reports whether the kubelet has the version. A suffix counts only if the
// version has one, or if it marks a build from before the release.
func (n node) runs(version string) bool {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(n.Status.NodeInfo.KubeletVersion, "v"), strings.TrimPrefix(version, "v"))
	return ok && (rest == "" || rest[0] == '+' || rest[0] == '-') && !beforeRelease.MatchString(rest)
}

var beforeRelease = regexp.MustCompile(`^-(alpha|beta|rc)([0-9.+-]|$)`)

// versionProblem returns why the node had not shown that its version step worked, or "". claimedAt is the revision of its claim.
func (c *checker) versionProblem(a action, r *Rollout, claimedAt int64) string {
	before, stepped := c.beforeStep(a, claimedAt)
	if !stepped {
		return ""
	}
	// A step that is under way ends on the version it began with, and a revert needs no step.
	specs := c.rollout[r.UID].before(a.revision)
	switch cmp.Or(r.Spec.NodeVersion.Verify, "Kubelet") {
	case "Kubelet":
		if !specs.anyVersion(func(r *Rollout) bool { return a.node.ever(a.window, func(n node) bool { return n.runs(r.version()) }) }) {
			return fmt.Sprintf("its kubelet reported %s, not %s", a.node.last().Status.NodeInfo.KubeletVersion, r.version())
		}
	case "Reboot":
		retargeted := specs.anyVersion(func(other *Rollout) bool { return other.version() != r.version() })
		if !retargeted && a.node.last().bootID() == before.bootID() {
			return "it had not rebooted"
		}
	}
	return cmp.Or(c.controlPlaneProblem(a), c.baselineProblem(a, r))
}

// controlPlaneProblem names a mirror pod that was not Ready on a control-plane node, or returns "".
func (c *checker) controlPlaneProblem(a action) string {
	if static := c.unreadyMirror(a.name, a.window); static != "" && a.node.always(a.window, node.controlPlane) {
		return fmt.Sprintf("the mirror pod %s was not Ready", static)
	}
	return ""
}

// beforeStep returns the node as it was claimed, if a Job's pod or an instruction has reached it since.
func (c *checker) beforeStep(a action, claimedAt int64) (node, bool) {
	earlier := a.node.before(claimedAt)
	claimVersions := a.node[len(earlier):]
	instructed := claimVersions.anyVersion(func(n node) bool { return n.Annotations[upgradeToAnnotation] != "" })
	ran := slices.ContainsFunc(c.podsOn[a.name], func(p *pod) bool {
		bound := p.bound().Revision
		return p.last().Labels[jobLabel] != "" && pullsFor(p.last()) == "" && !isHookPod(p.last()) && claimedAt < bound && bound < a.revision
	})
	// If the claim is older than the history, the step may be too, and cannot be checked.
	return claimVersions[0].Object, len(earlier) > 0 && (instructed || ran)
}

// unreadyMirror returns the name of a mirror pod on the node that rollbook must have known was not Ready, or "".
func (c *checker) unreadyMirror(node string, w window) string {
	for _, p := range c.podsOn[node] {
		if p.always(w, func(p *corev1.Pod) bool {
			return mirror(p) && ((!ready(p) && !finished(p)) || (finished(p) && longRunningMirror(p)))
		}) {
			return p.name()
		}
	}
	return ""
}

func mirror(p *corev1.Pod) bool {
	_, ok := p.Annotations[corev1.MirrorPodAnnotationKey]
	return ok
}

// longRunningMirror reports whether the pod is a mirror pod that is not meant to finish.
func longRunningMirror(p *corev1.Pod) bool {
	return mirror(p) && cmp.Or(p.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways
}
