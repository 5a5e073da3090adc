package witness

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// NodeMaintenance is as much of a request of maintenance.nvidia.com as the promises depend on.
type NodeMaintenance struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              maintenanceSpec `json:"spec"`
}

type maintenanceSpec struct {
	NodeName             string          `json:"nodeName"`
	AdditionalRequestors []string        `json:"additionalRequestors"`
	Cordon               *bool           `json:"cordon"`
	DrainSpec            *requestedDrain `json:"drainSpec"`
}

type requestedDrain struct {
	PodSelector        string           `json:"podSelector"`
	PodEvictionFilters []evictionFilter `json:"podEvictionFilters"`
}

type evictionFilter struct {
	ByResourceNameRegex string `json:"byResourceNameRegex"`
}

// wantsNode is true until the first requestor has deleted the object, and the others have left its list.
func (m *NodeMaintenance) wantsNode() bool {
	return m.DeletionTimestamp == nil || len(m.Spec.AdditionalRequestors) > 0
}

func (s *maintenanceSpec) needsCordon() bool {
	return s.Cordon == nil || *s.Cordon || s.DrainSpec != nil
}

// selects reports whether the request asks for the pod to be evicted.
func (s *maintenanceSpec) selects(p *corev1.Pod) bool {
	if s.DrainSpec == nil {
		return false
	}
	selector, err := labels.Parse(s.DrainSpec.PodSelector)
	filters := s.DrainSpec.PodEvictionFilters
	return err == nil && selector.Matches(labels.Set(p.Labels)) &&
		(len(filters) == 0 || slices.ContainsFunc(filters, func(f evictionFilter) bool { return f.matches(p) }))
}

func (f evictionFilter) matches(p *corev1.Pod) bool {
	for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for _, resources := range []corev1.ResourceList{container.Resources.Requests, container.Resources.Limits} {
			for name, amount := range resources {
				if matched, _ := regexp.MatchString(f.ByResourceNameRegex, string(name)); matched && !amount.IsZero() {
					return true
				}
			}
		}
	}
	return false
}

// requestProblem returns why the node was not drained as any version of the request asks, or "".
func (c *checker) requestProblem(a action, r *Rollout, request timeline[*NodeMaintenance]) string {
	problem := "handed the node over to a NodeMaintenance that did not exist"
	// rollbook's live read may be that much older than the hand-over.
	versions, _ := request.during(c.widen(a.window, a.sent.Add(-maxReadAge)))
	for _, m := range versions {
		asked := *r
		asked.Asked = &m.Spec
		switch {
		case m.Spec.NodeName != a.name:
			problem = "handed the node over to NodeMaintenance " + m.Name + ", which asks for " + m.Spec.NodeName
		case !m.Spec.needsCordon() || c.drainProblem(a, &asked) == "":
			return ""
		default:
			problem = c.drainProblem(a, &asked) + ", as NodeMaintenance " + m.Name + " asks"
		}
	}
	return problem
}
