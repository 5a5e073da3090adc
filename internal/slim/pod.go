package slim

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// Pod is [AnnotatedPod] with no further annotations.
func Pod(p *corev1.Pod) *event.Pod { return AnnotatedPod(p, nil) }

// AnnotatedPod returns the fact for a pod, or nil if [event.Pod] says that it is not recorded. Of the pod's annotations,
// the fact has the given ones and [event.DoNotDisrupt]. Each is key=value.
func AnnotatedPod(p *corev1.Pod, wanted []string) *event.Pod {
	fact := &event.Pod{
		Ref:         Ref(p),
		Node:        event.Intern(p.Spec.NodeName),
		Finished:    p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed,
		Terminating: p.DeletionTimestamp != nil,
	}
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		fact.Controller = event.Intern(Text(owner.Kind))
		if owner.Kind == "DaemonSet" {
			fact.DaemonSet = event.UID(event.Intern(string(owner.UID)))
			fact.Revision = event.Intern(p.Labels[appsv1.DefaultDaemonSetUniqueLabelKey])
		}
		if _, ours := p.Labels[v1alpha1.RolloutLabel]; ours && owner.Kind == "Job" {
			fact.Job, fact.Killed = event.UID(owner.UID), killed(p)
		}
		if owner.Kind != "DaemonSet" && owner.Kind != "Node" {
			fact.Owner, fact.Created = topOwner(p, owner), uint32(max(0, p.CreationTimestamp.Unix()))
		}
	}
	if fact.Unbound = fact.Node == ""; fact.Unbound && fact.DaemonSet != "" {
		fact.Node = intendedNode(p)
	}
	// A replica that waits for a node is one that is not back. A queue can hold very many pods of jobs, so those count only once the scheduler has tried.
	if fact.Node == "" && !fact.Owner.HasReplicas() && (fact.Owner == "" || !isUnschedulable(p)) {
		return nil
	}
	fact.Labels = podLabels(p.Labels)
	_, fact.Mirror = p.Annotations[corev1.MirrorPodAnnotationKey]
	fact.OneShot = fact.Mirror && (p.Spec.RestartPolicy == corev1.RestartPolicyNever || p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure)
	fact.Annotations = annotationsOf(p, wanted)
	if fact.DaemonSet != "" || fact.Job != "" || fact.Mirror || fact.Unbound {
		setProblem(fact, p)
	} else if fact.IsPullPod() {
		setPullProgress(fact, p)
	}
	fact.Compute, fact.Devices = requests(p)
	fact.PVCs, fact.InlineDisk = volumes(p)
	scheduled := false
	for _, c := range p.Status.Conditions {
		scheduled = scheduled || c.Type == corev1.PodScheduled
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			fact.Ready, fact.ReadyAt = true, max(0, c.LastTransitionTime.Unix())
		}
	}
	if fact.DaemonSet == "" {
		cordon := event.Taint{Key: corev1.TaintNodeUnschedulable, Effect: string(corev1.TaintEffectNoSchedule)}
		fact.IgnoresCordon = !scheduled || slices.ContainsFunc(tolerations(p.Spec.Tolerations), cordon.ToleratedBy)
		fact.Critical = p.Spec.PriorityClassName == "system-cluster-critical" || p.Spec.PriorityClassName == "system-node-critical"
		fact.Pending = p.Status.Phase == corev1.PodPending
		fact.EmptyDir = slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
		fact.Resources, fact.ResourceClaims = resources(p), resourceClaims(p)
		if p.Spec.RuntimeClassName != nil {
			fact.RuntimeClass = event.Intern(*p.Spec.RuntimeClassName)
		}
	}
	return fact
}

// topOwner recognizes a Deployment by the name that it gives its ReplicaSets: its own, and the hash in their pods' labels.
func topOwner(p *corev1.Pod, controller *metav1.OwnerReference) event.Owner {
	if hash := p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; controller.Kind == "ReplicaSet" && hash != "" {
		if name, found := strings.CutSuffix(controller.Name, "-"+hash); found {
			return event.OwnerOf("Deployment", Text(name))
		}
	}
	return event.OwnerOf(Text(controller.Kind), Text(controller.Name))
}

func isUnschedulable(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

func annotationsOf(p *corev1.Pod, wanted []string) (found []string) {
	for _, list := range [][]string{event.DoNotDisrupt, wanted} {
		for _, annotation := range list {
			key, value, _ := strings.Cut(annotation, "=")
			if has, present := p.Annotations[key]; present && has == value {
				found = append(found, annotation)
			}
		}
	}
	return sortedSet(found)
}

// intendedNode returns the node that the DaemonSet controller created a pod for, from the pod's node affinity.
func intendedNode(p *corev1.Pod) string {
	for _, term := range requiredTerms(p.Spec.Affinity) {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

func resources(p *corev1.Pod) []string {
	var names []string
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			for _, list := range []corev1.ResourceList{containers[i].Resources.Requests, containers[i].Resources.Limits} {
				for name, amount := range list {
					if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage && !amount.IsZero() {
						names = append(names, event.Intern(string(name)))
					}
				}
			}
		}
	}
	return sortedSet(names)
}

func resourceClaims(p *corev1.Pod) []string {
	var names []string
	for _, c := range p.Spec.ResourceClaims {
		if c.ResourceClaimName != nil {
			names = append(names, *c.ResourceClaimName)
		}
	}
	for _, c := range p.Status.ResourceClaimStatuses {
		if c.ResourceClaimName != nil {
			names = append(names, *c.ResourceClaimName)
		}
	}
	if c := p.Status.ExtendedResourceClaimStatus; c != nil {
		names = append(names, c.ResourceClaimName)
	}
	return sortedSet(names)
}

// Budget returns the fact for a PodDisruptionBudget.
func Budget(b *policyv1.PodDisruptionBudget) *event.Budget {
	s := b.Status
	observed := s.ObservedGeneration >= b.Generation
	fact := &event.Budget{
		Ref:         Ref(b),
		Selector:    selector(b.Spec.Selector).SortedIfLarge(),
		NeverAllows: observed && s.DisruptionsAllowed == 0 && s.DesiredHealthy >= s.ExpectedPods,
		Version:     b.ResourceVersion,
		Owned:       len(b.OwnerReferences) > 0,
		Generation:  b.Generation,
	}
	// Under the default policy, a pod that is not Ready may be evicted as long as the PDB has enough healthy pods.
	policy := b.Spec.UnhealthyPodEvictionPolicy
	fact.AllowsUnready = policy != nil && *policy == policyv1.AlwaysAllow || s.DesiredHealthy > 0 && s.CurrentHealthy >= s.DesiredHealthy
	// The API server refuses every eviction until the status has caught up with the spec.
	if observed {
		fact.Allowed = int(s.DisruptionsAllowed)
	}
	return fact
}

// ResourceClaim returns the fact for a ResourceClaim.
func ResourceClaim(c *resourcev1.ResourceClaim) *event.ResourceClaim {
	var drivers []string
	if c.Status.Allocation != nil {
		for _, device := range c.Status.Allocation.Devices.Results {
			drivers = append(drivers, event.Intern(device.Driver))
		}
	}
	return &event.ResourceClaim{Ref: Ref(c), Drivers: sortedSet(drivers)}
}
