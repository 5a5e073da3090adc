package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func limitOfOne(name corev1.ResourceName) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse("1")}}
}

// addResourceClaim creates a ResourceClaim that is allocated a device of the DRA driver. It returns a template
// edit that makes a pod use it.
func (c *cluster) addResourceClaim(name, draDriver string) func(*corev1.PodTemplateSpec) {
	c.t.Helper()
	c.must(c.AddNamespace(c.ctx, apps))
	resourceClaims := c.Client.ResourceV1().ResourceClaims(apps)
	resourceClaim, err := resourceClaims.Create(c.ctx, &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{
			{Name: "device", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "any"}},
		}}},
	}, metav1.CreateOptions{})
	c.must(err)
	resourceClaim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{
		Results: []resourcev1.DeviceRequestAllocationResult{{Request: "device", Driver: draDriver, Pool: "pool", Device: "device-0"}},
	}}
	_, err = resourceClaims.UpdateStatus(c.ctx, resourceClaim, metav1.UpdateOptions{})
	c.must(err)
	return func(template *corev1.PodTemplateSpec) {
		template.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimName: &name}}
		template.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: "device"}}
	}
}

func TestDrainOnlyEvictsEveryKindOfGPUPodAndNoOther(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	_, err := c.Client.NodeV1().RuntimeClasses().Create(c.ctx, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "nvidia"}, Handler: "nvidia"}, metav1.CreateOptions{})
	c.must(err)
	leaving := []lab.Workload{
		{Name: "by-claim", Edit: c.addResourceClaim("gpu", "gpu.nvidia.com")},
		{Name: "by-container", GPUs: 1},
		{Name: "by-init-container", Edit: func(p *corev1.PodTemplateSpec) {
			p.Spec.InitContainers = []corev1.Container{{Name: "warm", Image: "warm:v1", Resources: limitOfOne(lab.GPU)}}
		}},
		{Name: "by-label", Labels: map[string]string{"uses": "gpu"}},
		{Name: "by-mig", Edit: func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Resources = limitOfOne("nvidia.com/mig-1g.5gb") }},
		{Name: "by-runtime-class", Edit: func(p *corev1.PodTemplateSpec) { p.Spec.RuntimeClassName = new("nvidia") }},
	}
	staying := []lab.Workload{
		{Name: "web", EmptyDir: true},
		{Name: "other-claim", Edit: c.addResourceClaim("nic", "nic.example.com")},
		{Name: "other-device", Edit: func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Resources = limitOfOne("amd.com/gpu") }},
		{Name: "excepted", GPUs: 1, Labels: map[string]string{"stays": "true"}},
	}
	var want []string
	for _, w := range leaving {
		w.Node = "node-01"
		want = append(want, c.addBarePod(w).Name)
	}
	var kept []corev1.Pod
	for _, w := range staying {
		w.Node = "node-01"
		kept = append(kept, c.addBarePod(w))
	}
	c.setDriverImage("driver:v2")
	c.rollbook.start()

	c.applyDriverRollout(`drain: {force: true, except: {matchLabels: {stays: "true"}}, only: {
		podSelector: {matchLabels: {uses: gpu}}, resources: ["nvidia.com/gpu*", "nvidia.com/mig-*"],
		runtimeClasses: [nvidia], claimDrivers: [gpu.nvidia.com]}}`).waitUpgraded("node-01")
	assert.Equal(t, want, c.evictedPods())
	for _, pod := range kept {
		c.assertUntouched(pod)
	}
}

func TestADrainIgnoresPodsThatMatchDrainExcept(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	cache := c.addBarePod(lab.Workload{Name: "cache", Node: "node-01", EmptyDir: true})
	c.setDriverImage("driver:v2")
	c.rollbook.start()

	c.applyDriverRollout("drain: {except: {matchLabels: {app: cache}}}").waitUpgraded("node-01")
	assert.Equal(t, []string{web.Name}, c.evictedPods())
	c.assertUntouched(cache)
}
