package witness

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
)

// History is all that happened in a cluster. Each list of versions is in the
// order of revision.
type History struct {
	Nodes      []Version[*corev1.Node]
	Pods       []Version[*corev1.Pod]
	DaemonSets []Version[*appsv1.DaemonSet]
	Revisions  []Version[*appsv1.ControllerRevision]
	Rollouts   []Version[*Rollout]
	Budgets    []Version[*policyv1.PodDisruptionBudget]
	// NodeBudgets and Maintenances are empty in a cluster without their CRDs.
	NodeBudgets  []Version[*NodeBudget]
	Maintenances []Version[*NodeMaintenance]
	// NodeBudgetReads are rollbook's lists and watches of NodeBudgets, in the order of arrival.
	NodeBudgetReads []Read
	// PVCs and Volumes are the PersistentVolumeClaims and PersistentVolumes.
	PVCs    []Version[*corev1.PersistentVolumeClaim]
	Volumes []Version[*corev1.PersistentVolume]
	// PVCsUnreadable is set if the API server refused to show rollbook a PVC or a PersistentVolume.
	PVCsUnreadable bool
	// Removals are rollbook's deletions and evictions, in the order of arrival.
	Removals []Removal
	// FirstRequestAt is when rollbook sent its first request. Its first lists showed it everything older, so lag does not excuse it
	// from knowing that.
	FirstRequestAt time.Time
	// ListedAt is when rollbook listed the rollouts, as it does each time that it starts.
	ListedAt []time.Time
	// Gaps describe what is missing from the history.
	Gaps []string
}

// Version is an object after one change.
type Version[T any] struct {
	Object T
	// Gone means that the change removed the object.
	Gone     bool
	Revision int64
	// Seen is when the witness learnt of it; zero if it was there from the start.
	Seen time.Time
	// Sent is when rollbook asked for this version of a node; zero if it did not.
	Sent time.Time
}

func (v Version[T]) byRollbook() bool { return !v.Sent.IsZero() }

// Read is a list or a watch of rollbook's.
type Read struct {
	Arrived time.Time
	// Refused is set if rollbook lacked the right, or the cluster the CRD.
	Refused bool
}

// Removal is a deletion or eviction of rollbook's that the API server carried out.
type Removal struct {
	Pod     types.UID
	Evicted bool
	// Arrived is later than Sent if a proxy delayed the request.
	Sent, Arrived, Answered time.Time
}
