package witness

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

type daemonSet = timeline[*appsv1.DaemonSet]

type templateKey struct{ namespace, hash string }

func keyOf(object metav1.Object) templateKey {
	return templateKey{object.GetNamespace(), object.GetLabels()[appsv1.DefaultDaemonSetUniqueLabelKey]}
}

// template is the pod template in a ControllerRevision.
type template struct {
	corev1.PodTemplateSpec
	// firstOwner is the DaemonSet that owned the revision first.
	firstOwner types.UID
}

func templates(revisions []Version[*appsv1.ControllerRevision]) map[templateKey]template {
	all := map[templateKey]template{}
	for _, v := range slices.Backward(revisions) {
		var patch appsv1.DaemonSet
		if key := keyOf(v.Object); key.hash != "" && json.Unmarshal(v.Object.Data.Raw, &patch) == nil {
			all[key] = template{patch.Spec.Template, daemonSetOf(v.Object)}
		}
	}
	return all
}

// isCurrent reports whether the pod has the DaemonSet's template. It compares whole templates, where rollbook compares hashes,
// so that the two cannot make the same mistake about which revision is the target.
func (c *checker) isCurrent(p *corev1.Pod, set *appsv1.DaemonSet, g group) bool {
	madeFrom, known := c.templates[keyOf(p)]
	if daemonSetOf(p) != set.UID {
		return false
	}
	// A newer API server can add defaults to a template although nobody edited it. The template generation does not change then, so
	// a matching generation means that the pod is current. That does not hold for an adopted pod, whose generation is another
	// DaemonSet's and can match by chance.
	generation := p.Labels["pod-template-generation"]
	if generation != "" && generation == set.Annotations[appsv1.DeprecatedTemplateGeneration] && (!known || madeFrom.firstOwner == set.UID) {
		return true
	}
	have, want := madeFrom.DeepCopy(), set.Spec.Template.DeepCopy()
	for _, label := range g.ignoredLabels() {
		delete(have.Labels, label)
		delete(want.Labels, label)
	}
	return known && equality.Semantic.DeepEqual(have, want)
}

// inGroup reports whether the pod is one that the group replaces: a pod of one
// of its DaemonSets, or an orphan.
func (c *checker) inGroup(p *pod, g group) bool {
	return p.anyVersion(func(version *corev1.Pod) bool {
		if metav1.GetControllerOfNoCopy(version) == nil {
			return version.Namespace == g.Namespace && selects(g.OrphanSelector, version.Labels)
		}
		return c.daemonSet[daemonSetOf(version)].anyVersion(g.has)
	})
}

// groupOf returns the index of the pod's group in the rollout, or -1.
func (c *checker) groupOf(p *pod, r *Rollout) int {
	return slices.IndexFunc(r.Spec.DaemonSets, func(g group) bool { return c.inGroup(p, g) })
}

// A placement reports whether a DaemonSet's pod belongs on a node.
type placement func(*appsv1.DaemonSet, node) bool

// mayPlace reports whether rollbook could have believed that one of the group's DaemonSets has its place on the node.
func (c *checker) mayPlace(g group, n timeline[node], w window, places placement) bool {
	return slices.ContainsFunc(c.daemonSets, func(set daemonSet) bool {
		return set.ever(w, func(set *appsv1.DaemonSet) bool {
			return g.has(set) && n.ever(w, func(n node) bool { return places(set, n) })
		})
	})
}

// mustPlace returns the group's DaemonSets that rollbook must have known to be meant for the node.
func (c *checker) mustPlace(g group, n timeline[node], w window) []daemonSet {
	return slices.DeleteFunc(slices.Clone(c.daemonSets), func(set daemonSet) bool {
		return !set.always(w, g.has) || !surelyMeantFor(set, n, w)
	})
}

func surelyMeantFor(set daemonSet, n timeline[node], w window) bool {
	return set.always(w, func(set *appsv1.DaemonSet) bool {
		return n.always(w, func(n node) bool { return meantFor(set, n) })
	})
}

// fits reports whether the DaemonSet would create a pod on the node.
func fits(set *appsv1.DaemonSet, n node) bool {
	return fitsIgnoring(set, n, func(corev1.Taint) bool { return false })
}

// meantFor reports whether the DaemonSet would create a pod on the node if the node were up.
func meantFor(set *appsv1.DaemonSet, n node) bool { return fitsIgnoring(set, n, meansNodeDown) }

// mayBeMeantFor is meantFor, but assumes that every taint of a NotReady node may be due to its outage.
func mayBeMeantFor(set *appsv1.DaemonSet, n node) bool {
	return fitsIgnoring(set, n, func(taint corev1.Taint) bool { return n.notReady() || meansNodeDown(taint) })
}

func meansNodeDown(taint corev1.Taint) bool {
	return slices.Contains([]string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService,
		"node.cloudprovider.kubernetes.io/shutdown", "node.cilium.io/agent-not-ready",
	}, taint.Key)
}

func fitsIgnoring(set *appsv1.DaemonSet, n node, ignored func(corev1.Taint) bool) bool {
	spec := set.Spec.Template.Spec
	if set.DeletionTimestamp != nil || (spec.NodeName != "" && spec.NodeName != n.Name) {
		return false
	}
	if matched, err := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity).Match(n.Node); err != nil || !matched {
		return false
	}
	return every(n.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule || ignored(taint) || toleratedByAll(taint, spec.HostNetwork) ||
			slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return tolerates(t, taint) })
	})
}

// toleratedByAll reports whether the tolerations that Kubernetes adds to every DaemonSet's pods cover the taint.
func toleratedByAll(taint corev1.Taint, hostNetwork bool) bool {
	switch taint.Key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
		return taint.Effect == corev1.TaintEffectNoExecute
	case corev1.TaintNodeUnschedulable, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure:
		return taint.Effect == corev1.TaintEffectNoSchedule
	case corev1.TaintNodeNetworkUnavailable:
		return hostNetwork
	default:
		return false
	}
}

func tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	return (t.Effect == "" || t.Effect == taint.Effect) &&
		(t.Key == "" || t.Key == taint.Key) &&
		(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
}
