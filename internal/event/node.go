package event

import (
	"slices"
	"strings"
)

// Node is the fact that a node was seen.
type Node struct {
	Ref `cbor:"1,keyasint"`
	// Labels excludes rollbook's state label, which is in Marks.
	Labels Labels `cbor:"2,keyasint,omitzero" json:"labels,omitzero"`
	// Taints excludes rollbook's own taints, which are in Marks.
	Taints []Taint `cbor:"3,keyasint,omitzero" json:"taints,omitzero"`
	// Ready is also true if the node has no Ready condition.
	Ready        bool `cbor:"4,keyasint,omitzero" json:"ready"`
	ControlPlane bool `cbor:"5,keyasint,omitzero" json:"controlPlane,omitzero"`
	// Leaving is set on a node that is being deleted, or that an autoscaler is about to remove.
	Leaving bool  `cbor:"6,keyasint,omitzero" json:"leaving,omitzero"`
	Marks   Marks `cbor:"7,keyasint,omitzero" json:"marks,omitzero"`
	// Version is the kubelet's version.
	Version string `cbor:"8,keyasint,omitzero" json:"version,omitzero"`
	BootID  string `cbor:"9,keyasint,omitzero" json:"bootID,omitzero"`
	// Requester is the field manager that wrote the upgrade-requested annotation.
	Requester string `cbor:"10,keyasint,omitzero" json:"requester,omitzero"`
	// VolumesInUse are the attachable volumes that the kubelet has mounted, or is about to.
	VolumesInUse       []string `cbor:"11,keyasint,omitzero" json:"volumesInUse,omitzero"`
	NetworkUnavailable bool     `cbor:"12,keyasint,omitzero" json:"networkUnavailable,omitzero"`
	// Devices are the extended resources with a nonzero allocatable amount, sorted by name.
	Devices []Device `cbor:"13,keyasint,omitzero" json:"devices,omitzero"`
	// ClaimLost is set from when someone else removes a claim until the cordon that came with it is lifted. The engine sets it.
	ClaimLost bool `cbor:"14,keyasint,omitzero" json:"claimLost,omitzero"`
	// Compute is what the node has for pods in all.
	Compute Compute       `cbor:"15,keyasint,omitzero" json:"compute,omitzero"`
	Created Time          `cbor:"16,keyasint,omitzero" json:"created,omitzero"`
	Reboot  RebootRequest `cbor:"17,keyasint,omitzero" json:"reboot,omitzero"`
}

// RebootRequest is what the annotation rollbook.dev/reboot-required means in the node's present boot.
type RebootRequest string

// A RebootRequest is empty if the node has no request, or one from an earlier boot.
const (
	RebootRequired RebootRequest = "required"
	// RebootStale is also the annotation's value. The sentinel writes it for a file that is older than the boot.
	RebootStale RebootRequest = "stale"
)

// Kind implements Object.
func (*Node) Kind() Kind { return Nodes }

// Compute is an amount of CPU and memory.
type Compute struct {
	MilliCPU  int32 `cbor:"1,keyasint,omitzero" json:"milliCPU,omitzero"`
	MemoryMiB int32 `cbor:"2,keyasint,omitzero" json:"memoryMiB,omitzero"`
}

// Device is how many of an extended resource a node offers, or a pod requests.
type Device struct {
	Resource string `cbor:"1,keyasint,omitzero" json:"resource,omitzero"`
	Count    int64  `cbor:"2,keyasint,omitzero" json:"count,omitzero"`
}

// Taint is a node's taint.
type Taint struct {
	Key    string `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	Value  string `cbor:"2,keyasint,omitzero" json:"value,omitzero"`
	Effect string `cbor:"3,keyasint,omitzero" json:"effect,omitzero"`
	// Added is kept only because a patch has to write the whole list of taints back.
	Added Time `cbor:"4,keyasint,omitzero" json:"added,omitzero"`
}

// Marks is everything on a node that rollbook writes, or that others write for rollbook to read:
// the cordon, and some labels, annotations and taints. A Patch changes them atomically.
type Marks struct {
	Cordoned bool   `cbor:"1,keyasint,omitzero" json:"cordoned,omitzero"`
	Claim    *Claim `cbor:"2,keyasint,omitzero" json:"claim,omitzero"`
	// Unreadable is set if the claim annotation exists but is not a valid claim.
	Unreadable bool `cbor:"3,keyasint,omitzero" json:"unreadable,omitzero"`
	// State is the state label.
	State ClaimState `cbor:"4,keyasint,omitzero" json:"state,omitzero"`
	// Outdated is the PreferNoSchedule taint on a node that has yet to be drained.
	Outdated bool `cbor:"5,keyasint,omitzero" json:"outdated,omitzero"`
	// Fence is the ID of a cancelled patch. Writing it changes the node's resourceVersion, so that
	// the patch cannot land late. See package guard.
	Fence ID `cbor:"6,keyasint,omitzero" json:"fence,omitzero"`
	// ScaleDownGuards are the autoscaler annotations that are "true", and so protect the node from being removed.
	ScaleDownGuards ScaleDownGuards `cbor:"7,keyasint,omitzero" json:"shields,omitzero"`
	Skip            bool            `cbor:"8,keyasint,omitzero" json:"skip,omitzero"`
	KeepCordoned    bool            `cbor:"9,keyasint,omitzero" json:"keepCordoned,omitzero"`
	Requested       Request         `cbor:"10,keyasint,omitzero" json:"requested,omitzero"`
	// Nvidia is indexed by NvidiaDriver.
	Nvidia          [2]NvidiaMarks  `cbor:"11,keyasint,omitzero" json:"nvidia,omitzero"`
	Agent           Agent           `cbor:"12,keyasint,omitzero" json:"agent,omitzero"`
	Installed       Installed       `cbor:"13,keyasint,omitzero" json:"installed,omitzero"`
	ScaleDownValues ScaleDownValues `cbor:"14,keyasint,omitzero" json:"shieldValues,omitzero"`
	// KeepOff is the NoSchedule taint that keeps rollbook's own pod from being scheduled back onto
	// the node that it is leaving.
	KeepOff bool `cbor:"15,keyasint,omitzero" json:"keepOff,omitzero"`
	// WhileClaimed is the labels and annotations that rollbook has set, and has yet to put back. Someone may have changed them since.
	WhileClaimed *WhileClaimed `cbor:"16,keyasint,omitzero" json:"whileClaimed,omitzero"`
	// Hold is the reason in the annotation rollbook.dev/hold. It is empty only if there is no such annotation.
	Hold string `cbor:"17,keyasint,omitzero" json:"hold,omitzero"`
}

// Equal reports whether m and other are the same marks.
func (m Marks) Equal(other Marks) bool {
	a, b := m, other
	a.Claim, a.WhileClaimed = b.Claim, b.WhileClaimed
	return a == b && m.Claim.Equal(other.Claim) && m.WhileClaimed.Equal(other.WhileClaimed)
}

// ScaleDownGuards is a set of the annotations that stop an autoscaler from removing a node.
type ScaleDownGuards struct {
	ClusterAutoscaler bool `cbor:"1,keyasint,omitzero" json:"clusterAutoscaler,omitzero"`
	Karpenter         bool `cbor:"2,keyasint,omitzero" json:"karpenter,omitzero"`
}

// ScaleDownValues are the values of those annotations, if they are anything but "true".
type ScaleDownValues struct {
	ClusterAutoscaler string `cbor:"1,keyasint,omitzero" json:"clusterAutoscaler,omitzero"`
	Karpenter         string `cbor:"2,keyasint,omitzero" json:"karpenter,omitzero"`
}

// Request is the value of the upgrade-requested annotation: empty, RequestAll, or a
// comma-separated list of rollout names.
type Request string

// RequestAll is a request to every rollout that selects the node. It is not a valid rollout name.
const RequestAll Request = "*"

// Includes reports whether the request is for this rollout.
func (r Request) Includes(rollout string) bool {
	return r == RequestAll || r != "" && slices.Contains(strings.Split(string(r), ","), rollout)
}

// NvidiaDriver is a driver that NVIDIA's upgrade controller manages.
type NvidiaDriver int

// The drivers of compat.nvidia.
const (
	NvidiaGPU NvidiaDriver = iota
	NvidiaOFED
)

// String returns the driver's name in NVIDIA's label keys and in compat.nvidia.
func (d NvidiaDriver) String() string {
	if d == NvidiaOFED {
		return "ofed"
	}
	return "gpu"
}

// NvidiaMarks are the labels and annotations of NVIDIA's upgrade controller for one driver.
type NvidiaMarks struct {
	Skip      bool `cbor:"1,keyasint,omitzero" json:"skip,omitzero"`
	Requested bool `cbor:"2,keyasint,omitzero" json:"requested,omitzero"`
	// SafeLoad is set while the driver waits for a drained node before it loads.
	SafeLoad bool `cbor:"3,keyasint,omitzero" json:"safeLoad,omitzero"`
	// Busy is set while that controller's state label shows an upgrade in progress.
	Busy bool `cbor:"4,keyasint,omitzero" json:"busy,omitzero"`
}
