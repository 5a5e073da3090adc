package event

// Baseline is what was healthy on a node before a version step, and has to be so again.
type Baseline struct {
	// Mirrors are named by their pod, and DaemonSets by the DaemonSet.
	Mirrors    []BaselinePod `cbor:"1,keyasint,omitzero" json:"mirrors,omitzero"`
	DaemonSets []BaselinePod `cbor:"2,keyasint,omitzero" json:"daemonSets,omitzero"`
	// Network is set if the node's network was available.
	Network bool     `cbor:"3,keyasint,omitzero" json:"network,omitzero"`
	Devices []Device `cbor:"4,keyasint,omitzero" json:"devices,omitzero"`
}

// BaselinePod is a pod that was Ready, with enough of its status to tell a later one from it.
type BaselinePod struct {
	Namespace string `cbor:"1,keyasint,omitzero" json:"namespace,omitzero"`
	Name      string `cbor:"2,keyasint,omitzero" json:"name,omitzero"`
	Pod       UID    `cbor:"3,keyasint,omitzero" json:"pod,omitzero"`
	ReadyAt   int64  `cbor:"4,keyasint,omitzero" json:"readyAt,omitzero"`
	// Changes is the sum of the pod's Restarts and Flaps.
	Changes int `cbor:"5,keyasint,omitzero" json:"changes,omitzero"`
	// BootID is the boot in which the pod was seen so. In any other, the same status is left over from this one.
	BootID string `cbor:"6,keyasint,omitzero" json:"bootID,omitzero"`
}
