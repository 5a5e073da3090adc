package witness

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout is as much of a NodeRollout as the promises depend on.
type Rollout struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              rolloutSpec `json:"spec"`
	// Asked is set in a copy that stands for the drain which a NodeMaintenance names.
	Asked *maintenanceSpec `json:"-"`
}

type rolloutSpec struct {
	DaemonSets     []group               `json:"daemonSets"`
	NodeVersion    *versionSpec          `json:"nodeVersion"`
	Maintenance    *holdsSpec            `json:"maintenance"`
	NodeSelector   *metav1.LabelSelector `json:"nodeSelector"`
	Mode           string                `json:"mode"`
	MaxParallel    *intstr.IntOrString   `json:"maxParallel"`
	MaxUnavailable *intstr.IntOrString   `json:"maxUnavailable"`
	MaxFailed      *intstr.IntOrString   `json:"maxFailed"`
	Topology       []topology            `json:"topology"`
	MinReady       metav1.Duration       `json:"minReady"`
	Drain          drainSpec             `json:"drain"`
	WaitFor        *struct{}             `json:"waitFor"`
	Prepare        prepareSpec           `json:"prepare"`
	Workloads      workloadsSpec         `json:"workloads"`
	Hooks          []hookSpec            `json:"hooks"`
	WhileClaimed   whileClaimedSpec      `json:"whileClaimed"`
	Validation     struct {
		Pods *validators `json:"pods"`
	} `json:"validation"`
	Compat struct {
		Nvidia []string `json:"nvidia"`
	} `json:"compat"`
}

type holdsSpec struct {
	NodeMaintenance bool `json:"nodeMaintenance"`
}

type group struct {
	Namespace      string                `json:"namespace"`
	Names          []string              `json:"names"`
	Selector       *metav1.LabelSelector `json:"selector"`
	IgnoreLabels   *[]string             `json:"ignoreLabels"`
	OrphanSelector *metav1.LabelSelector `json:"orphanSelector"`
}

type drainSpec struct {
	Only    *drainOnly            `json:"only"`
	Except  *metav1.LabelSelector `json:"except"`
	Rules   []drainRule           `json:"rules"`
	Timeout metav1.Duration       `json:"timeout"`
	Delay   metav1.Duration       `json:"delay"`
}

type drainRule struct {
	Namespaces  []string              `json:"namespaces"`
	PodSelector *metav1.LabelSelector `json:"podSelector"`
	Action      string                `json:"action"`
}

type prepareSpec struct {
	Images bool                    `json:"images"`
	Job    *corev1.PodTemplateSpec `json:"job"`
}

type workloadsSpec struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	Together       []string            `json:"together"`
}

type drainOnly struct {
	PodSelector    *metav1.LabelSelector `json:"podSelector"`
	Resources      []string              `json:"resources"`
	RuntimeClasses []string              `json:"runtimeClasses"`
}

type validators struct {
	Namespace string                `json:"namespace"`
	Selector  *metav1.LabelSelector `json:"selector"`
}

const (
	modeDrain       = "Drain"
	modeWhenDrained = "WhenDrained"
)

func (r *Rollout) mode() string { return cmp.Or(r.Spec.Mode, modeDrain) }

func (r *Rollout) needsEmptyNode() bool { return r.mode() == modeDrain || r.mode() == modeWhenDrained }

// hasNoPods reports whether the rollout's target is the node itself, so that nodeSelector alone selects.
func (r *Rollout) hasNoPods() bool { return r.Spec.NodeVersion != nil || r.Spec.Maintenance != nil }

// surelyDrainsBySpec is false if only a NodeMaintenance may have asked for the node, with a drain of its own.
func (r *Rollout) surelyDrainsBySpec(n node) bool {
	return r.Spec.Maintenance == nil || n.hasHoldAnnotation()
}

// requestedOn reports whether the node asks for an upgrade, in rollbook's way or in NVIDIA's.
func (r *Rollout) requestedOn(n node) bool {
	return n.hasFlag(requestedAnnotation) || slices.ContainsFunc(r.Spec.Compat.Nvidia, func(driver string) bool {
		return n.hasFlag("nvidia.com/" + driver + "-driver-upgrade-requested")
	})
}

// skips reports whether the node is marked to be left out, in rollbook's way or in NVIDIA's. A hold ignores that.
func (r *Rollout) skips(n node) bool {
	if r.Spec.Maintenance != nil {
		return false
	}
	return n.hasFlag(skipMark) || isOn(n.Labels, skipMark) || slices.ContainsFunc(r.Spec.Compat.Nvidia, func(driver string) bool {
		return isOn(n.Labels, "nvidia.com/"+driver+"-driver-upgrade.skip")
	})
}

// excludesFromDrain reports whether a pod with these labels is asked to stay in a drain.
func (r *Rollout) excludesFromDrain(labels map[string]string) bool {
	return selects(r.Spec.Drain.Except, labels) || slices.ContainsFunc(r.Spec.Compat.Nvidia, func(driver string) bool {
		return labels["nvidia.com/"+driver+"-driver-upgrade-drain.skip"] == "true"
	})
}

// awaits reports whether the drain waits for the pod to go by itself. Of a DaemonSet's pod, no other rule can say otherwise.
func (r *Rollout) awaits(p *corev1.Pod) bool {
	const await = "Await"
	for _, rule := range r.Spec.Drain.Rules {
		inNamespace := len(rule.Namespaces) == 0 || slices.Contains(rule.Namespaces, p.Namespace)
		if inNamespace && (rule.PodSelector == nil || selects(rule.PodSelector, p.Labels)) && (rule.Action == await || daemonSetOf(p) == "") {
			return rule.Action == await
		}
	}
	return false
}

func (r *Rollout) matches(n node) bool {
	return r.Spec.NodeSelector == nil || selects(r.Spec.NodeSelector, n.Labels)
}

// limit works out a number or a percentage, which rounds down to at least 1.
func limit(value *intstr.IntOrString, fallback string, selected int) int {
	value = cmp.Or(value, new(intstr.Parse(fallback)))
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, selected, false) // The API server has checked the form.
	if value.Type == intstr.String && value.StrVal != "0%" {
		return max(scaled, 1)
	}
	return scaled
}

func (g group) has(set *appsv1.DaemonSet) bool {
	return set.Namespace == g.Namespace && (slices.Contains(g.Names, set.Name) || selects(g.Selector, set.Labels))
}

func (g group) ignoredLabels() []string {
	if g.IgnoreLabels == nil {
		return []string{"helm.sh/chart"}
	}
	return *g.IgnoreLabels
}

// selects is false for an absent selector.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(labels.Set(set))
}
