package v1alpha1

// Marks that people put on a node. true, yes, 1 or nothing is on; false, no or 0 is off.
const (
	// Skip, as a label or an annotation, leaves the node alone.
	Skip = "rollbook.dev/skip"
	// KeepCordoned is an annotation that leaves the cordon on when the node is released.
	KeepCordoned = "rollbook.dev/keep-cordoned"
	// UpgradeRequested is an annotation that upgrades the node even if it is
	// current. It is on, or the names of rollouts with commas between them, and is removed when taken.
	UpgradeRequested = "rollbook.dev/upgrade-requested"
)

// Marks that rollbook writes.
const (
	// Claim is the annotation that says which rollouts hold a node.
	Claim = "rollbook.dev/claim"
	// State is the label that goes with the claim: claimed, changed or failed.
	State = "rollbook.dev/state"
	// Outdated is the PreferNoSchedule taint on nodes that are still to be drained.
	Outdated = "rollbook.dev/outdated"
	// Installed is the annotation that holds each rollout's version, for verify Reboot and Step.
	Installed = "rollbook.dev/installed"
	// RolloutLabel names the rollout on its Jobs and their pods.
	RolloutLabel = "rollbook.dev/rollout"
	// Finalizer holds a deleted NodeRollout until its nodes are released.
	Finalizer = "rollbook.dev/release-nodes"
)

// The annotations of the handshake with an agent on a node.
const (
	// UpgradeTo tells the agent which version to install. On a NodeRollout it gives the version.
	UpgradeTo = "rollbook.dev/inplace-upgrade-to"
	// UpgradeStatus is the agent's answer: in-progress, done or failed.
	UpgradeStatus = "rollbook.dev/inplace-upgrade-status"
	// UpgradeRelease is the version that the agent has installed.
	UpgradeRelease = "rollbook.dev/inplace-upgrade-release"
)
