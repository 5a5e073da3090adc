package slim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// ownerKey is the annotation that ties a Job to one rollout and one node by their UIDs.
const ownerKey = "rollbook.dev/for"

type jobOwner struct {
	Rollout  event.Ref `json:"rollout"`
	Node     event.Ref `json:"node"`
	Prepares bool      `json:"prepares,omitempty"`
	ForHook  bool      `json:"forHook,omitempty"`
	Anywhere bool      `json:"anywhere,omitempty"`
}

// Job returns the fact for a Job, or nil if rollbook did not make it.
func Job(j *batchv1.Job) *event.Job {
	var owner jobOwner
	if json.Unmarshal([]byte(j.Annotations[ownerKey]), &owner) != nil || owner.Node.Name == "" {
		return nil
	}
	fact := &event.Job{Ref: Ref(j), Node: owner.Node, Rollout: owner.Rollout, Deleting: j.DeletionTimestamp != nil}
	fact.Prepares, fact.ForHook, fact.Anywhere = owner.Prepares, owner.ForHook, owner.Anywhere
	for _, c := range j.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			fact.Succeeded, fact.Ended = true, event.TimeOf(c.LastTransitionTime.Time)
		case c.Type == batchv1.JobFailed:
			fact.Failed, fact.Problem, fact.Ended = true, Text(c.Reason), event.TimeOf(c.LastTransitionTime.Time)
		}
	}
	if j.Spec.Suspend != nil && *j.Spec.Suspend && !fact.Succeeded && !fact.Failed {
		// Generation 1 means that the Job was never resumed. A deletion also raises the
		// generation, and is not a failure.
		if fact.Unstarted = j.Generation <= 1; !fact.Unstarted && !fact.Deleting {
			fact.Failed, fact.Problem = true, "someone suspended it"
		}
	}
	return fact
}

// NewJob returns the suspended Job that runs a template once for a node.
func NewJob(ref event.Ref, rollout *event.Rollout, node *event.Node, request event.JobRequest, template *corev1.PodTemplateSpec) *batchv1.Job {
	forHook := request.Hook.Name != ""
	anywhere := forHook && !rollout.Spec.Hook(request.Hook.Name).OnNode
	// Marshalling strings cannot fail.
	owner, _ := json.Marshal(jobOwner{Rollout: rollout.Ref, Node: node.Ref, Prepares: request.Prepare, ForHook: forHook, Anywhere: anywhere})
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, Annotations: map[string]string{ownerKey: string(owner)}},
		// With any retries, Kubernetes would run the pod again after a reboot, or on a new node with the same name.
		Spec: batchv1.JobSpec{Suspend: new(true), BackoffLimit: new(int32(0)), Template: *template.DeepCopy()},
	}
	metav1.SetMetaDataLabel(&job.ObjectMeta, v1alpha1.RolloutLabel, labelValue(rollout.Name))
	metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, v1alpha1.RolloutLabel, labelValue(rollout.Name))

	spec := &job.Spec.Template.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	if anywhere {
		metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, event.ScheduledHookLabel, string(request.Hook.Stage))
	} else {
		spec.NodeName, spec.Tolerations = node.Name, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	role := "worker"
	if node.ControlPlane {
		role = "control-plane"
	}
	// These go first, so that the template's own variables can refer to them.
	env := []corev1.EnvVar{
		{Name: "ROLLBOOK_NODE", Value: node.Name}, {Name: "ROLLBOOK_VERSION", Value: request.Version},
		{Name: "ROLLBOOK_ROLE", Value: role}, {Name: "ROLLBOOK_FIRST", Value: strconv.FormatBool(request.First)},
	}
	if forHook {
		env = append(env, corev1.EnvVar{Name: "ROLLBOOK_HOOK", Value: request.Hook.Name}, corev1.EnvVar{Name: "ROLLBOOK_OUTCOME", Value: string(request.Hook.Outcome)})
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Env = slices.Concat(env, c.Env)
			c.TerminationMessagePolicy = cmp.Or(c.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
			c.Image = strings.ReplaceAll(c.Image, "$(ROLLBOOK_VERSION)", strings.ReplaceAll(request.Version, "+", "-"))
		}
	}
	return job
}

// AlteredJobFields returns the fields in which admission has changed a Job from NewJob so that it could run
// too early, twice, on another node or unseen. It allows other changes, such as a registry's mirror or a sidecar.
func AlteredJobFields(sent, admitted *batchv1.Job) (fields []string) {
	check := func(field string, kept bool) {
		if !kept {
			fields = append(fields, field)
		}
	}
	spec, pod := admitted.Spec, admitted.Spec.Template.Spec
	check("metadata.name", admitted.Name == sent.Name)
	check("label "+v1alpha1.RolloutLabel, admitted.Labels[v1alpha1.RolloutLabel] == sent.Labels[v1alpha1.RolloutLabel])
	check("annotation "+ownerKey, admitted.Annotations[ownerKey] == sent.Annotations[ownerKey])
	check("spec.suspend", ptr.Deref(spec.Suspend, false) == ptr.Deref(sent.Spec.Suspend, false))
	check("spec.backoffLimit", ptr.Deref(spec.BackoffLimit, 1) == 0)
	check("spec.completions", ptr.Deref(spec.Completions, 1) == 1)
	check("spec.parallelism", ptr.Deref(spec.Parallelism, 1) == 1)
	check("spec.template.spec.nodeName", pod.NodeName == cmp.Or(sent.Spec.Template.Spec.NodeName, pod.NodeName))
	check("spec.template.spec.restartPolicy", pod.RestartPolicy == corev1.RestartPolicyNever)
	return fields
}

// labelValue shortens a rollout name that is too long for a label. It adds a hash to keep it unique.
func labelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return name[:validation.LabelValueMaxLength-9] + "-" + digest([]byte(name))[:8]
}

// killed reports whether a pod was stopped from outside, for example by a shutdown, as opposed to failing by itself.
func killed(p *corev1.Pod) bool {
	// A shell reports a signal as 128 plus its number. A runtime that lost a container reports 137 or 255.
	const signalled = 128
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	}) || slices.Contains([]string{"Terminated", "NodeShutdown", "Shutdown", "NodeLost"}, p.Status.Reason) ||
		slices.ContainsFunc(slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
			return c.State.Terminated != nil && c.State.Terminated.ExitCode > signalled && c.State.Terminated.Reason != "OOMKilled"
		})
}
