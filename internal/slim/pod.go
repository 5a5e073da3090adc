package slim

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// Pod returns the fact for a pod, or nil if the pod is unscheduled and does not belong to a DaemonSet.
func Pod(p *corev1.Pod) *event.Pod {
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
	}
	if fact.Node == "" {
		if fact.Node, fact.Unbound = intendedNode(p), true; fact.DaemonSet == "" || fact.Node == "" {
			return nil
		}
	}
	fact.Labels = podLabels(p.Labels)
	_, fact.Mirror = p.Annotations[corev1.MirrorPodAnnotationKey]
	fact.OneShot = fact.Mirror && (p.Spec.RestartPolicy == corev1.RestartPolicyNever || p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure)
	if fact.DaemonSet != "" || fact.Job != "" || fact.Mirror {
		setProblem(fact, p)
	}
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
		fact.Pending = p.Status.Phase == corev1.PodPending
		fact.EmptyDir = slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
		fact.Resources, fact.ResourceClaims = resources(p), resourceClaims(p)
		if p.Spec.RuntimeClassName != nil {
			fact.RuntimeClass = event.Intern(*p.Spec.RuntimeClassName)
		}
	}
	return fact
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
