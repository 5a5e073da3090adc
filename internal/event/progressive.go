package event

import (
	"strings"
	"time"
)

// Wave is one entry of spec.waves. The nodes that are in no wave are upgraded last.
type Wave struct {
	Name string `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	// Size is zero if the wave takes every node that matches.
	Size Amount `cbor:"2,keyasint,omitzero" json:"size,omitzero"`
	// Nodes is the wave's nodeSelector. If the spec has none it is empty, and matches every node.
	Nodes Selector      `cbor:"3,keyasint,omitzero" json:"nodes,omitzero"`
	Soak  time.Duration `cbor:"4,keyasint,omitzero" json:"soak,omitzero"`
	// Manual is approval: Manual.
	Manual bool `cbor:"5,keyasint,omitzero" json:"manual,omitzero"`
}

// Topology sets limits for each domain. A domain is the nodes that have the same value for the
// label Key. Nodes without the label form one domain.
type Topology struct {
	Key string `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	// MaxUnavailable is zero for no limit. A percentage is of the domain's selected nodes.
	MaxUnavailable Amount `cbor:"2,keyasint,omitzero" json:"maxUnavailable,omitzero"`
	OneAtATime     bool   `cbor:"3,keyasint,omitzero" json:"oneAtATime,omitzero"`
	Together       bool   `cbor:"4,keyasint,omitzero" json:"together,omitzero"`
}

// Window is a weekly maintenance window, in local time.
type Window struct {
	// Days has a bit for each time.Weekday on which the window opens.
	Days int `cbor:"1,keyasint,omitzero" json:"days"`
	// Start and End are minutes since midnight on such a day. End is more than 24 hours if the
	// window closes on the next day.
	Start    int    `cbor:"2,keyasint,omitzero" json:"start"`
	End      int    `cbor:"3,keyasint,omitzero" json:"end"`
	TimeZone string `cbor:"4,keyasint,omitzero" json:"timeZone,omitzero"`
}

// WindowState is the fact that a rollout's maintenance windows are open or closed. The engine
// computes it from the wall clock. The planner cannot use event times for this, because they run
// ahead of the wall clock after that has been set back.
type WindowState struct {
	Rollout Ref  `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Open    bool `cbor:"2,keyasint,omitzero" json:"open"`
	// Until is when Open next changes, or 0 for never.
	Until Time `cbor:"3,keyasint,omitzero" json:"until,omitzero"`
}

// GateKind is the type of a gate.
type GateKind string

// The kinds of gate have the names of their fields in the spec.
const (
	PrometheusGate GateKind = "prometheus"
	HTTPGate       GateKind = "http"
	PodsGate       GateKind = "pods"
	ObjectsGate    GateKind = "objects"
)

// Gate is a check that must pass before a node starts. Its URL is not recorded, because it can contain a secret.
type Gate struct {
	Name string   `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	Kind GateKind `cbor:"2,keyasint,omitzero" json:"kind,omitzero"`
	// Hash covers the gate's whole spec, including the URL.
	Hash string `cbor:"3,keyasint,omitzero" json:"hash,omitzero"`
	// Host is the host part of the URL.
	Host  string  `cbor:"4,keyasint,omitzero" json:"host,omitzero"`
	Query string  `cbor:"5,keyasint,omitzero" json:"query,omitzero"`
	Pods  *PodSet `cbor:"6,keyasint,omitzero" json:"pods,omitzero"`
	// Objects is the kind that an objects gate lists, with its apiVersion. Its expression is in Query.
	Objects string `cbor:"7,keyasint,omitzero" json:"objects,omitzero"`
	// For is how long the gate must pass, from when its CheckGates command was issued at the earliest.
	For time.Duration `cbor:"8,keyasint,omitzero" json:"for,omitzero"`
}

// GateAnswer is the fact that a gate's answer changed. It only explains to users why a node waits.
// What lets the node start is the Result of a CheckGates command.
type GateAnswer struct {
	Rollout Ref    `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Gate    string `cbor:"2,keyasint,omitzero" json:"gate,omitzero"`
	// Hash is the Gate.Hash of the gate that was queried.
	Hash   string `cbor:"3,keyasint,omitzero" json:"hash,omitzero"`
	Passes bool   `cbor:"4,keyasint,omitzero" json:"passes"`
	// Answer is part of a sentence, such as "it answered HTTP 503".
	Answer string `cbor:"5,keyasint,omitzero" json:"answer,omitzero"`
}

// WaveProgress is how far a rollout has got through its waves for the current target.
type WaveProgress struct {
	// Passed is the number of finished waves, which is also the index of the current one.
	Passed int `cbor:"1,keyasint,omitzero" json:"passed,omitzero"`
	// SoakAt runs while the current wave's nodes are all upgraded and healthy.
	SoakAt Steady `cbor:"2,keyasint,omitzero" json:"soakAt,omitzero"`
}

// Turn records that a node has had its turn, in a rollout with waves or topology. It is how the
// planner knows which waves are full and which domains have been started.
type Turn struct {
	// Digest is the target that the node was, or is being, upgraded to.
	Digest string `cbor:"1,keyasint,omitzero" json:"digest,omitzero"`
	// Sequence and Wave say when and in which wave, counted from 1, the node was started. They are
	// zero if the node reached the target some other way, such as a repair. Such a node counts
	// towards the first wave that has room for it.
	Sequence uint64 `cbor:"2,keyasint,omitzero" json:"sequence,omitzero"`
	Wave     int    `cbor:"3,keyasint,omitzero" json:"wave,omitzero"`
	// Domains is set if the node started with a gang whose first node is in other domains. For oneAtATime the node counts as being in them.
	Domains DomainList `cbor:"4,keyasint,omitzero" json:"domains,omitzero"`
}

// DomainList has a domain for each entry of spec.topology, each followed by a comma. It is text so that a Turn can be compared.
type DomainList string

// DomainListOf joins domains. A label's value has no comma.
func DomainListOf(domains []string) DomainList { return DomainList(strings.Join(domains, ",") + ",") }

// Split returns the domains.
func (l DomainList) Split() []string {
	domains := strings.Split(string(l), ",")
	return domains[:len(domains)-1]
}

// HasWavesOrTopology reports whether the rollout has waves or topology, and so records each node's Turn.
func (s *Spec) HasWavesOrTopology() bool { return len(s.Waves)+len(s.Topology) > 0 }

// Domain returns the node's value for a topology key, or "" if it lacks the label and its claim does not remember one.
func (n *Node) Domain(key string) string {
	value, labelled := n.Labels.Lookup(key)
	if labelled || n.Marks.Claim == nil {
		return value
	}
	for _, h := range n.Marks.Claim.Holders {
		for _, label := range h.Domains {
			if remembered, found := strings.CutPrefix(label, key+"="); found {
				return remembered
			}
		}
	}
	return ""
}
