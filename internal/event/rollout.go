package event

import (
	"slices"
	"time"
)

// Rollout is the fact that a NodeRollout was seen.
type Rollout struct {
	Ref        `cbor:"1,keyasint"`
	Generation int64 `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	Created    Time  `cbor:"3,keyasint,omitzero" json:"created,omitzero"`
	Deleting   bool  `cbor:"4,keyasint,omitzero" json:"deleting,omitzero"`
	// HasFinalizer is set if the rollout has rollbook's finalizer.
	HasFinalizer bool `cbor:"5,keyasint,omitzero" json:"finalized,omitzero"`
	// Invalid says what is wrong with the spec, if the API server accepted one that rollbook cannot use.
	Invalid  string          `cbor:"6,keyasint,omitzero" json:"invalid,omitzero"`
	Spec     Spec            `cbor:"7,keyasint,omitzero" json:"spec,omitzero"`
	Controls ControlRequests `cbor:"8,keyasint,omitzero" json:"asks,omitzero"`
	// Manager is the field manager that last wrote to the spec.
	Manager string `cbor:"9,keyasint,omitzero" json:"manager,omitzero"`
	// FirstRevisions is what the rollout's status had when this journal first saw it. An earlier journal has written that.
	FirstRevisions RevisionHistories `cbor:"10,keyasint,omitzero" json:"firstRevisions,omitzero"`
}

// Kind implements Object.
func (*Rollout) Kind() Kind { return Rollouts }

// Mode is spec.mode: how a node is prepared for its upgrade.
type Mode string

// The modes.
const (
	Drain       Mode = "Drain"
	Replace     Mode = "Replace"
	WhenDrained Mode = "WhenDrained"
	Observe     Mode = "Observe"
)

// Spec is a NodeRollout's spec with every default filled in, so that the journal means the same to
// a later release with other defaults.
type Spec struct {
	Groups         []Group  `cbor:"1,keyasint,omitzero" json:"groups,omitzero"`
	NodeSelector   Selector `cbor:"2,keyasint,omitzero" json:"nodeSelector,omitzero"`
	Mode           Mode     `cbor:"3,keyasint,omitzero" json:"mode,omitzero"`
	Paused         bool     `cbor:"4,keyasint,omitzero" json:"paused,omitzero"`
	MaxParallel    Amount   `cbor:"5,keyasint,omitzero" json:"maxParallel,omitzero"`
	MaxUnavailable Amount   `cbor:"6,keyasint,omitzero" json:"maxUnavailable,omitzero"`
	MaxFailed      int      `cbor:"7,keyasint,omitzero" json:"maxFailed"`
	// UpgradeCordoned is cordonedNodes: Upgrade.
	UpgradeCordoned bool           `cbor:"8,keyasint,omitzero" json:"upgradeCordoned,omitzero"`
	WaitFor         *WaitFor       `cbor:"9,keyasint,omitzero" json:"waitFor,omitzero"`
	Drain           DrainRules     `cbor:"10,keyasint,omitzero" json:"drain,omitzero"`
	ReadyTimeout    time.Duration  `cbor:"11,keyasint,omitzero" json:"readyTimeout,omitzero"`
	MinReady        time.Duration  `cbor:"12,keyasint,omitzero" json:"minReady,omitzero"`
	MaxRestarts     int            `cbor:"13,keyasint,omitzero" json:"maxRestarts,omitzero"`
	Validation      *PodSet        `cbor:"14,keyasint,omitzero" json:"validation,omitzero"`
	Nvidia          []NvidiaDriver `cbor:"15,keyasint,omitzero" json:"nvidia,omitzero"`
	// Version is set instead of Groups.
	Version *VersionSpec `cbor:"16,keyasint,omitzero" json:"version,omitzero"`
	// ValidationJob is the hash of validation.job.
	ValidationJob string     `cbor:"17,keyasint,omitzero" json:"validationJob,omitzero"`
	Waves         []Wave     `cbor:"18,keyasint,omitzero" json:"waves,omitzero"`
	Topology      []Topology `cbor:"19,keyasint,omitzero" json:"topology,omitzero"`
	Windows       []Window   `cbor:"20,keyasint,omitzero" json:"windows,omitzero"`
	Gates         []Gate     `cbor:"21,keyasint,omitzero" json:"gates,omitzero"`
	Prepare       *Prepare   `cbor:"22,keyasint,omitzero" json:"prepare,omitzero"`
	// WorkloadLimit is workloads.maxUnavailable, or zero if that is off.
	WorkloadLimit Amount `cbor:"23,keyasint,omitzero" json:"workloadLimit,omitzero"`
	// Together is workloads.together.
	Together     []string      `cbor:"24,keyasint,omitzero" json:"together,omitzero"`
	Hooks        []Hook        `cbor:"25,keyasint,omitzero" json:"hooks,omitzero"`
	WhileClaimed *WhileClaimed `cbor:"26,keyasint,omitzero" json:"whileClaimed,omitzero"`
	Notify       []Notify      `cbor:"27,keyasint,omitzero" json:"notify,omitzero"`
	// References is a hash of the credentials and the kinds of object that the spec names. It is empty if there are none.
	References string `cbor:"28,keyasint,omitzero" json:"references,omitzero"`
	// Maintenance is set instead of Groups and Version.
	Maintenance *MaintenanceSpec `cbor:"29,keyasint,omitzero" json:"maintenance,omitzero"`
}

// Group is a set of DaemonSets whose pods are replaced together.
type Group struct {
	Namespace      string    `cbor:"1,keyasint,omitzero" json:"namespace,omitzero"`
	Names          []string  `cbor:"2,keyasint,omitzero" json:"names,omitzero"`
	Selector       *Selector `cbor:"3,keyasint,omitzero" json:"selector,omitzero"`
	IgnoreLabels   []string  `cbor:"4,keyasint,omitzero" json:"ignoreLabels,omitzero"`
	OrphanSelector *Selector `cbor:"5,keyasint,omitzero" json:"orphanSelector,omitzero"`
	// ReplaceOrphans is orphans: Replace.
	ReplaceOrphans bool `cbor:"6,keyasint,omitzero" json:"replaceOrphans,omitzero"`
}

// Matches reports whether the group selects a DaemonSet of its namespace, by name or by label.
func (g Group) Matches(ds *DaemonSet) bool {
	return slices.Contains(g.Names, ds.Name) || g.Selector.Matches(ds.Labels)
}

// Amount is a number, or a percentage of the selected nodes or of a workload's replicas.
type Amount struct {
	Value   int  `cbor:"1,keyasint,omitzero" json:"value"`
	Percent bool `cbor:"2,keyasint,omitzero" json:"percent,omitzero"`
}

// Of returns the number. A percentage rounds down, to at least 1.
func (a Amount) Of(selected int) int {
	if !a.Percent {
		return a.Value
	}
	return max(1, selected*a.Value/100)
}

// WaitFor selects pods that may finish by themselves before the drain.
type WaitFor struct {
	Pods   *Selector `cbor:"1,keyasint,omitzero" json:"pods,omitzero"`
	Cordon bool      `cbor:"2,keyasint,omitzero" json:"cordon"`
	// Timeout is 0 for no limit.
	Timeout time.Duration `cbor:"3,keyasint,omitzero" json:"timeout,omitzero"`
	// Annotations are sorted, and each is key=value.
	Annotations []string `cbor:"4,keyasint,omitzero" json:"annotations,omitzero"`
}

// Matches reports whether the pod is one to wait for. w may be nil.
func (w *WaitFor) Matches(p *Pod) bool {
	return w != nil && (w.Pods.Matches(p.Labels) || slices.ContainsFunc(p.Annotations, func(a string) bool { return slices.Contains(w.Annotations, a) }))
}

// DrainRules is spec.drain: which pods are evicted, and what happens if that takes too long.
type DrainRules struct {
	Only               *PodFilter    `cbor:"1,keyasint,omitzero" json:"only,omitzero"`
	Except             *Selector     `cbor:"2,keyasint,omitzero" json:"except,omitzero"`
	DeleteEmptyDirData bool          `cbor:"3,keyasint,omitzero" json:"deleteEmptyDirData,omitzero"`
	Force              bool          `cbor:"4,keyasint,omitzero" json:"force,omitzero"`
	Timeout            time.Duration `cbor:"5,keyasint,omitzero" json:"timeout,omitzero"`
	// FailOnTimeout is onTimeout: Fail.
	FailOnTimeout bool          `cbor:"6,keyasint,omitzero" json:"failOnTimeout,omitzero"`
	Rules         []DrainRule   `cbor:"7,keyasint,omitzero" json:"rules,omitzero"`
	Delay         time.Duration `cbor:"8,keyasint,omitzero" json:"delay,omitzero"`
}

// DrainRule is one entry of drain.rules. Namespaces or Pods may be absent, and then does not narrow the rule.
type DrainRule struct {
	Namespaces []string    `cbor:"1,keyasint,omitzero" json:"namespaces,omitzero"`
	Pods       *Selector   `cbor:"2,keyasint,omitzero" json:"pods,omitzero"`
	Action     DrainAction `cbor:"3,keyasint,omitzero" json:"action,omitzero"`
	Order      int         `cbor:"4,keyasint,omitzero" json:"order,omitzero"`
}

// Matches reports whether the rule selects the pod.
func (r DrainRule) Matches(p *Pod) bool {
	return (r.Namespaces == nil || slices.Contains(r.Namespaces, p.Namespace)) && (r.Pods == nil || r.Pods.Matches(p.Labels))
}

// DrainAction is how a pod leaves its node.
type DrainAction string

// The actions of a drain rule.
const (
	DrainEvict DrainAction = "Evict"
	DrainForce DrainAction = "Force"
	DrainAwait DrainAction = "Await"
)

// PodFilter matches a pod if at least one of its fields does.
type PodFilter struct {
	Pods *Selector `cbor:"1,keyasint,omitzero" json:"pods,omitzero"`
	// Resources are patterns in which * matches any sequence of characters.
	Resources      []string `cbor:"2,keyasint,omitzero" json:"resources,omitzero"`
	RuntimeClasses []string `cbor:"3,keyasint,omitzero" json:"runtimeClasses,omitzero"`
	ClaimDrivers   []string `cbor:"4,keyasint,omitzero" json:"claimDrivers,omitzero"`
}

// PodSet is the pods of a namespace that match a selector.
type PodSet struct {
	Namespace string    `cbor:"1,keyasint,omitzero" json:"namespace,omitzero"`
	Selector  *Selector `cbor:"2,keyasint,omitzero" json:"selector,omitzero"`
}

// Contains reports whether the pod is in the set. s may be nil.
func (s *PodSet) Contains(p *Pod) bool {
	return s != nil && p.Namespace == s.Namespace && s.Selector.Matches(p.Labels)
}
