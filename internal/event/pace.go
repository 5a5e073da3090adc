package event

import "time"

// Wave is one of a rollout's waves. The nodes that are left after them are the last.
type Wave struct {
	Name string `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	// Size is zero for every node that matches.
	Size Amount `cbor:"2,keyasint,omitzero" json:"size,omitzero"`
	// Nodes is the empty selector, which matches all, if the spec gives none.
	Nodes Selector      `cbor:"3,keyasint,omitzero" json:"nodes,omitzero"`
	Soak  time.Duration `cbor:"4,keyasint,omitzero" json:"soak,omitzero"`
	// Manual is approval: Manual.
	Manual bool `cbor:"5,keyasint,omitzero" json:"manual,omitzero"`
}

// Topology limits each group of nodes that share a label's value. Nodes without the label are one domain.
type Topology struct {
	Key string `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	// MaxUnavailable is zero for no limit. A percentage is of the domain's selected nodes.
	MaxUnavailable Amount `cbor:"2,keyasint,omitzero" json:"maxUnavailable,omitzero"`
	OneAtATime     bool   `cbor:"3,keyasint,omitzero" json:"oneAtATime,omitzero"`
}

// Window is a weekly span of a local clock in which nodes may start.
type Window struct {
	// Days has a bit for each time.Weekday on which the window opens.
	Days int `cbor:"1,keyasint,omitzero" json:"days"`
	// Start and End count minutes from the midnight that begins such a day, so End can be on the next.
	Start    int    `cbor:"2,keyasint,omitzero" json:"start"`
	End      int    `cbor:"3,keyasint,omitzero" json:"end"`
	TimeZone string `cbor:"4,keyasint,omitzero" json:"timeZone,omitzero"`
}

// WindowState is the fact that a rollout's windows are open, or closed. The engine
// takes it from the wall clock itself, which event times can run ahead of.
type WindowState struct {
	Rollout Ref  `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Open    bool `cbor:"2,keyasint,omitzero" json:"open"`
	// Until is when that changes, or 0 for never.
	Until Time `cbor:"3,keyasint,omitzero" json:"until,omitzero"`
}

// GateKind is what a gate asks.
type GateKind string

// The kinds of gate, spelled as their fields are.
const (
	PrometheusGate GateKind = "prometheus"
	HTTPGate       GateKind = "http"
	PodsGate       GateKind = "pods"
)

// Gate is a check that must pass when a node starts. Its URL can hold a secret, and is not recorded.
type Gate struct {
	Name string   `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	Kind GateKind `cbor:"2,keyasint,omitzero" json:"kind,omitzero"`
	// Hash identifies all that the gate says.
	Hash string `cbor:"3,keyasint,omitzero" json:"hash,omitzero"`
	// Host is the URL's.
	Host  string  `cbor:"4,keyasint,omitzero" json:"host,omitzero"`
	Query string  `cbor:"5,keyasint,omitzero" json:"query,omitzero"`
	Pods  *PodSet `cbor:"6,keyasint,omitzero" json:"pods,omitzero"`
}

// GateAnswer is the fact that a gate's answer changed. It tells people why a
// node waits; only the result of a CheckGates lets one start.
type GateAnswer struct {
	Rollout Ref    `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Gate    string `cbor:"2,keyasint,omitzero" json:"gate,omitzero"`
	// Hash is that of the gate as it was asked.
	Hash   string `cbor:"3,keyasint,omitzero" json:"hash,omitzero"`
	Passes bool   `cbor:"4,keyasint,omitzero" json:"passes"`
	// Answer is a clause, such as "it answered HTTP 503".
	Answer string `cbor:"5,keyasint,omitzero" json:"answer,omitzero"`
}

// WaveProgress is how far a rollout has got through its waves, on the way to its target.
type WaveProgress struct {
	// Passed is the number of waves that are over, and so the index of the present one.
	Passed int `cbor:"1,keyasint,omitzero" json:"passed,omitzero"`
	// SoakAt runs while the present wave's nodes are done and healthy.
	SoakAt Steady `cbor:"2,keyasint,omitzero" json:"soakAt,omitzero"`
}

// Turn is a node's part in the order of a rollout that has waves or topology.
type Turn struct {
	// Digest is the target that the node was brought to, or is being brought to.
	Digest string `cbor:"1,keyasint,omitzero" json:"digest,omitzero"`
	// Sequence and Wave, which counts from 1, are set if it was started in its turn. One that came to
	// the target otherwise, as in a repair, fills a place in the first wave that has one for it.
	Sequence uint64 `cbor:"2,keyasint,omitzero" json:"sequence,omitzero"`
	Wave     int    `cbor:"3,keyasint,omitzero" json:"wave,omitzero"`
}

// Ordered reports whether the rollout keeps track of the nodes' turns.
func (s *Spec) Ordered() bool { return len(s.Waves)+len(s.Topology) > 0 }

// Domain returns the node's domain under a topology key. The nodes that lack the label are in the one with no name.
func (n *Node) Domain(key string) string {
	value, _ := n.Labels.Lookup(key)
	return value
}
