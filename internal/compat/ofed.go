package compat

import (
	"cmp"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

const (
	nicPolicyFields = `global ofedDriver rdmaSharedDevicePlugin sriovDevicePlugin ibKubernetes secondaryNetwork nvIpam nicFeatureDiscovery
		docaTelemetryService nicConfigurationOperator spectrumXOperator nodeAffinity tolerations deploymentNodeAffinity deploymentTolerations`
	nicNodePolicyFields = `ofedDriver rdmaSharedDevicePlugin sriovDevicePlugin nodeSelector labels annotations tolerations`
	ofedDriverFields    = `image repository version imagePullSecrets containerResources startupProbe livenessProbe readinessProbe env
		upgradePolicy certConfig repoConfig terminationGracePeriodSeconds forcePrecompiled`
	ofedPolicyPath = "spec.ofedDriver.upgradePolicy"
)

const ofedSettings = `spec\.ofedDriver($|\.upgradePolicy)`

var (
	nicClusterPolicyVariables = newVariableRules(ofedSettings, noField)
	nicNodePolicyVariables    = newVariableRules(ofedSettings, `metadata\.name$`)
)

// ownedBy returns the label with which the operator tells the DaemonSets of its policies apart.
func ownedBy(owner string) map[string]v1alpha1.LabelValue {
	return map[string]v1alpha1.LabelValue{"ds-owner": v1alpha1.LabelValue(owner)}
}

func (c *conversion) nicClusterPolicy(o manifest.Object) error {
	// A release that has no NicNodePolicy does not set the label.
	if !c.nicNodeDrivers {
		return c.ofedRollout(o, "ofed-driver", nicPolicyFields, nil)
	}
	return c.ofedRollout(o, "ofed-driver", nicPolicyFields, ownedBy("NicClusterPolicy"))
}

func (c *conversion) nicNodePolicy(o manifest.Object) error {
	if o.Name == "" {
		return errors.New("metadata.name: is required")
	}
	return c.ofedRollout(o, "ofed-driver-"+o.Name, nicNodePolicyFields, ownedBy("nnp-"+o.Name))
}

// ofedRollout converts either kind of policy into a rollout of the driver's DaemonSets that have the owner's label.
func (c *conversion) ofedRollout(o manifest.Object, name, specFields string, owner map[string]v1alpha1.LabelValue) error {
	policy, driver, err := c.decodePolicy(o, "ofedDriver", specFields, ofedDriverFields)
	if err != nil {
		return err
	}
	if driver == nil {
		c.warn("there is no spec.ofedDriver, so the operator runs no driver to upgrade; passed over")
		return nil
	}
	p, err := manifest.DecodeField[upgradePolicy](ofedPolicyPath, driver["upgradePolicy"])
	if err != nil {
		return err
	}
	c.name, c.spec.Compat = name, &v1alpha1.Compat{Nvidia: []string{"ofed"}}
	c.spec.DaemonSets = []v1alpha1.DaemonSetGroup{{
		Namespace: c.operatorNamespace("nvidia-network-operator", policy),
		Selector: &v1alpha1.Selector{
			MatchLabels:      owner,
			MatchExpressions: []v1alpha1.Requirement{{Key: "nvidia.com/ofed-driver", Operator: metav1.LabelSelectorOpExists}},
		},
	}}
	if err := c.commonSettings(ofedPolicyPath, p); err != nil {
		return err
	}
	if p.SafeLoad {
		c.warn("%s.safeLoad must go when autoUpgrade does, since the operator accepts it only with that; the first load on a new node is then not drained", ofedPolicyPath)
	}
	if cmp.Or(p.PodDeletion, p.GPUPodDeletion) != nil {
		c.warn("%s.podDeletion is the GPU Operator's field, and was not read", ofedPolicyPath)
	}
	switch {
	case p.Drain == nil && !p.isOn():
		// Nobody configured upgrades in this policy. Draining is the safe choice, because reloading the driver can cut any pod's network.
		c.warn("%s has no drain; the rollout drains each node, as it does by default", ofedPolicyPath)
	case p.Drain == nil || p.Drain.Enable != nil && !*p.Drain.Enable:
		c.spec.Mode = v1alpha1.ModeReplace
		c.warn("%s enables no drain, so the mode is Replace, which does not cordon as the operator does; pods lose their network while the driver reloads", ofedPolicyPath)
	default:
		return c.enabledDrain(ofedPolicyPath+".drain", p.Drain, &v1alpha1.PodFilter{})
	}
	return nil
}
