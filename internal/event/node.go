package event

import (
	"slices"
	"strings"
)

// Node is the fact that a node was seen.
type Node struct {
	Ref `cbor:"1,keyasint"`
	// Labels lack the state label, which is in Marks.
	Labels Labels `cbor:"2,keyasint,omitzero" json:"labels,omitzero"`
	// Taints lack rollbook's own, which are in Marks.
	Taints []Taint `cbor:"3,keyasint,omitzero" json:"taints,omitzero"`
	// Ready is also true of a node that reports no Ready condition.
	Ready        bool `cbor:"4,keyasint,omitzero" json:"ready"`
	ControlPlane bool `cbor:"5,keyasint,omitzero" json:"controlPlane,omitzero"`
	// Leaving is set on a node that is being deleted, or that an autoscaler is about to remove.
	Leaving bool  `cbor:"6,keyasint,omitzero" json:"leaving,omitzero"`
	Marks   Marks `cbor:"7,keyasint,omitzero" json:"marks,omitzero"`
	// Version is the kubelet's.
	Version string `cbor:"8,keyasint,omitzero" json:"version,omitzero"`
	BootID  string `cbor:"9,keyasint,omitzero" json:"bootID,omitzero"`
	// Requester is the field manager that wrote upgrade-requested.
	Requester string `cbor:"10,keyasint,omitzero" json:"requester,omitzero"`
	// VolumesInUse are the attachable volumes that the kubelet has mounted, or is about to.
	VolumesInUse       []string `cbor:"11,keyasint,omitzero" json:"volumesInUse,omitzero"`
	NetworkUnavailable bool     `cbor:"12,keyasint,omitzero" json:"networkUnavailable,omitzero"`
	// Devices are the extended resources of which any are allocatable, by name.
	Devices []Device `cbor:"13,keyasint,omitzero" json:"devices,omitzero"`
}

// Kind implements Object.
func (*Node) Kind() Kind { return Nodes }

// Device is how many of an extended resource a node offers.
type Device struct {
	Resource string `cbor:"1,keyasint,omitzero" json:"resource,omitzero"`
	Count    int64  `cbor:"2,keyasint,omitzero" json:"count,omitzero"`
}

// Taint is a node's taint.
type Taint struct {
	Key    string `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	Value  string `cbor:"2,keyasint,omitzero" json:"value,omitzero"`
	Effect string `cbor:"3,keyasint,omitzero" json:"effect,omitzero"`
	// Added is kept because a patch has to write the whole list back.
	Added Time `cbor:"4,keyasint,omitzero" json:"added,omitzero"`
}

// Marks is all that rollbook writes on a node, and all that people write there
// for rollbook. A patch replaces one Marks with another or does nothing.
type Marks struct {
	Cordoned bool   `cbor:"1,keyasint,omitzero" json:"cordoned,omitzero"`
	Claim    *Claim `cbor:"2,keyasint,omitzero" json:"claim,omitzero"`
	// Unreadable is set when the claim annotation is there but is no claim.
	Unreadable bool `cbor:"3,keyasint,omitzero" json:"unreadable,omitzero"`
	// State is the state label.
	State ClaimState `cbor:"4,keyasint,omitzero" json:"state,omitzero"`
	// Outdated is the PreferNoSchedule taint.
	Outdated bool `cbor:"5,keyasint,omitzero" json:"outdated,omitzero"`
	// Fence is the ID of a patch that was made impossible instead of being finished.
	Fence ID `cbor:"6,keyasint,omitzero" json:"fence,omitzero"`
	// ScaleDownGuards are the annotations that say "true", and so keep autoscalers away.
	ScaleDownGuards ScaleDownGuards `cbor:"7,keyasint,omitzero" json:"shields,omitzero"`
	Skip            bool            `cbor:"8,keyasint,omitzero" json:"skip,omitzero"`
	KeepCordoned    bool            `cbor:"9,keyasint,omitzero" json:"keepCordoned,omitzero"`
	Requested       Request         `cbor:"10,keyasint,omitzero" json:"requested,omitzero"`
	// Nvidia is indexed by NvidiaDriver.
	Nvidia          [2]NvidiaMarks  `cbor:"11,keyasint,omitzero" json:"nvidia,omitzero"`
	Agent           Agent           `cbor:"12,keyasint,omitzero" json:"agent,omitzero"`
	Installed       Installed       `cbor:"13,keyasint,omitzero" json:"installed,omitzero"`
	ScaleDownValues ScaleDownValues `cbor:"14,keyasint,omitzero" json:"shieldValues,omitzero"`
	// KeepOff is the NoSchedule taint that keeps rollbook's own pod from coming back while it moves.
	KeepOff bool `cbor:"15,keyasint,omitzero" json:"keepOff,omitzero"`
}

// Equal reports whether m and other are the same marks.
func (m Marks) Equal(other Marks) bool {
	a, b := m.Claim, other.Claim
	m.Claim, other.Claim = nil, nil
	return m == other && a.Equal(b)
}

// ScaleDownGuards says which autoscaler annotations are meant.
type ScaleDownGuards struct {
	ClusterAutoscaler bool `cbor:"1,keyasint,omitzero" json:"clusterAutoscaler,omitzero"`
	Karpenter         bool `cbor:"2,keyasint,omitzero" json:"karpenter,omitzero"`
}

// ScaleDownValues is what the autoscaler annotations say where that is not "true".
type ScaleDownValues struct {
	ClusterAutoscaler string `cbor:"1,keyasint,omitzero" json:"clusterAutoscaler,omitzero"`
	Karpenter         string `cbor:"2,keyasint,omitzero" json:"karpenter,omitzero"`
}

// Request is the upgrade-requested annotation: empty, RequestAll, or the names
// of rollouts with commas between them.
type Request string

// RequestAll asks every rollout that selects the node. No rollout can have this name.
const RequestAll Request = "*"

// Includes reports whether the request is for this rollout.
func (r Request) Includes(rollout string) bool {
	return r == RequestAll || r != "" && slices.Contains(strings.Split(string(r), ","), rollout)
}

// NvidiaDriver is a driver that NVIDIA's upgrade controller has marks for.
type NvidiaDriver int

// The drivers of compat.nvidia.
const (
	NvidiaGPU NvidiaDriver = iota
	NvidiaOFED
)

// String returns the driver as NVIDIA's keys and compat.nvidia spell it.
func (d NvidiaDriver) String() string {
	if d == NvidiaOFED {
		return "ofed"
	}
	return "gpu"
}

// NvidiaMarks are the marks of NVIDIA's upgrade controller for one driver.
type NvidiaMarks struct {
	Skip      bool `cbor:"1,keyasint,omitzero" json:"skip,omitzero"`
	Requested bool `cbor:"2,keyasint,omitzero" json:"requested,omitzero"`
	// SafeLoad is set while the driver waits for a drained node before it loads.
	SafeLoad bool `cbor:"3,keyasint,omitzero" json:"safeLoad,omitzero"`
	// Busy is set while their controller's state label shows an upgrade under way.
	Busy bool `cbor:"4,keyasint,omitzero" json:"busy,omitzero"`
}
