package sim_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Each of these has rollbook miss one thing that a kubelet or the DaemonSet controller does.
var plantedInKubelets = []struct {
	name       string
	promise    check.Promise
	wantDetail string
	scenario   func(fixture)
	hooks      sim.Hooks
}{
	{"an ended pod taken for gone", check.DrainedFirst, "still had apps/db", withDatabase(""), sim.Hooks{
		Inputs: dropEndedPods, Cluster: func(c guard.Cluster) guard.Cluster { return noEndedPods{c} },
	}},
	{"an ended driver pod taken for gone", check.HealthyFirst, "has ended, but is still there", withStuckOldPods, sim.Hooks{Inputs: dropEndedPods}},
	{"volumes ignored", check.DrainedFirst, "in use", withDatabase(model.Attached), withWrappedCluster(func(c guard.Cluster) guard.Cluster { return noVolumes{c} })},
	{"rollbook's own pod left", check.DrainedFirst, "still had apps/rollbook-0", withOwnPod, withChangedInput(func(h *event.OwnPlacement) { h.Problem = "planted" })},
	{"stale Ready believed", check.HealthyFirst, "has not been back", rebooting(nil), sim.Hooks{Inputs: renewPodsAtBoot}},
	{"a DaemonSet's pod not waited for", check.HealthyFirst, "has not been back", rebooting(nil), withChangedInput(func(p *event.Pod) { p.Ready = false })},
	{"a mirror pod not waited for", check.HealthyFirst, "mirror pod is down", rebooting(func(n *model.Node) { n.ControlPlane = true }),
		withChangedInput(func(p *event.Pod) { p.OneShot, p.Finished = p.Mirror, p.Finished || p.Mirror })},
	{"devices not waited for", check.HealthyFirst, "devices", rebooting(func(n *model.Node) { n.GPUs = 8 }), withChangedInput(func(n *event.Node) { n.Devices = nil })},
	{"the network not waited for", check.HealthyFirst, "network", networkLost, withChangedInput(func(n *event.Node) { n.NetworkUnavailable = false })},
	{"a node that is down unselected", check.Budget, "from its counts", shutDown, withChangedInput(func(n *event.Node) {
		n.Taints = changed(n.Taints, func(t *event.Taint) { t.Key = strings.Replace(t.Key, "/not-ready", "/planted", 1) })
		n.Ready = true
	})},
	{"an ended mirror pod taken for well", check.Quorum, "mirror pod that is down", mirrorsEnd, withChangedInput(func(p *event.Pod) { p.OneShot = p.Mirror })},
	{"no second look at the control plane", check.Quorum, "lets the step run", downMidDrain, withChangedInput(func(n *event.Node) { n.Ready = true })},
	{"a hosted control plane passed", check.Quorum, "the API server has", aheadOfServer, withChangedInput(func(s *event.Server) { s.Version = "v1.34.0" })},
	{"a second revision taken for a new template", check.Once, "has the target and is healthy", serverUpgraded(false), sim.Hooks{Inputs: func(before *state.State, inputs []event.Input) []event.Input {
		return dropFirstRevisions(before, withChangedInput(func(ds *event.DaemonSet) { ds.TemplateGeneration = "" }).Inputs(before, inputs))
	}}},
	{"a new default taken for a new target", check.Once, "begins again", serverUpgraded(true), sim.Hooks{Inputs: defaultFirstRevisions}},
	{"old restarts counted", check.FairClock, "restarts of", probeMissed, withChangedInput(func(p *event.Pod) {
		if p.Ready {
			p.Restarts = 0
		}
	})},
	{"a new claim under the old rules", check.Permitted, "an earlier release", withDatabase(""), sim.Hooks{Output: claimUnderOldRules}},
	{"an autoscaler annotation left false", check.OwnCordon, "may still remove it", scaleDownAllowed, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return noScaleDownGuard{c} })},
	{"an autoscaler annotation not put back", check.OwnCordon, "scale-down annotations", scaleDownAllowed, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return noScaleDownValues{c} })},
}

// Some of them show only if rollbook is quicker than the kubelet, so each gets several timings.
func TestPlantedFaultsOfKubeletsAreCaught(t *testing.T) {
	for _, p := range plantedInKubelets {
		t.Run(p.name, func(t *testing.T) {
			var others []*check.Violation
			for seed := uint64(1); seed <= 20; seed++ {
				require.Nil(t, runOnce(t, seed, sim.Options{}, p.scenario).Violation, "the script fails without the fault too")
				v := runOnce(t, seed, sim.Options{Hooks: p.hooks}, p.scenario).Violation
				if v != nil && v.Promise == p.promise && strings.Contains(v.Detail, p.wantDetail) {
					return
				}
				others = append(others, v)
			}
			t.Fatalf("no seed broke %s with %q; they gave %v", p.promise, p.wantDetail, others)
		})
	}
}

func withDatabase(volume model.Volume) func(fixture) {
	return func(s fixture) {
		s.Cluster.AddWorkload(model.Workload{App: "db", Controller: model.StatefulSet, Replicas: 6, Volume: volume})
		s.RunUntilIdle()
		s.addRollout(defaultSpec)
	}
}

func withStuckOldPods(s fixture) {
	old := slices.Clone(s.Cluster.Pods)
	for _, p := range old {
		s.Cluster.EditPod(p, func() { p.StuckUnmounting = true })
	}
	s.addRollout(defaultSpec)
	s.Wait(time.Minute)
	for _, p := range old {
		s.Cluster.EditPod(p, func() { p.StuckUnmounting = false })
	}
}

func withOwnPod(s fixture) {
	s.restartInPod(model.Attached)
	s.addRollout(defaultSpec)
}

func rebooting(prepare func(*model.Node)) func(fixture) {
	return func(s fixture) {
		if prepare != nil {
			s.editNodes(prepare)
			s.RunUntilIdle()
		}
		s.addVersionRollout(event.ByReboot)
	}
}

func networkLost(s fixture) {
	s.addVersionRollout(event.ByReboot)
	n := s.waitForPhase(event.Upgrading)
	boot := n.BootID
	s.Until(func() bool { return n.BootID != boot })
	s.Cluster.EditNode(n, func() { n.BootFailure, n.NetworkUnavailable = model.NetworkDown, true })
	s.Wait(time.Minute)
	s.Cluster.EditNode(n, func() { n.BootFailure = "" })
}

func shutDown(s fixture) {
	s.Cluster.Graceful = true
	s.addRollout(defaultSpec)
	first := s.waitForPhase(event.Releasing)
	s.Until(func() bool { return first.Marks.Claim == nil })
	s.Cluster.Reboot(first, time.Minute)
}

func mirrorsEnd(s fixture) {
	s.editNodes(func(n *model.Node) { n.ControlPlane = true })
	s.RunUntilIdle()
	s.addRollout(defaultSpec)
	for _, p := range model.Where(s.Cluster.Pods, func(p *model.Pod) bool { return p.Mirror }) {
		s.Cluster.Fail(p, "Terminated")
	}
}

func downMidDrain(s fixture) {
	s.editNodes(func(n *model.Node) { n.ControlPlane = true })
	s.RunUntilIdle()
	s.addVersionRollout(event.ByReboot)
	claimed := s.waitForPhase(event.Draining)
	s.Cluster.Graceful = true
	s.Cluster.Reboot(model.Where(s.Cluster.Nodes, func(n *model.Node) bool { return n != claimed })[0], time.Minute)
}

func aheadOfServer(s fixture) {
	s.addVersionRollout(event.ByKubelet)
	s.RunUntilIdle()
	s.Cluster.UpgradeServer("v1.34.0", false)
}

func serverUpgraded(withDefault bool) func(fixture) {
	return func(s fixture) {
		s.addRollout(defaultSpec)
		s.RunUntilIdle()
		s.Cluster.UpgradeServer("v1.34.0", withDefault)
	}
}

// probeMissed has a pod with old restarts, which the run does not replace, lose its readiness for a moment.
func probeMissed(s fixture) {
	s.Cluster.Terminate(s.Cluster.PodsOn("a")[0])
	s.RunUntilIdle()
	pod := s.Cluster.PodsOn("a")[0]
	s.Cluster.EditPod(pod, func() { pod.Restarts = 5 })
	s.RunUntilIdle()
	s.addRollout(defaultSpec)
	s.waitForPhase(event.Draining)
	s.Cluster.EditPod(pod, func() { pod.FailsProbe = true })
	s.Wait(5 * time.Second)
	s.Cluster.EditPod(pod, func() { pod.FailsProbe = false })
}

func scaleDownAllowed(s fixture) {
	s.editNodes(func(n *model.Node) { n.Marks.ScaleDownValues.ClusterAutoscaler = "false" })
	s.addRollout(defaultSpec)
}

func dropEndedPods(_ *state.State, inputs []event.Input) []event.Input {
	for i, in := range inputs {
		if pod, ok := in.Body.(*event.Pod); ok && pod.Finished {
			inputs[i].Body = &event.Gone{Kind: event.Pods, Ref: pod.Ref}
		}
	}
	return inputs
}

// renewPodsAtBoot has a node's pods look restarted as soon as it shows a new boot.
func renewPodsAtBoot(before *state.State, inputs []event.Input) []event.Input {
	for _, in := range inputs {
		if n, ok := in.Body.(*event.Node); ok && before.Node(n.Name) != nil && before.Node(n.Name).BootID != n.BootID {
			for _, pod := range before.PodsOn(n.Name) {
				renewed := *pod
				renewed.Restarts++
				inputs = append(inputs, event.Input{Body: &renewed})
			}
		}
	}
	return inputs
}

// dropFirstRevisions forgets a template's revision when the API server's upgrade makes another.
func dropFirstRevisions(before *state.State, inputs []event.Input) []event.Input {
	for _, in := range inputs {
		if rev, ok := in.Body.(*event.Revision); ok {
			for old := range before.Revisions.All() {
				if old.UID != rev.UID && slices.Equal(old.Images, rev.Images) {
					inputs = append(inputs, event.Input{Body: &event.Gone{Kind: event.Revisions, Ref: old.Ref}})
				}
			}
		}
	}
	return inputs
}

func claimUnderOldRules(out engine.Output) engine.Output {
	for _, e := range out.Batch {
		if c, ok := e.Body.(*event.Command); ok && c.Action == event.PatchNode && c.Patch.To.Claim != nil {
			c.Patch.To.Claim.Holders[0].Rules = 0
		}
	}
	return out
}

// defaultFirstRevisions has a template's revision look as if it had always had the new default.
func defaultFirstRevisions(before *state.State, inputs []event.Input) []event.Input {
	for _, in := range inputs {
		if ds, ok := in.Body.(*event.DaemonSet); ok {
			for old := range before.Revisions.All() {
				if slices.Equal(old.Images, ds.Images) {
					defaulted := *old
					defaulted.Template = ds.Template
					inputs = append(inputs, event.Input{Body: &defaulted})
				}
			}
		}
	}
	return inputs
}

type noEndedPods struct{ guard.Cluster }

func (c noEndedPods) PodsOn(ctx context.Context, node string) ([]*event.Pod, error) {
	pods, err := c.Cluster.PodsOn(ctx, node)
	return slices.DeleteFunc(pods, func(p *event.Pod) bool { return p.Finished }), err
}

type noVolumes struct{ guard.Cluster }

func (c noVolumes) Node(ctx context.Context, name string) (event.NodeCopy, error) {
	node, err := c.Cluster.Node(ctx, name)
	if err == nil {
		node.Node.VolumesInUse = nil
	}
	return node, err
}

type noScaleDownGuard struct{ guard.Cluster }

func (c noScaleDownGuard) PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	to.ScaleDownGuards.ClusterAutoscaler = false
	return c.Cluster.PatchNode(ctx, node, to)
}

type noScaleDownValues struct{ guard.Cluster }

func (c noScaleDownValues) PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	to.ScaleDownValues = event.ScaleDownValues{}
	return c.Cluster.PatchNode(ctx, node, to)
}
