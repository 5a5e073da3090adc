package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeRolloutSpec says what to upgrade, and how fast.
//
// +kubebuilder:validation:XValidation:rule="!has(self.waitFor) || self.mode in ['Drain', 'Replace']",message="applies only in modes Drain and Replace",fieldPath=".waitFor"
// +kubebuilder:validation:XValidation:rule="!has(self.validation) || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".validation"
// +kubebuilder:validation:XValidation:rule="[has(self.daemonSets), has(self.nodeVersion), has(self.maintenance)].exists_one(set, set)",message="needs exactly one of spec.daemonSets, spec.nodeVersion and spec.maintenance"
// +kubebuilder:validation:XValidation:rule="has(self.maintenance) == has(oldSelf.maintenance)",message="cannot be added or removed; create another rollout",fieldPath=".maintenance"
// +kubebuilder:validation:XValidation:rule="!has(self.maintenance) || self.mode == 'Drain'",message="must be Drain with maintenance",fieldPath=".mode"
// +kubebuilder:validation:XValidation:rule="!has(self.maintenance) || !has(self.waves) || size(self.waves) == 0",message="does not apply with maintenance",fieldPath=".waves"
// +kubebuilder:validation:XValidation:rule="!has(self.maintenance) || !has(self.prepare)",message="does not apply with maintenance",fieldPath=".prepare"
// +kubebuilder:validation:XValidation:rule="!has(self.maintenance) || !has(self.compat)",message="does not apply with maintenance",fieldPath=".compat"
// +kubebuilder:validation:XValidation:rule="!has(self.maintenance) || !has(self.topology) || !self.topology.exists(t, has(t.oneAtATime) && t.oneAtATime)",message="cannot have oneAtATime with maintenance",fieldPath=".topology"
// +kubebuilder:validation:XValidation:rule="has(self.nodeVersion) == has(oldSelf.nodeVersion)",message="cannot change between spec.daemonSets and spec.nodeVersion; create another rollout"
// +kubebuilder:validation:XValidation:rule="!has(self.nodeVersion) || self.mode != 'Observe'",message="cannot be Observe with nodeVersion",fieldPath=".mode"
// +kubebuilder:validation:XValidation:rule="!has(self.waves) || size(self.waves) == 0 || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".waves"
// +kubebuilder:validation:XValidation:rule="!has(self.topology) || size(self.topology) == 0 || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".topology"
// +kubebuilder:validation:XValidation:rule="!has(self.windows) || size(self.windows) == 0 || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".windows"
// +kubebuilder:validation:XValidation:rule="!has(self.gates) || size(self.gates) == 0 || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".gates"
// +kubebuilder:validation:XValidation:rule="!has(self.hooks) || size(self.hooks) == 0 || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".hooks"
// +kubebuilder:validation:XValidation:rule="!has(self.whileClaimed) || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".whileClaimed"
// +kubebuilder:validation:XValidation:rule="!has(self.prepare) || self.mode != 'Observe'",message="does not apply in mode Observe",fieldPath=".prepare"
// +kubebuilder:validation:XValidation:rule="!has(self.prepare) || !has(self.prepare.images) || !self.prepare.images || !has(self.nodeVersion) || !has(self.nodeVersion.agent)",message="has nothing to pull with nodeVersion.agent; use prepare.job",fieldPath=".prepare.images"
type NodeRolloutSpec struct {
	// DaemonSets are the DaemonSets to upgrade, as an ordered list of groups. When a pod is
	// outdated, rollbook replaces all pods of its group on that node, and then those of each later
	// group. The node is drained only once. Set one of daemonSets, nodeVersion and maintenance.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	DaemonSets []DaemonSetGroup `json:"daemonSets,omitempty"`

	// NodeVersion upgrades the nodes themselves, such as their kubelet or operating system. Set
	// one of daemonSets, nodeVersion and maintenance.
	NodeVersion *NodeVersion `json:"nodeVersion,omitempty"`

	// Maintenance upgrades nothing itself. It drains the nodes that people or operators ask for, and
	// holds them until they are released. Set one of daemonSets, nodeVersion and maintenance.
	Maintenance *Maintenance `json:"maintenance,omitempty"`

	// NodeSelector limits the rollout to these nodes. If it is absent or empty, all nodes match.
	NodeSelector *Selector `json:"nodeSelector,omitempty"`

	// Mode says how a node is prepared for its upgrade. Drain cordons and drains it first. Replace
	// upgrades it without a cordon or a drain. WhenDrained never evicts, and waits until the node
	// is empty. Observe changes nothing, and only reports on a rolling update that Kubernetes
	// performs.
	// +kubebuilder:default=Drain
	Mode Mode `json:"mode,omitempty"`

	// Paused stops the rollout. No new node starts, and a node that is being drained stays as it
	// is. A node whose pods are already being replaced, or whose version is being changed,
	// finishes.
	// +kubebuilder:default=false
	Paused bool `json:"paused,omitempty"`

	// MaxParallel is how many nodes may be upgraded at the same time: a number, or a percentage of
	// the selected nodes.
	// +kubebuilder:default=1
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxParallel *intstr.IntOrString `json:"maxParallel,omitempty"`

	// MaxUnavailable is how many selected nodes may be unavailable: a number or a percentage. A
	// node is unavailable if rollbook has claimed it, anyone has cordoned it, it is NotReady, or it
	// lacks a Ready pod of the rollout's DaemonSets.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MaxFailed is how many failed nodes are tolerated. The rollout halts while there are more.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxFailed int32 `json:"maxFailed,omitempty"`

	// CordonedNodes says what to do with a node that someone else cordoned. Defer leaves it until
	// it is uncordoned. Upgrade upgrades it. In both cases rollbook leaves the cordon in place.
	// +kubebuilder:default=Defer
	CordonedNodes CordonedNodes `json:"cordonedNodes,omitempty"`

	// Prepare pulls the images, or runs a Job, on each node before it is cordoned.
	Prepare *Prepare `json:"prepare,omitempty"`

	// Workloads limits how many replicas of an application are out at once, and names the pods
	// that must be interrupted together. It applies in mode Drain.
	// +kubebuilder:default={}
	Workloads *Workloads `json:"workloads,omitempty"`

	// WaitFor lets some pods, such as batch jobs, finish by themselves before their node is
	// drained.
	WaitFor *WaitFor `json:"waitFor,omitempty"`

	// Drain says which pods are evicted from a node, and what happens if that takes too long.
	// +kubebuilder:default={}
	Drain *Drain `json:"drain,omitempty"`

	// ReadyTimeout is how long a node may take to become healthy, from when its pod is deleted or
	// its version change begins. After that the node is Failed.
	// +kubebuilder:default="30m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a duration above zero, such as 90s, 10m or 72h"
	ReadyTimeout *metav1.Duration `json:"readyTimeout,omitempty"`

	// MinReady is how long the new pods must stay Ready before the node returns to service.
	// +kubebuilder:default="0s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration such as 0s, 90s or 10m"
	MinReady *metav1.Duration `json:"minReady,omitempty"`

	// MaxRestarts marks a node Failed if its new pod has restarted this many times and is not
	// Ready.
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	MaxRestarts int32 `json:"maxRestarts,omitempty"`

	// Validation adds checks that an upgraded node must pass before it returns to service.
	Validation *Validation `json:"validation,omitempty"`

	// Waves split the rollout into stages, such as a canary, which run in order. The nodes that are
	// in no wave are upgraded last.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	Waves []Wave `json:"waves,omitempty"`

	// Topology sets limits for each zone, rack or other group of nodes that share a label's value.
	// +kubebuilder:validation:MaxItems=4
	// +listType=map
	// +listMapKey=key
	Topology []Topology `json:"topology,omitempty"`

	// Windows are weekly maintenance windows. If there are any, a node starts only while one is
	// open.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	Windows []Window `json:"windows,omitempty"`

	// Gates are checks, such as a Prometheus query, that must all pass before each node starts.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	Gates []Gate `json:"gates,omitempty"`

	// Hooks run a Job or call a URL before and after each node. The before stages run in order,
	// and the after stages in reverse.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	Hooks []Hook `json:"hooks,omitempty"`

	// WhileClaimed is labels and annotations that each node has while rollbook works on it.
	WhileClaimed *WhileClaimed `json:"whileClaimed,omitempty"`

	// Notify sends a chat message when the rollout needs a person, and when a run ends.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	Notify []Notify `json:"notify,omitempty"`

	// Compat makes rollbook obey the labels and annotations of other tools.
	Compat *Compat `json:"compat,omitempty"`
}

// Mode says how a node is prepared for its upgrade.
// +kubebuilder:validation:Enum=Drain;Replace;WhenDrained;Observe
type Mode string

// The modes.
const (
	// ModeDrain cordons and drains a node, then replaces its pods.
	ModeDrain Mode = "Drain"
	// ModeReplace replaces pods without a cordon or a drain.
	ModeReplace Mode = "Replace"
	// ModeWhenDrained never evicts, and replaces pods once the node is empty.
	ModeWhenDrained Mode = "WhenDrained"
	// ModeObserve changes nothing, and reports on a rolling update that Kubernetes performs.
	ModeObserve Mode = "Observe"
)

// CordonedNodes says what to do with a node that someone else cordoned.
// +kubebuilder:validation:Enum=Defer;Upgrade
type CordonedNodes string

// The choices for cordonedNodes.
const (
	CordonedDefer   CordonedNodes = "Defer"
	CordonedUpgrade CordonedNodes = "Upgrade"
)

// DaemonSetGroup is a set of DaemonSets whose pods on a node are replaced together.
//
// +kubebuilder:validation:XValidation:rule="has(self.names) != has(self.selector)",message="needs exactly one of names and selector"
type DaemonSetGroup struct {
	// Namespace is the namespace of the DaemonSets.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Names lists the DaemonSets. A name that does not exist is ignored. Set either names or
	// selector.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +listType=set
	Names []string `json:"names,omitempty"`

	// Selector selects the DaemonSets by their own labels, not those of their pods. Set either
	// names or selector.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	Selector *Selector `json:"selector,omitempty"`

	// IgnoreLabels are pod template labels whose change does not cause an upgrade. With the
	// default, a new Helm chart version alone drains no node.
	// +kubebuilder:default={"helm.sh/chart"}
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=317
	// +listType=set
	// +optional
	IgnoreLabels []string `json:"ignoreLabels,omitzero"`

	// OrphanSelector selects pods without an owner that belong to this group. It is not needed for
	// pods that rollbook saw while one of the group's DaemonSets still owned them.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	OrphanSelector *Selector `json:"orphanSelector,omitempty"`

	// Orphans says when a pod without an owner is replaced. OnRequest waits for the annotation
	// rollbook.dev/upgrade-requested on its node. Replace treats it like any outdated pod.
	// +kubebuilder:default=OnRequest
	Orphans Orphans `json:"orphans,omitempty"`
}

// Orphans says when a pod without an owner is replaced.
// +kubebuilder:validation:Enum=OnRequest;Replace
type Orphans string

// The choices for orphans.
const (
	// OrphansOnRequest waits for the UpgradeRequested annotation on the node.
	OrphansOnRequest Orphans = "OnRequest"
	// OrphansReplace treats an orphan as outdated.
	OrphansReplace Orphans = "Replace"
)

// Validation is the checks that an upgraded node must pass, in addition to its new pods being
// Ready.
//
// +kubebuilder:validation:XValidation:rule="has(self.pods) || has(self.job)",message="needs pods or job"
type Validation struct {
	// Pods selects validation pods. At least one must be on the node, and all must have become
	// Ready after the upgrade. A pod that was already Ready before it is evicted once, so that it
	// runs again.
	Pods *PodSet `json:"pods,omitempty"`

	// Job is the pod template of a Job that must succeed on the node. It runs in rollbook's own
	// namespace.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Job *corev1.PodTemplateSpec `json:"job,omitempty"`
}

// PodSet selects pods in one namespace.
type PodSet struct {
	// Namespace is the namespace of the pods.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Selector selects the pods by their labels.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	Selector Selector `json:"selector"`
}

// Compat makes rollbook obey the labels and annotations of other tools.
type Compat struct {
	// Nvidia lists the drivers, gpu or ofed, for which rollbook obeys the labels and annotations of
	// NVIDIA's upgrade controller: skip, drain skip, upgrade requested and safe driver load.
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=gpu;ofed
	// +listType=set
	Nvidia []string `json:"nvidia,omitempty"`
}
