package compat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

const (
	nvidiaDriverFields = `default driverType usePrecompiled useOpenKernelModules kernelModuleType startupProbe livenessProbe readinessProbe
		rdma gds gdrcopy repository image version imagePullPolicy imagePullSecrets manager resources args env repoConfig certConfig
		licensingConfig virtualTopologyConfig kernelModuleConfig secretEnv upgradePolicy nodeSelector nodeAffinity labels annotations
		tolerations priorityClassName podSecurityContext hostNetwork`
	// driverOwnerLabel is on each GPU node since GPU Operator 26.7, and names the node's NVIDIADriver.
	driverOwnerLabel = "nvidia.com/gpu-operator.driver.owner"
)

var nvidiaDriverVariables = newVariableRules(`spec\.(default|driverType|upgradePolicy)`, `metadata\.name$|spec\.nodeSelector`)

// gpuInput is what the input as a whole says of the GPU Operator. Whose upgradePolicy applies to an NVIDIADriver's
// nodes depends on the operator's release: its own since 26.7, and the ClusterPolicy's before.
type gpuInput struct {
	// clusterPolicy is nil if the input has none.
	clusterPolicy *operatorPolicy
	// usesDrivers is the ClusterPolicy's useNvidiaDriverCRD.
	usesDrivers bool
	hasDrivers  bool
	// ownPolicies is set if an NVIDIADriver has a field that came with 26.7. The API server fills in one of them, spec.default.
	ownPolicies bool
}

func (in *gpuInput) addClusterPolicy(policy *operatorPolicy) {
	var driver struct {
		UseCRD bool `json:"useNvidiaDriverCRD"`
	}
	// The ClusterPolicy's own conversion reports a wrong value.
	_ = json.Unmarshal(policy.Spec["driver"], &driver)
	in.clusterPolicy, in.usesDrivers = policy, driver.UseCRD
}

func (in *gpuInput) addDriver(driver *operatorPolicy) {
	in.hasDrivers = true
	in.ownPolicies = in.ownPolicies || driver.Spec["default"] != nil || driver.Spec["upgradePolicy"] != nil
}

func (c *conversion) nvidiaDriver(o manifest.Object) error {
	driver, err := manifest.Decode[operatorPolicy](o)
	if err != nil {
		return err
	}
	driverType, typeErr := manifest.DecodeField[string]("spec.driverType", driver.Spec["driverType"])
	_, defaultErr := manifest.DecodeField[bool]("spec.default", driver.Spec["default"])
	nodes, nodesErr := manifest.DecodeField[map[string]v1alpha1.LabelValue]("spec.nodeSelector", driver.Spec["nodeSelector"])
	manager, managerErr := manifest.DecodeField[driverManager]("spec.manager", driver.Spec["manager"])
	p, policyErr := manifest.DecodeField[upgradePolicy]("spec.upgradePolicy", driver.Spec["upgradePolicy"])
	if err := cmp.Or(c.checkFields("spec", driver.Spec, nvidiaDriverFields), typeErr, defaultErr, nodesErr, managerErr, policyErr); err != nil {
		return err
	}
	switch {
	case o.Name == "":
		return errors.New("metadata.name: is required")
	case *driverType == "vgpu-host-manager":
		c.warn("spec.driverType is vgpu-host-manager, which the operator does not upgrade; passed over")
		return nil
	case *driverType != "" && *driverType != "gpu" && *driverType != "vgpu":
		return fmt.Errorf("spec.driverType: %q is not gpu, vgpu or vgpu-host-manager", *driverType)
	case c.gpu.clusterPolicy != nil && !c.gpu.usesDrivers:
		c.warn("the ClusterPolicy's spec.driver.useNvidiaDriverCRD is not true, so the operator runs no driver for it; passed over")
		return nil
	case c.gpu.clusterPolicy != nil && !c.gpu.ownPolicies:
		c.warn("rollout gpu-driver covers its nodes")
		c.checkManager("spec.manager", manager)
		return nil
	}
	if c.gpu.ownPolicies {
		c.spec.NodeSelector = labelled(driverOwnerLabel, v1alpha1.LabelValue(o.Name))
		// The operator has applied spec.nodeSelector, so that is not copied.
		c.variableFields = slices.DeleteFunc(c.variableFields, func(field string) bool { return strings.HasPrefix(field, "spec.nodeSelector") })
	} else {
		c.spec.NodeSelector = &v1alpha1.Selector{MatchLabels: *nodes}
		c.warn("there is no spec.upgradePolicy, so the rollout has the defaults of GPU Operator 26.7; an earlier release uses the ClusterPolicy's, so add that to the input")
	}
	p.AutoUpgrade = cmp.Or(p.AutoUpgrade, new(true))
	err = c.gpuRollout("gpu-driver-"+o.Name, c.operatorNamespace("gpu-operator", driver, c.gpu.clusterPolicy), "spec.upgradePolicy", p)
	c.checkManager("spec.manager", manager)
	return err
}
