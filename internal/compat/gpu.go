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
	if err := cmp.Or(enabledErr, perPoolErr, managerErr, policyErr); err != nil {
		return err
	}
	if *enabled != nil && !**enabled {
		c.warn("spec.driver.enabled is false, so the operator runs no driver to upgrade; passed over")
		return nil
	}
	namespace := c.operatorNamespace(policy, "gpu-operator")
	c.name, c.spec.Compat = "gpu-driver", &v1alpha1.Compat{Nvidia: []string{"gpu"}}
	c.spec.DaemonSets = []v1alpha1.DaemonSetGroup{{Namespace: namespace, Selector: labelled("app.kubernetes.io/component", "nvidia-driver")}}
	c.spec.Validation = &v1alpha1.Validation{Pods: &v1alpha1.PodSet{Namespace: namespace, Selector: *labelled("app", "nvidia-operator-validator")}}
	p.MaxUnavailable = cmp.Or(p.MaxUnavailable, new(intstr.FromString("25%")))
	if err := cmp.Or(c.commonSettings(gpuPolicyPath, p), c.gpuDrain(p)); err != nil {
		return err
	}
	if *perPool {
		c.warn("spec.driver.useNvidiaDriverCRD is true, and the NVIDIADriver resources were not read; this one rollout takes all their DaemonSets, so turn autoUpgrade off in each")
	}
	if p.SafeLoad {
		c.warn("%s.safeLoad is the Network Operator's field, and was not read", gpuPolicyPath)
	}
	on := slices.DeleteFunc([]string{"ENABLE_GPU_POD_EVICTION", "ENABLE_AUTO_DRAIN"}, func(name string) bool {
		return slices.ContainsFunc(manager.Env, func(v corev1.EnvVar) bool { return v.Name == name && v.Value == "false" })
	})
	if len(on) > 0 {
		c.warn(`set %s to "false" in spec.driver.manager.env, or the driver's init container evicts pods and uncordons the node by itself`, strings.Join(on, " and "))
	}
	return nil
}

// gpuDrain converts podDeletion or drain. The operator tries the first and falls back on the second, but a rollout has only one set of rules.
func (c *conversion) gpuDrain(p *upgradePolicy) error {
	field, deletion := gpuPolicyPath+".podDeletion", cmp.Or(p.PodDeletion, &evictionRules{})
	if p.GPUPodDeletion != nil {
		if p.PodDeletion != nil {
			return errors.New(gpuPolicyPath + ": podDeletion and gpuPodDeletion are two names for one setting; keep one")
		}
		field, deletion = gpuPolicyPath+".gpuPodDeletion", p.GPUPodDeletion
	}
	only := &v1alpha1.PodFilter{Resources: []string{"nvidia.com/gpu*", "nvidia.com/mig-*"}, ClaimDrivers: []string{"gpu.nvidia.com"}}
	if p.Drain == nil || p.Drain.Enable == nil || !*p.Drain.Enable {
		c.drain(field, *deletion, only)
		return nil
	}
	err := c.enabledDrain(gpuPolicyPath+".drain", p.Drain, only)
	c.warn("%s.drain.enable is true, so each node is drained; the operator drains one only if evicting its GPU pods fails. Use spec.drain.only to evict no more than those", gpuPolicyPath)
	if deletion.Force && !p.Drain.Force || deletion.DeleteEmptyDir && !p.Drain.DeleteEmptyDir {
		c.warn("%s permits more than drain does, and was not carried over: its force and deleteEmptyDir would apply to pods without a GPU too", field)
	}
	return err
}
