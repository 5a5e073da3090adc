package slim

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// noProgram is the command of a pull pod's containers. The kubelet pulls the image, and then fails to start anything.
// No image can have a file there: the kernel fills /proc, and runc mounts nothing into it. An image's volume could replace /dev.
// On Windows it is a path like any other, so the pod is for Linux only.
const noProgram = "/proc/rollbook-pull"

// NewPullPod returns a pod that has a node's kubelet pull the images of another pod spec, with that spec's pull secrets.
// The chart's admission policy allows rollbook no other kind of pod, so the two must be changed together.
func NewPullPod(ref, rollout event.Ref, node string, of *corev1.PodSpec) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ref.Namespace, Name: ref.Name, Labels: map[string]string{v1alpha1.RolloutLabel: labelValue(rollout.Name)},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: event.PullPodController, Name: rollout.Name, UID: types.UID(rollout.UID), Controller: new(true),
			}},
		},
		Spec: corev1.PodSpec{
			NodeName: node, OS: &corev1.PodOS{Name: corev1.Linux}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)),
			// The service account can have pull secrets too. Its token is not mounted.
			ImagePullSecrets: of.ImagePullSecrets, ServiceAccountName: of.ServiceAccountName,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65534)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	seen := map[string]bool{}
	for _, c := range slices.Concat(of.InitContainers, of.Containers) {
		if !seen[c.Image] {
			seen[c.Image], pod.Spec.Containers = true, append(pod.Spec.Containers, pullContainer(len(pod.Spec.Containers), c))
		}
	}
	return pod
}

func pullContainer(index int, of corev1.Container) corev1.Container {
	return corev1.Container{
		Name: "image-" + strconv.Itoa(index), Image: of.Image, ImagePullPolicy: of.ImagePullPolicy, Command: []string{noProgram},
		// With no requests, a full node still admits the pod. A ResourceQuota wants all four to be stated.
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// setPullProgress sets a pull pod's Pull and Problem. A container that cannot start is no problem, since none is meant to.
func setPullProgress(fact *event.Pod, p *corev1.Pod) {
	pulled := 0
	for _, c := range p.Status.ContainerStatuses {
		if failure := pullOf(c.State.Waiting); failure != "" && fact.Pull == "" {
			fact.Pull, fact.Problem = failure, pullProblem(c.State.Waiting)
		} else if hasImage(c) {
			pulled++
		}
	}
	switch {
	case pulled > 0 && pulled >= len(p.Spec.Containers):
		fact.Pull = event.PullDone
	case fact.Finished:
		fact.Problem = Text(cmp.Or(join(p.Status.Reason, p.Status.Message), fact.Problem))
	}
}

// pullProblem shortens a long message at its start. The kubelet names the image up to four times before it gives the registry's answer.
func pullProblem(waiting *corev1.ContainerStateWaiting) string {
	problem := join(waiting.Reason, waiting.Message)
	if len(problem) > maxText {
		problem = join(waiting.Reason, lastLines(waiting.Message))
	}
	return Text(problem)
}

// hasImage reports whether the kubelet has got past the container's pull.
func hasImage(c corev1.ContainerStatus) bool {
	switch state := c.State; {
	case c.ImageID != "" || state.Running != nil:
		return true
	case state.Terminated != nil:
		// The kubelet says this of a container that it never created, when it ends the pod.
		return state.Terminated.Reason != "ContainerStatusUnknown"
	}
	afterPull := []string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
	return c.State.Waiting != nil && slices.Contains(afterPull, c.State.Waiting.Reason)
}
