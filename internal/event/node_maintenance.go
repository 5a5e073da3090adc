package event

import (
	"regexp"
	"slices"
	"time"

	"k8s.io/utils/lru"
)

// NodeMaintenance is the fact that a request of maintenance.nvidia.com was seen.
type NodeMaintenance struct {
	Ref        `cbor:"1,keyasint"`
	Generation int64  `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	Created    Time   `cbor:"3,keyasint,omitzero" json:"created,omitzero"`
	Node       string `cbor:"4,keyasint,omitzero" json:"node,omitzero"`
	Requestor  string `cbor:"5,keyasint,omitzero" json:"requestor,omitzero"`
	// OtherRequestors are the first of additionalRequestors.
	OtherRequestors []string `cbor:"6,keyasint,omitzero" json:"otherRequestors,omitzero"`
	Deleting        bool     `cbor:"7,keyasint,omitzero" json:"deleting,omitzero"`
	HasFinalizer    bool     `cbor:"8,keyasint,omitzero" json:"hasFinalizer,omitzero"`
	// Invalid says what is wrong with the spec. Asks is then empty.
	Invalid string       `cbor:"9,keyasint,omitzero" json:"invalid,omitzero"`
	Asks    DrainRequest `cbor:"10,keyasint,omitzero" json:"asks,omitzero"`
	// Failed is the requestor's condition RequestorFailed, and Failure its message.
	Failed  bool   `cbor:"11,keyasint,omitzero" json:"failed,omitzero"`
	Failure string `cbor:"12,keyasint,omitzero" json:"failure,omitzero"`
	// Answer is the reason of the condition Ready, which is what the requestor acts on. The planner does not read it.
	Answer string `cbor:"13,keyasint,omitzero" json:"answer,omitzero"`
}

// Kind implements Object.
func (*NodeMaintenance) Kind() Kind { return NodeMaintenances }

// Ended reports whether every requestor is done with the node. The first deletes the object, and the others take themselves off its list.
func (m *NodeMaintenance) Ended() bool { return m.Deleting && len(m.OtherRequestors) == 0 }

// DrainRequest is what a NodeMaintenance asks to have done to its node.
type DrainRequest struct {
	// NoCordon is set if it asks for neither a cordon nor a drain.
	NoCordon bool     `cbor:"1,keyasint,omitzero" json:"noCordon,omitzero"`
	WaitFor  *WaitFor `cbor:"2,keyasint,omitzero" json:"waitFor,omitzero"`
	// Pods is nil if it asks for no drain.
	Pods *Selector `cbor:"3,keyasint,omitzero" json:"pods,omitzero"`
	// Resources are regular expressions. If there are any, a pod must also request a resource whose name matches one.
	Resources          []string `cbor:"4,keyasint,omitzero" json:"resources,omitzero"`
	Force              bool     `cbor:"5,keyasint,omitzero" json:"force,omitzero"`
	DeleteEmptyDirData bool     `cbor:"6,keyasint,omitzero" json:"deleteEmptyDirData,omitzero"`
	// Timeout is 0 for no limit.
	Timeout time.Duration `cbor:"7,keyasint,omitzero" json:"timeout,omitzero"`
}

// Selects reports whether the request asks for the pod to be evicted.
func (r DrainRequest) Selects(p *Pod) bool {
	return r.Pods.Matches(p.Labels) && (r.Resources == nil || slices.ContainsFunc(r.Resources, p.requestsMatching))
}

func (p *Pod) requestsMatching(pattern string) bool {
	matches := compiled(pattern).MatchString
	return slices.ContainsFunc(p.Resources, matches) || p.Compute.MilliCPU > 0 && matches("cpu") || p.Compute.MemoryMiB > 0 && matches("memory")
}

// patterns saves compiling one expression for each pod of each node. An operator gives all its requests the same few.
var patterns = lru.New(256)

// compiled takes a pattern that does not compile, which only a damaged fact has, to match every name.
func compiled(pattern string) *regexp.Regexp {
	if found, cached := patterns.Get(pattern); cached {
		return found.(*regexp.Regexp)
	}
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return compiled("")
	}
	patterns.Add(pattern, expression)
	return expression
}

// NodeDrain is the drain of a node that requests have asked for. A pod leaves if any of them selects it.
type NodeDrain struct {
	Requests []DrainRequest `cbor:"1,keyasint,omitzero" json:"requests,omitzero"`
	// WithSpec is set if the pods that the rollout's own drain selects leave too.
	WithSpec bool `cbor:"2,keyasint,omitzero" json:"withSpec,omitzero"`
}

// NoCordon reports whether the node may stay schedulable. d may be nil.
func (d *NodeDrain) NoCordon() bool {
	return d != nil && !d.WithSpec && len(d.Requests) > 0 && !slices.ContainsFunc(d.Requests, func(r DrainRequest) bool { return !r.NoCordon })
}

// HasNoTimeout reports whether a request lets the drain take any time. d may be nil.
func (d *NodeDrain) HasNoTimeout() bool {
	return d != nil && slices.ContainsFunc(d.Requests, func(r DrainRequest) bool { return r.Pods != nil && r.Timeout == 0 })
}
