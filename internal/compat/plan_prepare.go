package compat

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// turnCommand matches the usual ways to check the cluster, or to take something out of service.
var turnCommand = regexp.MustCompile(`\b(kubectl|talosctl|etcdctl|systemctl|reboot|shutdown|cordon|drain)\b`)

// disruptiveWord returns the word which suggests that the container must not run early or on more nodes than the Plan's concurrency, or nothing.
func (p *planContainer) disruptiveWord() string {
	image, _ := p.imageName()
	return cmp.Or(turnCommand.FindString(image+" "+p.script()), planQuery.FindString(p.script()))
}

// planPrepare converts spec.prepare. pod is that of the upgrade, which has no container yet.
// It returns the container, unless that is left out.
func (c *conversion) planPrepare(plan *upgradePlan, pod *corev1.PodSpec, mounts []corev1.VolumeMount) []corev1.Container {
	spec, prepare := &plan.Spec, plan.Spec.Prepare
	switch {
	case prepare == nil:
		return nil
	case prepare.waitsForPlan() && !spec.Upgrade.upgradesKubernetes():
		c.pause("spec.prepare waits for another Plan and was left out, and with verify: Step nothing waits for that Plan's rollout")
		return nil
	case prepare.waitsForPlan():
		c.warn("spec.prepare waits for another Plan, and was left out; rollbook itself starts no worker before the control plane has the version, " +
			"but one rollout of workers does not wait for another")
		return nil
	case spec.Drain == nil && !spec.Cordon:
		// With no cordon to come before, an init container runs just as it does in the Plan.
	case prepare.disruptiveWord() != "":
		c.warn("spec.prepare became an init container, which runs after the drain and not before it; it has %q in it, so it may depend on the node's turn. "+
			"If it can run early and on any number of nodes, move it to spec.prepare.job", prepare.disruptiveWord())
	default:
		return c.prepareJob(plan, pod.DeepCopy(), mounts)
	}
	pod.InitContainers = []corev1.Container{prepare.container("prepare", plan.Metadata.Name, pod, mounts)}
	return pod.InitContainers
}

func (c *conversion) prepareJob(plan *upgradePlan, pod *corev1.PodSpec, mounts []corev1.VolumeMount) []corev1.Container {
	pod.Containers = []corev1.Container{plan.Spec.Prepare.container("prepare", plan.Metadata.Name, pod, mounts)}
	c.spec.Prepare = &v1alpha1.Prepare{Job: &corev1.PodTemplateSpec{Spec: *pod}}
	c.warn("spec.prepare became spec.prepare.job, which has a pod of its own, and can run long before the cordon and on three times as many nodes as spec.concurrency; " +
		"if it checks or stops something for the node's turn, use a gate, or make it an init container of spec.nodeVersion.job")
	c.warn("spec.prepare.job can run twice on a node, and not at all on one that is cordoned and drained already; " +
		"if spec.upgrade cannot do without it, make it an init container of spec.nodeVersion.job as well")
	return pod.Containers
}
