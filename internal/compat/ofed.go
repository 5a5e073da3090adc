package compat

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

const (
	nicPolicyFields = `global ofedDriver rdmaSharedDevicePlugin sriovDevicePlugin ibKubernetes secondaryNetwork nvIpam nicFeatureDiscovery
		docaTelemetryService nicConfigurationOperator spectrumXOperator nodeAffinity tolerations deploymentNodeAffinity deploymentTolerations`
	ofedDriverFields = `image repository version imagePullSecrets containerResources startupProbe livenessProbe readinessProbe env
		upgradePolicy certConfig repoConfig terminationGracePeriodSeconds forcePrecompiled`
	ofedPolicyPath = "spec.ofedDriver.upgradePolicy"
)

func (c *conversion) nicClusterPolicy(o manifest.Object) error {
	policy, driver, err := c.decodePolicy(o, "ofedDriver", nicPolicyFields, ofedDriverFields)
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
	c.name, c.spec.Compat = "ofed-driver", &v1alpha1.Compat{Nvidia: []string{"ofed"}}
	c.spec.DaemonSets = []v1alpha1.DaemonSetGroup{{
		Namespace: c.operatorNamespace(policy, "nvidia-network-operator"),
		Selector:  &v1alpha1.Selector{MatchExpressions: []v1alpha1.Requirement{{Key: "nvidia.com/ofed-driver", Operator: metav1.LabelSelectorOpExists}}},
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
	case p.Drain == nil && !p.AutoUpgrade:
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
