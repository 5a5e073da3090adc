package compat

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

const (
	clusterPolicyFields = `operator daemonsets driver toolkit devicePlugin dcgmExporter dcgm nodeStatusExporter gfd mig migManager
		psp psa validator gds gdrcopy sandboxWorkloads vfioManager sandboxDevicePlugin vgpuManager vgpuDeviceManager cdi kataManager
		ccManager hostPaths kataSandboxDevicePlugin`
	gpuDriverFields = `useNvidiaDriverCRD usePrecompiled useOpenKernelModules kernelModuleType enabled startupProbe livenessProbe
		readinessProbe rdma upgradePolicy repository image version imagePullPolicy imagePullSecrets manager resources args env
		repoConfig certConfig licensingConfig virtualTopology kernelModuleConfig secretEnv hostNetwork`
	gpuPolicyPath = "spec.driver.upgradePolicy"
)

var clusterPolicyVariables = newVariableRules(`spec\.(driver\.(enabled|useNvidiaDriverCRD|upgradePolicy)|sandboxWorkloads\.enabled|(driver|sandboxWorkloads)$)`, noField)

type driverManager struct {
	Repository       string          `json:"repository"`
	Image            string          `json:"image"`
	Version          string          `json:"version"`
	ImagePullPolicy  string          `json:"imagePullPolicy"`
	ImagePullSecrets []string        `json:"imagePullSecrets"`
	Env              []corev1.EnvVar `json:"env"`
}

func (c *conversion) clusterPolicy(o manifest.Object) error {
	policy, driver, err := c.decodePolicy(o, "driver", clusterPolicyFields, gpuDriverFields)
	if err != nil {
		return err
	}
	enabled, enabledErr := manifest.DecodeField[*bool]("spec.driver.enabled", driver["enabled"])
	perPool, perPoolErr := manifest.DecodeField[bool]("spec.driver.useNvidiaDriverCRD", driver["useNvidiaDriverCRD"])
	manager, managerErr := manifest.DecodeField[driverManager]("spec.driver.manager", driver["manager"])
	p, policyErr := manifest.DecodeField[upgradePolicy](gpuPolicyPath, driver["upgradePolicy"])
	sandbox, sandboxErr := manifest.DecodeField[section]("spec.sandboxWorkloads", policy.Spec["sandboxWorkloads"])
	if err := cmp.Or(enabledErr, perPoolErr, managerErr, policyErr, sandboxErr); err != nil {
		return err
	}
	// With useNvidiaDriverCRD the operator runs the NVIDIADrivers, whatever driver.enabled says.
	switch {
	case !*perPool && *enabled != nil && !**enabled:
		c.warn("spec.driver.enabled is false, so the operator runs no driver to upgrade; passed over")
		return nil
	case *perPool && c.gpu.ownPolicies:
		c.warn("spec.driver.useNvidiaDriverCRD is true, so each NVIDIADriver became a rollout; the operator does not use %s for them", gpuPolicyPath)
		return nil
	case *perPool && c.gpu.hasDrivers:
		c.warn("no NVIDIADriver has spec.upgradePolicy or spec.default, so one rollout with this policy takes them all, as before GPU Operator 26.7; " +
			"from that release on each has a policy of its own, which is on by default, so import what kubectl get -o yaml prints")
	case *perPool:
		c.warn("spec.driver.useNvidiaDriverCRD is true, and the input has no NVIDIADriver, so one rollout takes all their DaemonSets; " +
			"from GPU Operator 26.7 on each has a policy of its own, which is on by default, so add them to the input")
	}
	if string((*sandbox)["enabled"]) == "true" {
		c.pause("the operator upgrades no driver while spec.sandboxWorkloads.enabled is true")
	}
	err = c.gpuRollout("gpu-driver", c.operatorNamespace("gpu-operator", policy), gpuPolicyPath, p)
	if !*perPool || !c.gpu.hasDrivers {
		c.checkManager("spec.driver.manager", manager)
	}
	return err
}

// gpuRollout converts the upgradePolicy at path.
func (c *conversion) gpuRollout(name, namespace, path string, p *upgradePolicy) error {
	c.name, c.spec.Compat = name, &v1alpha1.Compat{Nvidia: []string{"gpu"}}
	// No label of a DaemonSet names its NVIDIADriver.
	c.spec.DaemonSets = []v1alpha1.DaemonSetGroup{{Namespace: namespace, Selector: labelled("app.kubernetes.io/component", "nvidia-driver")}}
	c.spec.Validation = &v1alpha1.Validation{Pods: &v1alpha1.PodSet{Namespace: namespace, Selector: *labelled("app", "nvidia-operator-validator")}}
	p.MaxUnavailable = cmp.Or(p.MaxUnavailable, new(intstr.FromString("25%")))
	if p.SafeLoad {
		c.warn("%s.safeLoad is the Network Operator's field, and was not read", path)
	}
	return cmp.Or(c.commonSettings(path, p), c.gpuDrain(path, p))
}

// checkManager warns unless the driver's init container is told to leave the node's pods alone.
func (c *conversion) checkManager(path string, manager *driverManager) {
	on := slices.DeleteFunc([]string{"ENABLE_GPU_POD_EVICTION", "ENABLE_AUTO_DRAIN"}, func(name string) bool {
		return slices.ContainsFunc(manager.Env, func(v corev1.EnvVar) bool { return v.Name == name && v.Value == "false" })
	})
	if len(on) > 0 {
		c.warn(`set %s to "false" in %s.env, or the driver's init container evicts pods and uncordons the node by itself`, strings.Join(on, " and "), path)
	}
}

// gpuDrain converts podDeletion or drain. The operator tries the first and falls back on the second, but a rollout has only one set of rules.
func (c *conversion) gpuDrain(path string, p *upgradePolicy) error {
	field, deletion := path+".podDeletion", cmp.Or(p.PodDeletion, &evictionRules{})
	if p.GPUPodDeletion != nil {
		if p.PodDeletion != nil {
			return errors.New(path + ": podDeletion and gpuPodDeletion are two names for one setting; keep one")
		}
		field, deletion = path+".gpuPodDeletion", p.GPUPodDeletion
	}
	only := &v1alpha1.PodFilter{Resources: []string{"nvidia.com/gpu*", "nvidia.com/mig-*"}, ClaimDrivers: []string{"gpu.nvidia.com"}}
	if p.Drain == nil || p.Drain.Enable == nil || !*p.Drain.Enable {
		return c.drain(field, *deletion, only)
	}
	err := c.enabledDrain(path+".drain", p.Drain, only)
	c.warn("%s.drain.enable is true, so each node is drained; the operator drains one only if evicting its GPU pods fails. Use spec.drain.only to evict no more than those", path)
	if deletion.Force && !p.Drain.Force || deletion.DeleteEmptyDir && !p.Drain.DeleteEmptyDir {
		c.warn("%s permits more than drain does, and was not carried over: its force and deleteEmptyDir would apply to pods without a GPU too", field)
	}
	return err
}
