package compat

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

// Result is what one policy became.
type Result struct {
	// Rollout is nil if the policy upgrades nothing.
	Rollout  *v1alpha1.NodeRollout
	Warnings []string
}

// source is a kind that can be imported.
type source struct {
	kind      schema.GroupVersionKind
	variables variableRules
	convert   func(*conversion, manifest.Object) error
	// matches is set if only some objects of the kind are policies.
	matches func(manifest.Object) bool
}

var (
	clusterPolicyKind = schema.GroupVersionKind{Group: "nvidia.com", Version: "v1", Kind: "ClusterPolicy"}
	nvidiaDriverKind  = schema.GroupVersionKind{Group: "nvidia.com", Version: "v1alpha1", Kind: "NVIDIADriver"}
	nicNodePolicyKind = schema.GroupVersionKind{Group: "mellanox.com", Version: "v1alpha1", Kind: "NicNodePolicy"}

	sources = []source{
		{clusterPolicyKind, clusterPolicyVariables, (*conversion).clusterPolicy, nil},
		{nvidiaDriverKind, nvidiaDriverVariables, (*conversion).nvidiaDriver, nil},
		{schema.GroupVersionKind{Group: "mellanox.com", Version: "v1alpha1", Kind: "NicClusterPolicy"}, nicClusterPolicyVariables, (*conversion).nicClusterPolicy, nil},
		{nicNodePolicyKind, nicNodePolicyVariables, (*conversion).nicNodePolicy, nil},
		{schema.GroupVersionKind{Group: "upgrade.cattle.io", Version: "v1", Kind: "Plan"}, planVariables, (*conversion).plan, nil},
		{appsv1.SchemeGroupVersion.WithKind("DaemonSet"), kuredVariables, (*conversion).kured, isKured},
	}
)

// Importer converts the objects of one input. What a policy of NVIDIA's means depends on the others.
type Importer struct {
	namespace string
	gpu       gpuInput
	// nicNodeDrivers is set if a NicNodePolicy has a driver.
	nicNodeDrivers bool
	// configMaps are by name, and decodedConfigMaps by namespace and name. kured's flags can come from them.
	configMaps        map[string][]manifest.Object
	decodedConfigMaps map[string]*corev1.ConfigMap
}

// NewImporter returns the importer for these objects. namespace is where NVIDIA's
// operator runs, or empty to take it from the objects or the operator's default.
func NewImporter(objects []manifest.Object, namespace string) *Importer {
	in := &Importer{namespace: namespace, configMaps: map[string][]manifest.Object{}, decodedConfigMaps: map[string]*corev1.ConfigMap{}}
	for _, o := range objects {
		if o.GroupVersionKind == corev1.SchemeGroupVersion.WithKind("ConfigMap") {
			in.configMaps[o.Name] = append(in.configMaps[o.Name], o)
		}
		if !slices.Contains([]schema.GroupVersionKind{clusterPolicyKind, nvidiaDriverKind, nicNodePolicyKind}, o.GroupVersionKind) {
			continue
		}
		switch policy, err := manifest.Decode[operatorPolicy](o); {
		case err != nil:
			// Import reports it.
		case o.GroupVersionKind == clusterPolicyKind:
			in.gpu.addClusterPolicy(policy)
		case o.GroupVersionKind == nvidiaDriverKind:
			in.gpu.addDriver(policy)
		case policy.Spec["ofedDriver"] != nil:
			in.nicNodeDrivers = true
		}
	}
	return in
}

// Import converts one of the objects, or returns nil for one of another kind.
func (in *Importer) Import(o manifest.Object) (*Result, error) {
	for _, source := range sources {
		is, err := o.Is(source.kind)
		if !is && err == nil || source.matches != nil && !source.matches(o) {
			continue
		} else if err != nil {
			return nil, err
		}
		// All these tools upgrade a node that someone has cordoned.
		c := &conversion{Importer: in, spec: v1alpha1.NodeRolloutSpec{CordonedNodes: v1alpha1.CordonedUpgrade}}
		if err := c.checkVariables(o, source.variables); err != nil {
			return nil, o.Wrap(err)
		}
		if err := source.convert(c, o); err != nil {
			return nil, o.Wrap(err)
		}
		return c.result(), nil
	}
	return nil, nil
}

// conversion collects the spec and the warnings for one policy. name stays empty if the policy gives no rollout.
type conversion struct {
	*Importer
	name        string
	annotations map[string]string
	spec        v1alpha1.NodeRolloutSpec
	warnings    []string
	// variableFields are the policy's fields whose variables are copied into the rollout.
	variableFields []string
}

func (c *conversion) result() *Result {
	if c.name == "" {
		return &Result{Warnings: c.warnings}
	}
	if len(c.variableFields) > 0 {
		c.warn("the variables in %s are carried over; substitute them before the rollout is planned or applied", strings.Join(c.variableFields, ", "))
	}
	rollout := &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: c.name, Annotations: c.annotations}, Spec: c.spec}
	rollout.SetGroupVersionKind(manifest.RolloutKind)
	return &Result{Rollout: rollout, Warnings: c.warnings}
}

func (c *conversion) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// pause pauses the rollout. Use it when the other tool would upgrade nothing, because a rollout would start at once.
func (c *conversion) pause(cause string) {
	c.spec.Paused = true
	c.warn("%s, so the rollout is paused; take spec.paused out to let it run", cause)
}
