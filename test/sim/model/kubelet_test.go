package model_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/kubelet"
	"github.com/rollbook/rollbook/test/sim/model"
)

var workloads = map[kubelet.Pod]model.Workload{
	kubelet.Healthy:      {},
	kubelet.ExitsZero:    {ExitsCleanly: true},
	kubelet.Crashing:     {Image: model.Crashing},
	kubelet.MissingImage: {Image: model.Unpullable},
	kubelet.InvalidImage: {Image: model.InvalidImage},
	kubelet.TooLarge:     {TooLarge: true},
	kubelet.WithVolume:   {Volume: model.Attached},
}

func TestTheModelDoesWhatRealKubeletsDo(t *testing.T) {
	for _, scenario := range kubelet.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			for seed := uint64(1); seed <= 200; seed++ {
				require.NoError(t, scenario.Check(play(t, scenario, seed)), "seed %d", seed)
			}
		})
	}
}

func play(t *testing.T, scenario kubelet.Scenario, seed uint64) (states []kubelet.State) {
	t.Helper()
	clock := &model.Clock{}
	var c *model.Cluster
	c = model.New(clock, model.NewRandom(seed), func(event.Input) { states = append(states, stateOf(c)) })
	node := c.AddNode("worker", "pool", false)
	for _, step := range scenario.Steps {
		wait := time.Hour
		switch step.Do {
		case kubelet.Create:
			createPod(t, c, scenario.Pod, node.Name)
		case kubelet.Evict:
			require.NoError(t, c.Evict(c.Pods[0].Ref))
		case kubelet.HardReboot:
			c.Reboot(node, 5*time.Second)
		case kubelet.ShutDown:
			c.Graceful, wait = true, 20*time.Second
			c.Reboot(node, 30*time.Second)
		case kubelet.PowerOn:
			// The model's nodes boot by themselves.
		default:
			t.Fatalf("the model has no action %s", step.Do)
		}
		for limit := clock.Now() + wait; clock.Step(limit); {
			continue
		}
	}
	return states
}

func createPod(t *testing.T, c *model.Cluster, kind kubelet.Pod, node string) {
	t.Helper()
	if kind == kubelet.PullPod {
		rollout := &event.Rollout{Spec: event.Spec{Version: &event.VersionSpec{Job: "step"}}}
		ref := event.Ref{Namespace: "default", Name: event.PullPodPrefix + "step"}
		require.NoError(t, c.CreatePullPod(ref, rollout, node, event.PullRequest{Template: "step", Version: "v2"}))
		return
	}
	w, known := workloads[kind]
	require.True(t, known, "the model has no pod of the kind %s", kind)
	w.App, w.Controller, w.Replicas, w.Node = "app", model.Bare, 1, node
	c.AddWorkload(w)
}

func stateOf(c *model.Cluster) kubelet.State {
	node := c.Nodes[0]
	state := kubelet.State{NodeReady: node.Ready, BootID: node.BootID, VolumeInUse: len(node.VolumesInUse) > 0}
	if at := slices.IndexFunc(c.Pods, func(p *model.Pod) bool { return p.Node == node.Name }); at >= 0 {
		p := c.Pods[at]
		state.Pod = kubelet.PodState{Exists: true, Terminating: p.Terminating, Ready: p.Ready, Ended: p.Finished, Restarts: p.Restarts, Reason: p.Problem}
	}
	return state
}
