package drain_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

type cluster = plannertest.Cluster

func TestWhichPodsLeave(t *testing.T) {
	only := func(c *cluster, filter event.PodFilter) { c.Spec.Drain.Only = &filter }
	usesClaim := func(c *cluster, p *event.Pod, driver string) {
		only(c, event.PodFilter{ClaimDrivers: []string{"gpu.nvidia.com"}})
		if p.ResourceClaims = []string{"devices"}; driver != "" {
			c.Put(&event.ResourceClaim{Ref: plannertest.Ref("default", "devices"), Drivers: []string{driver}})
		}
	}
	web, member := plannertest.Selector("app", "web"), []event.Member{{Pod: "web"}}
	for name, tc := range map[string]struct {
		given  func(*cluster, *event.Pod)
		leaves bool
	}{
		"a workload":                       {func(*cluster, *event.Pod) {}, true},
		"a terminating pod":                {func(_ *cluster, p *event.Pod) { p.Terminating = true }, true},
		"a finished pod not yet deleted":   {func(_ *cluster, p *event.Pod) { p.Finished, p.Terminating = true, true }, true},
		"a finished pod":                   {func(_ *cluster, p *event.Pod) { p.Finished = true }, false},
		"a DaemonSet's pod":                {func(_ *cluster, p *event.Pod) { p.DaemonSet = "logs" }, false},
		"a mirror pod":                     {func(_ *cluster, p *event.Pod) { p.Mirror = true }, false},
		"the pod of rollbook's Job":        {func(_ *cluster, p *event.Pod) { p.Namespace, p.Job = "rollbook", "job" }, false},
		"a Job's pod in another namespace": {func(_ *cluster, p *event.Pod) { p.Job = "job" }, true},
		"a validation pod":                 {func(c *cluster, _ *event.Pod) { c.Spec.Validation = &event.PodSet{Namespace: "default", Selector: web} }, false},
		"the rollout's orphan": {func(c *cluster, _ *event.Pod) {
			c.Select = func(*node.View) node.Selection { return node.Selection{MemberList: member} }
		}, false},
		"another rollout's orphan": {func(c *cluster, _ *event.Pod) {
			c.AddRow(event.Progress{Rollout: c.AddRollout("other").Name, Members: member})
		}, false},
		"mode Replace":          {func(c *cluster, _ *event.Pod) { c.SetMode(event.Replace) }, false},
		"mode WhenDrained":      {func(c *cluster, _ *event.Pod) { c.SetMode(event.WhenDrained) }, true},
		"except":                {func(c *cluster, _ *event.Pod) { c.Spec.Drain.Except = web }, false},
		"except wins over only": {func(c *cluster, _ *event.Pod) { c.Spec.Drain.Except = web; only(c, event.PodFilter{Pods: web}) }, false},
		"only, by label":        {func(c *cluster, _ *event.Pod) { only(c, event.PodFilter{Pods: web}) }, true},
		"only, without a match": {func(c *cluster, _ *event.Pod) { only(c, event.PodFilter{Resources: []string{"*"}}) }, false},
		"only, by resource": {func(c *cluster, p *event.Pod) {
			only(c, event.PodFilter{Resources: []string{"*/gpu"}})
			p.Resources = []string{"amd.com/gpu"}
		}, true},
		"only, by runtime class": {func(c *cluster, p *event.Pod) {
			only(c, event.PodFilter{RuntimeClasses: []string{"kata"}})
			p.RuntimeClass = "kata"
		}, true},
		"only, by DRA driver":        {func(c *cluster, p *event.Pod) { usesClaim(c, p, "gpu.nvidia.com") }, true},
		"only, another DRA driver":   {func(c *cluster, p *event.Pod) { usesClaim(c, p, "nic.example.com") }, false},
		"only, ResourceClaim unseen": {func(c *cluster, p *event.Pod) { usesClaim(c, p, "") }, true},
		"NVIDIA's label to skip": {func(c *cluster, p *event.Pod) {
			c.Spec.Nvidia, p.Labels = []event.NvidiaDriver{event.NvidiaGPU}, plannertest.Labels("nvidia.com/gpu-driver-upgrade-drain.skip=true")
		}, false},
	} {
		c := plannertest.New(t)
		pod := c.AddPod("web")
		tc.given(c, pod)
		require.Equal(t, tc.leaves, slices.Contains(drain.Leaving(c.View()), pod), name)
	}
}

func TestUnevictable(t *testing.T) {
	for name, tc := range map[string]struct {
		pod   event.Pod
		rules event.DrainRules
		want  event.Code
	}{
		"a workload":                    {pod: event.Pod{Controller: "Job"}},
		"no controller":                 {want: event.NoController},
		"no controller, with force":     {rules: event.DrainRules{Force: true}},
		"emptyDir":                      {pod: event.Pod{Controller: "Job", EmptyDir: true}, want: event.EmptyDir},
		"force does not cover emptyDir": {pod: event.Pod{EmptyDir: true}, rules: event.DrainRules{Force: true}, want: event.EmptyDir},
		"deleteEmptyDirData":            {pod: event.Pod{Controller: "Job", EmptyDir: true}, rules: event.DrainRules{DeleteEmptyDirData: true}},
		"terminating already":           {pod: event.Pod{EmptyDir: true, Terminating: true}},
	} {
		c := plannertest.New(t)
		c.Spec.Drain = tc.rules
		require.Equal(t, tc.want, drain.Unevictable(c.View(), &tc.pod).Code, name)
	}
}

func TestProtectionByPDBs(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Pod, *event.Budget)
		want  drain.Protection
	}{
		"no eviction allowed now": {func(*cluster, *event.Pod, *event.Budget) {}, drain.ProtectedForNow},
		"one allowed":             {func(_ *cluster, _ *event.Pod, pdb *event.Budget) { pdb.Allowed = 1 }, drain.Unprotected},
		"none allowed ever":       {func(_ *cluster, _ *event.Pod, pdb *event.Budget) { pdb.NeverAllows = true }, drain.ProtectedForGood},
		"two PDBs that both allow": {func(c *cluster, _ *event.Pod, pdb *event.Budget) {
			pdb.Allowed, c.AddPDB("second", "web").Allowed = 1, 1
		}, drain.ProtectedForGood},
		"for other pods":           {func(_ *cluster, p *event.Pod, _ *event.Budget) { p.Labels = nil }, drain.Unprotected},
		"a Pending pod":            {func(_ *cluster, p *event.Pod, _ *event.Budget) { p.Pending = true }, drain.Unprotected},
		"a terminating pod":        {func(_ *cluster, p *event.Pod, _ *event.Budget) { p.Terminating = true }, drain.Unprotected},
		"an unready pod":           {func(_ *cluster, p *event.Pod, _ *event.Budget) { p.Ready = false }, drain.ProtectedForNow},
		"AlwaysAllow, unready pod": {func(_ *cluster, p *event.Pod, pdb *event.Budget) { p.Ready, pdb.AllowsUnready = false, true }, drain.Unprotected},
		"AlwaysAllow, Ready pod":   {func(_ *cluster, _ *event.Pod, pdb *event.Budget) { pdb.AllowsUnready = true }, drain.ProtectedForNow},
		"force":                    {func(c *cluster, _ *event.Pod, _ *event.Budget) { c.Spec.Drain.Force = true }, drain.ProtectedForNow},
	} {
		c := plannertest.New(t)
		c.AddPod("worker")
		tc.given(c, c.AddPod("web"), c.AddPDB("pdb", "web"))
		require.Equal(t, tc.want, drain.StrongestProtection(c.View()), name)
	}
}
