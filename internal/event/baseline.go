package event

// Baseline lists what was healthy on a node before its version was changed, or it was held. All of it must be
// healthy again before the node is released.
type Baseline struct {
	// An entry of Mirrors has the name of a mirror pod. An entry of DaemonSets has the name of the
	// DaemonSet, because its pod may be replaced.
	Mirrors    []BaselinePod `cbor:"1,keyasint,omitzero" json:"mirrors,omitzero"`
	DaemonSets []BaselinePod `cbor:"2,keyasint,omitzero" json:"daemonSets,omitzero"`
	// Network is set if the node's network was available.
	Network bool     `cbor:"3,keyasint,omitzero" json:"network,omitzero"`
	Devices []Device `cbor:"4,keyasint,omitzero" json:"devices,omitzero"`
}

// BaselinePod is a pod that was Ready. It keeps enough of the pod's status to tell whether the
// kubelet has reported on the pod since.
type BaselinePod struct {
	Namespace string `cbor:"1,keyasint,omitzero" json:"namespace,omitzero"`
	Name      string `cbor:"2,keyasint,omitzero" json:"name,omitzero"`
	Pod       UID    `cbor:"3,keyasint,omitzero" json:"pod,omitzero"`
	ReadyAt   int64  `cbor:"4,keyasint,omitzero" json:"readyAt,omitzero"`
	// Changes is the sum of the pod's Restarts and Flaps.
	Changes int `cbor:"5,keyasint,omitzero" json:"changes,omitzero"`
	// BootID is the node's boot ID when this status was seen. If the node has another boot ID and
	// the pod still has this status, the status is stale.
	BootID string `cbor:"6,keyasint,omitzero" json:"bootID,omitzero"`
}
