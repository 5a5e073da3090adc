package witness

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	claimAnnotation     = "rollbook.dev/claim"
	keepAnnotation      = "rollbook.dev/keep-cordoned"
	requestedAnnotation = "rollbook.dev/upgrade-requested"
	rebootAnnotation    = "rollbook.dev/reboot-required"
	holdAnnotation      = "rollbook.dev/hold"
	skipMark            = "rollbook.dev/skip"
	stateLabel          = "rollbook.dev/state"
	outdatedTaint       = "rollbook.dev/outdated"
	keepOffTaint        = "rollbook.dev/keep-off"
)

type state string

const (
	unclaimed state = ""
	claimed   state = "claimed"
	changed   state = "changed"
	failed    state = "failed"
	// held is only a value of the state label.
	held state = "held"
)

func (s state) inProgress() bool { return s == claimed || s == changed }

// The values of a claim's cordon field, which says who cordoned the node.
const (
	ours   = "ours"
	theirs = "theirs"
)

// workloadRules are the first rules to have Prepared, Together, Patience and the workload limit.
const workloadRules = 2

type claim struct {
	Cordon  string   `json:"cordon"`
	Holders []holder `json:"holders"`
	// Abandoned are the holders whose rollouts were deleted.
	Abandoned []holder `json:"abandoned"`
}

type holder struct {
	Rollout string    `json:"rollout"`
	UID     types.UID `json:"uid"`
	State   state     `json:"state"`
	Mode    string    `json:"mode"`
	Repair  bool      `json:"repair"`
	// Rules is 0 in a claim of the first release.
	Rules int `json:"rules"`
	// BrokenBefore is set if the node was unhealthy when it was claimed.
	BrokenBefore bool `json:"brokenBefore"`
	// Domains are the node's labels for the topology entries that have together and for those of NodeBudgets, each as key=value.
	Domains []string    `json:"domains"`
	Hooks   []begunHook `json:"hooks"`
	// Hold is set from the first hand-over on, and is empty when all are done with the node.
	Hold *hold `json:"hold"`
}

// takesSlot reports whether the node counts against the rollout's maxParallel.
func (h holder) takesSlot() bool { return h.State.inProgress() && h.Hold == nil }

type begunHook struct {
	Name string `json:"name"`
}

// holdersOf returns each rollout that is in the claim in any of the versions.
func holdersOf(versions timeline[node]) (rollouts []types.UID) {
	for _, v := range versions {
		for _, h := range v.Object.claim.Holders {
			if !slices.Contains(rollouts, h.UID) {
				rollouts = append(rollouts, h.UID)
			}
		}
	}
	return rollouts
}

// node is a Node with its claim annotation parsed. Without a claim, that field is the zero value.
type node struct {
	*corev1.Node
	claim        claim
	invalidClaim bool
}

func readNode(object *corev1.Node) node {
	n := node{Node: object}
	if n.hasClaim() {
		n.invalidClaim = json.Unmarshal([]byte(object.Annotations[claimAnnotation]), &n.claim) != nil
	}
	return n
}

func (n node) hasClaim() bool {
	_, ok := n.Annotations[claimAnnotation]
	return ok
}

// holder returns the zero value if the rollout is not a holder of the node's claim.
func (n node) holder(rollout types.UID) holder {
	for _, h := range n.claim.Holders {
		if h.UID == rollout {
			return h
		}
	}
	return holder{}
}

func (n node) state(rollout types.UID) state { return n.holder(rollout).State }

// domain returns the node's value for a topology key. A claimed node stays in its domain if the label goes away.
func (n node) domain(key string) string {
	if value, labelled := n.Labels[key]; labelled {
		return value
	}
	for _, h := range n.claim.Holders {
		if i := slices.IndexFunc(h.Domains, func(label string) bool { return strings.HasPrefix(label, key+"=") }); i >= 0 {
			return h.Domains[i][len(key)+1:]
		}
	}
	return ""
}

func (n node) bootID() string { return n.Status.NodeInfo.BootID }

func (n node) networkUnavailable() bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeNetworkUnavailable && c.Status == corev1.ConditionTrue
	})
}

func (n node) cordoned() bool { return n.Spec.Unschedulable }

// out reports whether a NodeBudget counts the node as unavailable.
func (n node) out() bool { return n.hasClaim() || n.cordoned() || n.notReady() }

// notReady is false for a node with no Ready condition, which counts as ready.
func (n node) notReady() bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

func (n node) controlPlane() bool {
	_, current := n.Labels["node-role.kubernetes.io/control-plane"]
	_, legacy := n.Labels["node-role.kubernetes.io/master"]
	return current || legacy
}

func (n node) hasFlag(annotation string) bool { return isOn(n.Annotations, annotation) }

// isOn reads a boolean label or annotation that people write. Any value but false, no or 0 means true.
func isOn(values map[string]string, key string) bool {
	value, ok := values[key]
	return ok && !slices.Contains([]string{"false", "no", "0"}, strings.ToLower(strings.TrimSpace(value)))
}
