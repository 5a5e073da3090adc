package slim

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	clusterAutoscalerKey = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	karpenterKey         = "karpenter.sh/do-not-disrupt"

	nvidiaRequested = "-requested"
	nvidiaSafeLoad  = ".driver-wait-for-safe-load"
)

// k3s and RKE2 can run etcd on nodes of its own, which have only that role.
var controlPlaneLabels = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd"}

func nvidiaKey(driver event.NvidiaDriver, suffix string) string {
	return "nvidia.com/" + driver.String() + "-driver-upgrade" + suffix
}

// Node returns the fact for a node.
func Node(n *corev1.Node) *event.Node {
	fact := &event.Node{
		Ref:     Ref(n),
		Labels:  orNil(labels(n.Labels).Without([]string{v1alpha1.State})),
		Ready:   true,
		Leaving: n.DeletionTimestamp != nil,
		Marks:   marks(n),
		Version: event.Intern(Text(n.Status.NodeInfo.KubeletVersion)),
		BootID:  Text(n.Status.NodeInfo.BootID),
		Devices: devices(n.Status.Allocatable),
		Compute: compute(n.Status.Allocatable),
		Created: event.TimeOf(n.CreationTimestamp.Time),
		Reboot:  rebootRequest(n),
	}
	for _, name := range n.Status.VolumesInUse {
		fact.VolumesInUse = append(fact.VolumesInUse, string(name))
	}
	fact.VolumesInUse = sortedSet(fact.VolumesInUse)
	if fact.Marks.Requested != "" {
		fact.Requester = managerOf(n, "metadata", "annotations", v1alpha1.UpgradeRequested)
	}
	for _, role := range controlPlaneLabels {
		if _, has := n.Labels[role]; has {
			fact.ControlPlane = true
		}
	}
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			fact.Ready = c.Status == corev1.ConditionTrue
		}
		if c.Type == corev1.NodeNetworkUnavailable {
			fact.NetworkUnavailable = c.Status == corev1.ConditionTrue
		}
	}
	for _, t := range n.Spec.Taints {
		if t.Key == v1alpha1.Outdated && t.Effect == corev1.TaintEffectPreferNoSchedule {
			fact.Marks.Outdated = true
			continue
		}
		if t.Key == event.KeepOffKey && t.Effect == corev1.TaintEffectNoSchedule {
			fact.Marks.KeepOff = true
			continue
		}
		if t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted" {
			fact.Leaving = true
		}
		taint := event.Taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)}
		if t.TimeAdded != nil {
			taint.Added = event.TimeOf(t.TimeAdded.Time)
		}
		fact.Taints = append(fact.Taints, taint)
	}
	return fact
}

// devices returns the extended resources, which are those whose name has a domain prefix.
func devices(amounts corev1.ResourceList) []event.Device {
	var list []event.Device
	for name, amount := range amounts {
		if strings.Contains(string(name), "/") && amount.Value() > 0 {
			list = append(list, event.Device{Resource: event.Intern(string(name)), Count: amount.Value()})
		}
	}
	slices.SortFunc(list, func(a, b event.Device) int { return strings.Compare(a.Resource, b.Resource) })
	return list
}

func marks(n *corev1.Node) event.Marks {
	m := event.Marks{
		Cordoned:     n.Spec.Unschedulable,
		State:        event.ClaimState(n.Labels[v1alpha1.State]),
		Fence:        event.ID(Text(n.Annotations[event.FenceKey])),
		Skip:         isOn(n.Labels, v1alpha1.Skip) || isOn(n.Annotations, v1alpha1.Skip),
		KeepCordoned: isOn(n.Annotations, v1alpha1.KeepCordoned),
		Requested:    upgradeRequest(n.Annotations),
		Agent:        agent(n.Annotations),
		WhileClaimed: readReplaced(n).set(),
		Hold:         holdReason(n.Annotations),
	}
	if installed := event.Installed(n.Annotations[v1alpha1.Installed]); installed != "" && installed.Valid() {
		m.Installed = installed
	}
	if text, claimed := n.Annotations[v1alpha1.Claim]; claimed {
		m.Claim = parseClaim(text)
		m.Unreadable = m.Claim == nil
	}
	m.ScaleDownGuards.ClusterAutoscaler, m.ScaleDownValues.ClusterAutoscaler = scaleDownGuard(n.Annotations[clusterAutoscalerKey])
	m.ScaleDownGuards.Karpenter, m.ScaleDownValues.Karpenter = scaleDownGuard(n.Annotations[karpenterKey])
	for i := range m.Nvidia {
		driver := event.NvidiaDriver(i)
		m.Nvidia[i] = event.NvidiaMarks{
			Skip:      isOn(n.Labels, nvidiaKey(driver, ".skip")),
			Requested: isOn(n.Annotations, nvidiaKey(driver, nvidiaRequested)),
			SafeLoad:  n.Annotations[nvidiaKey(driver, nvidiaSafeLoad)] != "",
			Busy:      !slices.Contains([]string{"", "upgrade-done"}, n.Labels[nvidiaKey(driver, "-state")]),
		}
	}
	return m
}

// scaleDownGuard parses an autoscaler annotation. The autoscalers act only on the exact value "true".
func scaleDownGuard(value string) (on bool, other string) {
	if value == "true" {
		return true, ""
	}
	return false, Text(value)
}

// isOn parses a boolean label or annotation. Any value that is not clearly off counts as on, so
// that a typo in skip or keep-cordoned still protects the node.
func isOn(marks map[string]string, key string) bool {
	value, present := marks[key]
	return present && !slices.Contains([]string{"false", "no", "0", "off"}, normalize(value))
}

func normalize(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

func upgradeRequest(annotations map[string]string) event.Request {
	if !isOn(annotations, v1alpha1.UpgradeRequested) {
		return ""
	}
	value := normalize(annotations[v1alpha1.UpgradeRequested])
	if slices.Contains([]string{"", "true", "yes", "1", "on"}, value) {
		return event.RequestAll
	}
	var names []string
	for name := range strings.SplitSeq(value, ",") {
		if name = strings.TrimSpace(name); len(validation.IsDNS1123Subdomain(name)) == 0 {
			names = append(names, name)
		}
	}
	return event.Request(strings.Join(names, ","))
}

// maxHolders is far more rollouts than share a node. Each holder is visited with the node, and gets a row in the state.
const maxHolders = 100

// parseClaim returns nil if the text is not a claim that rollbook could have written.
func parseClaim(text string) *event.Claim {
	var c event.Claim
	if json.Unmarshal([]byte(text), &c) != nil || c.ID == "" ||
		!slices.Contains([]event.CordonOwner{event.CordonOurs, event.CordonTheirs, event.CordonNone}, c.Cordon) ||
		len(c.Holders)+len(c.Abandoned) > maxHolders {
		return nil
	}
	c.Holders, c.Abandoned = orNil(c.Holders), orNil(c.Abandoned)
	for _, holders := range [][]event.Holder{c.Holders, c.Abandoned} {
		for i := range holders {
			h := &holders[i]
			if h.UID == "" || len(h.Rollout) > validation.DNS1123SubdomainMaxLength ||
				!slices.Contains([]event.Mode{event.Drain, event.Replace, event.WhenDrained}, h.Mode) || checkWhileClaimed(h.WhileClaimed) != nil ||
				!slices.Contains([]event.ClaimState{event.StateClaimed, event.StateChanged, event.StateFailed}, h.State) {
				return nil
			}
			h.Replacing, h.Validators, h.Domains, h.Hooks = orNil(h.Replacing), orNil(h.Validators), orNil(h.Domains), orNil(h.Hooks)
			if h.Hold != nil {
				h.Hold.Requests, h.Hold.RevokedRequests = orNil(h.Hold.Requests), orNil(h.Hold.RevokedRequests)
			}
			if b := h.Baseline; b != nil {
				b.Mirrors, b.DaemonSets, b.Devices = orNil(b.Mirrors), orNil(b.DaemonSets), orNil(b.Devices)
			}
		}
	}
	return &c
}
