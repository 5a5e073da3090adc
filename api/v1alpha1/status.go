package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeRolloutStatus summarizes what the journal has recorded. rollbook writes it for users, and
// does not base any decision on it.
type NodeRolloutStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Progressing, Paused, Waiting, Stalled, Halted, Aborted or Complete.
	Phase string `json:"phase,omitempty"`
	// Reason is a code for what the rollout is waiting for.
	Reason string `json:"reason,omitempty"`
	// Message explains the reason, and says what would end the wait.
	Message string `json:"message,omitempty"`
	// Run is the number of the latest run. A run is the upgrade of the nodes to one target.
	Run int32 `json:"run,omitempty"`
	// Target identifies what the nodes are upgraded to. It is the node version, the revision hash
	// of the only DaemonSet, or a digest of the revisions of several DaemonSets.
	Target string `json:"target,omitempty"`
	// DaemonSets are the DaemonSets that the target was taken from. If a DaemonSet's generation
	// differs from the one here, this status does not yet reflect its latest change.
	// +listType=atomic
	DaemonSets []DaemonSetStatus `json:"daemonSets,omitempty"`
	// Wave is the name of the current wave. It is empty after the last of spec.waves.
	Wave string `json:"wave,omitempty"`
	// LastControl is the last request, such as pause or promote, that rollbook has seen.
	LastControl *ControlStatus `json:"lastControl,omitempty"`
	// Nodes is the number of selected nodes.
	// +optional
	Nodes int32 `json:"nodes"`
	// Counts is the number of nodes in each phase.
	Counts map[string]int32 `json:"counts,omitempty"`
	// Blocked lists up to ten nodes that are Deferred, or that wait for something other than their
	// turn.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	Blocked []NodeStatus `json:"blocked,omitempty"`
	// Failed lists up to ten failed nodes.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	Failed []NodeStatus `json:"failed,omitempty"`
	// MoreFailed names the failed nodes that are not among those ten.
	// +listType=atomic
	MoreFailed []string `json:"moreFailed,omitempty"`
	// JournalHead is the journal's hash at the time the last run completed. Pass it to rollbook
	// journal verify --head to check that the journal was not rewritten.
	JournalHead string `json:"journalHead,omitempty"`
	// Conditions are Ready, Reconciling and Stalled, following the kstatus conventions.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DaemonSetStatus is one DaemonSet of the target.
type DaemonSetStatus struct {
	// Namespace is the DaemonSet's namespace.
	Namespace string `json:"namespace"`
	// Name is the DaemonSet's name.
	Name string `json:"name"`
	// UID is the DaemonSet's UID.
	UID string `json:"uid"`
	// Generation is the generation of the DaemonSet that rollbook has seen.
	Generation int64 `json:"generation"`
	// Revision is the controller-revision-hash of its up-to-date pods.
	Revision string `json:"revision,omitempty"`
	// GoodRevisions are up to ten revisions that the fleet has run, the last good one first.
	// rollbook rollback returns to one of them.
	// +listType=atomic
	GoodRevisions []string `json:"goodRevisions,omitempty"`
	// FailedRevisions are up to ten revisions whose run or whose pods have failed, the
	// latest first. rollbook rollback returns to one of them only if it is named.
	// +listType=atomic
	FailedRevisions []string `json:"failedRevisions,omitempty"`
}

// NodeStatus is a node's phase in the rollout, and the reason for it.
type NodeStatus struct {
	// Name is the node's name.
	Name string `json:"name"`
	// Phase is the node's phase, such as Draining, Deferred or Failed.
	Phase string `json:"phase"`
	// Reason is a code for why the node is in that phase.
	Reason string `json:"reason"`
	// Message explains the reason.
	Message string `json:"message,omitempty"`
}
