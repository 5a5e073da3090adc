package slim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/event"
)

// setProblem sets the fact's Restarts, which is the highest count of any container, and its Problem and
// Pull. A termination message can contain anything, so it is recorded only for rollbook's own Jobs.
func setProblem(fact *event.Pod, p *corev1.Pod) {
	var problem string
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			problem = join(c.Reason, c.Message)
		}
	}
	// If the kubelet ended the pod, its reason is more useful than the containers' exit codes.
	if fact.Finished {
		problem = cmp.Or(problem, join(p.Status.Reason, p.Status.Message))
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		fact.Restarts = max(fact.Restarts, int(c.RestartCount))
		if pull := pullOf(c.State.Waiting); pull != "" && fact.Pull != event.PullInvalid {
			fact.Pull = pull
		}
		problem = cmp.Or(problem, containerProblem(c, fact.Job != ""))
	}
	fact.Problem = Text(problem)
}

func containerProblem(c corev1.ContainerStatus, withMessage bool) string {
	switch waiting, ended := c.State.Waiting, c.State.Terminated; {
	case waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		problem := join("container "+c.Name, waiting.Reason)
		if last := c.LastTerminationState.Terminated; last != nil {
			return problem + fmt.Sprintf(" after %s with exit code %d", last.Reason, last.ExitCode)
		}
		if pullOf(waiting) != "" && len(problem)+len(waiting.Message) >= maxText-1 {
			// The registry's answer comes last.
			return join(problem, lastLines(waiting.Message))
		}
		return join(problem, waiting.Message)
	case ended != nil && ended.ExitCode != 0:
		problem := fmt.Sprintf("container %s: %s with exit code %d", c.Name, ended.Reason, ended.ExitCode)
		if withMessage {
			return join(problem, lastLines(ended.Message))
		}
		return problem
	}
	return ""
}

// maxMessage leaves room within maxText for the container's name.
const maxMessage = 280

// lastLines keeps the end of a log, which is where the error is.
func lastLines(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxMessage {
		return "…" + message[len(message)-maxMessage:]
	}
	return message
}

func pullOf(waiting *corev1.ContainerStateWaiting) event.Pull {
	if waiting == nil {
		return ""
	}
	switch waiting.Reason {
	case "InvalidImageName":
		return event.PullInvalid
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		return event.PullFails
	}
	return ""
}

func join(head, tail string) string {
	if tail == "" {
		return head
	}
	return head + ": " + tail
}
