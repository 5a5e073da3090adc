package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeVersion upgrades the nodes themselves, in place. Control-plane nodes go first, one at a time.
// The upgrade of one node, called the step, is done by a Job or by an agent on the node.
//
// +kubebuilder:validation:XValidation:rule="has(self.job) != has(self.agent)",message="needs exactly one of job and agent"
// +kubebuilder:validation:XValidation:rule="self.when != 'RebootRequired' || self.verify == 'Reboot'",message="must be Reboot with when: RebootRequired",fieldPath=".verify"
// +kubebuilder:validation:XValidation:rule="self.when != 'RebootRequired' || !has(self.version)",message="cannot be set with when: RebootRequired",fieldPath=".version"
// +kubebuilder:validation:XValidation:rule="self.newNodes != 'Skip' || self.verify != 'Kubelet'",message="cannot be Skip with verify: Kubelet",fieldPath=".newNodes"
type NodeVersion struct {
	// Version is the version to install. You can set the rollout's annotation
	// rollbook.dev/inplace-upgrade-to instead. If verify is Reboot or Step, the version can be any
	// name, and each new name upgrades the nodes again.
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`

	// Verify says how rollbook knows that a node's upgrade worked. Kubelet waits for the kubelet to
	// report the version. Reboot waits for a new boot ID. Step trusts the result of the Job or the
	// agent.
	// +kubebuilder:default=Kubelet
	Verify Verify `json:"verify,omitempty"`

	// When says which nodes are upgraded. Outdated takes those that lack the version.
	// RebootRequired takes those that ask with the annotation rollbook.dev/reboot-required, each
	// time that they ask. It needs verify: Reboot, and no version.
	// +kubebuilder:default=Outdated
	When When `json:"when,omitempty"`

	// NewNodes says what to do with a node that was created after the version was set. Upgrade
	// treats it like any other. Skip takes it to be up to date, and needs verify: Reboot or Step.
	// +kubebuilder:default=Upgrade
	NewNodes NewNodes `json:"newNodes,omitempty"`

	// AllowSkew allows a downgrade, or skipping a minor version.
	// +kubebuilder:default=false
	AllowSkew bool `json:"allowSkew,omitempty"`

	// Job is the pod template of a Job that upgrades one node. It runs on each node, in rollbook's
	// own namespace. Set either job or agent.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Job *corev1.PodTemplateSpec `json:"job,omitempty"`

	// Agent, set to {}, leaves the upgrade to a program on the node, which rollbook instructs
	// through annotations. Set either job or agent.
	Agent *Agent `json:"agent,omitempty"`

	// RetryAfter is how long to wait before a failed upgrade of a node is tried again. The node
	// stays claimed meanwhile.
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration such as 90s or 5m"
	RetryAfter *metav1.Duration `json:"retryAfter,omitempty"`

	// MaxAttempts is how many times a node's upgrade is tried. To try again after that, run
	// rollbook retry.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	MaxAttempts int32 `json:"maxAttempts,omitempty"`
}

// Agent leaves the upgrade to a program on the node. It has no settings.
type Agent struct{}

// When says which nodes are upgraded.
// +kubebuilder:validation:Enum=Outdated;RebootRequired
type When string

// The choices for when.
const (
	WhenOutdated       When = "Outdated"
	WhenRebootRequired When = "RebootRequired"
)

// NewNodes says what to do with a node that was created after the version was set.
// +kubebuilder:validation:Enum=Upgrade;Skip
type NewNodes string

// The choices for newNodes.
const (
	NewNodesUpgrade NewNodes = "Upgrade"
	NewNodesSkip    NewNodes = "Skip"
)

// Verify says how rollbook knows that a node's upgrade worked.
// +kubebuilder:validation:Enum=Kubelet;Reboot;Step
type Verify string

// The choices for verify.
const (
	// VerifyKubelet waits for the kubelet to report the version.
	VerifyKubelet Verify = "Kubelet"
	// VerifyReboot waits for a new boot ID.
	VerifyReboot Verify = "Reboot"
	// VerifyStep trusts the result of the Job or the agent.
	VerifyStep Verify = "Step"
)
