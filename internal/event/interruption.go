package event

import "time"

// Frozen is the fact that the engine did not run for part of the time since the previous event: the process was
// stopped, or was waiting for the CPU or the disk. That time counts towards no timeout or soak.
type Frozen struct {
	For time.Duration `cbor:"1,keyasint,omitzero" json:"for,omitzero"`
}

// EtcdRestored is the fact that the resourceVersion of the Lease, a node, a rollout or a Job has gone back, as it does
// when etcd is restored from a backup. No decision depends on it, because a restore cannot be noticed while rollbook is not running.
type EtcdRestored struct{}
