package v1alpha1

// Labels and annotations that users put on a node. The values true, yes, 1 and the empty string
// turn one on; false, no and 0 turn it off.
const (
	// Skip, as a label or an annotation, tells rollbook not to upgrade the node.
	Skip = "rollbook.dev/skip"
	// KeepCordoned is an annotation that tells rollbook not to uncordon the node after its upgrade.
	KeepCordoned = "rollbook.dev/keep-cordoned"
	// UpgradeRequested is an annotation that asks for an upgrade even if the node is up to date.
	// Its value is "true" for every rollout, or a comma-separated list of rollout names. rollbook
	// removes it when it carries out the request.
	UpgradeRequested = "rollbook.dev/upgrade-requested"
)

// Hold is the annotation that asks a rollout with spec.maintenance to drain the node, and to keep it
// out of service until the annotation is removed. Its value is the reason.
const Hold = "rollbook.dev/hold"

// RebootRequired is the annotation with which a node asks for a reboot. Its value is the boot ID in
// which it asked, and it counts while the node has that ID. rollbook sentinel writes it, and anyone
// else may.
const RebootRequired = "rollbook.dev/reboot-required"

// The annotations, labels, taint and finalizer that rollbook writes.
const (
	// Claim is the annotation that says which rollouts are upgrading a node, and how far they got.
	Claim = "rollbook.dev/claim"
	// State is the label that summarizes the claim: claimed, changed, held or failed.
	State = "rollbook.dev/state"
	// Outdated is a PreferNoSchedule taint on nodes that have yet to be drained. It steers evicted
	// pods to nodes that are already upgraded.
	Outdated = "rollbook.dev/outdated"
	// Installed is the annotation that records the version that each rollout installed on the node.
	// It is used when nodeVersion.verify is Reboot or Step.
	Installed = "rollbook.dev/installed"
	// RolloutLabel is the label with the rollout's name on its Jobs and their pods.
	RolloutLabel = "rollbook.dev/rollout"
	// Finalizer keeps a deleted NodeRollout in the cluster until its nodes are released.
	Finalizer = "rollbook.dev/release-nodes"
)

// The annotations through which rollbook and an agent on a node communicate.
const (
	// UpgradeTo, on a node, tells the agent which version to install. On a NodeRollout it is an
	// alternative to spec.nodeVersion.version.
	UpgradeTo = "rollbook.dev/inplace-upgrade-to"
	// UpgradeStatus is the agent's answer: in-progress, done or failed.
	UpgradeStatus = "rollbook.dev/inplace-upgrade-status"
	// UpgradeRelease is the version that the agent has installed.
	UpgradeRelease = "rollbook.dev/inplace-upgrade-release"
)
