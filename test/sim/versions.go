package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// versionName is the rollout of the nodes' own version.
const versionName = "k8s"

func (s *scenario) randomVersionSpec() event.Spec {
	random, spec := s.random, s.randomSpec("", "")
	spec.Groups, spec.WaitFor = nil, nil
	spec.Mode = model.Pick(random, event.Drain, event.Drain, event.Drain, event.Drain, event.Replace, event.WhenDrained)
	spec.Version = &event.VersionSpec{
		Version: "v1.34.0", Verify: model.Pick(random, event.ByKubelet, event.ByKubelet, event.ByReboot, event.ByStep),
		AllowSkew: random.Chance(0.5), Job: model.Pick(random, "", "", "step", "step", "step"),
		RetryAfter: model.Pick(random, 5*time.Second, time.Minute), MaxAttempts: 1 + random.IntN(3),
	}
	return spec
}

func (s *scenario) chooseVersionRollout() {
	random, spec := s.random, s.randomVersionSpec()
	s.chooseWhen(spec.Version)
	s.Cluster.Steps.Verify, s.Cluster.Steps.Agent = spec.Version.Verify, model.Pick(random, "", model.OmitsRelease)
	if !s.healthy && random.Chance(0.3) {
		s.Cluster.Steps.Agent = model.AnswersLate
	}
	if random.Chance(0.35) {
		s.cover("version beside a DaemonSet")
	} else {
		s.specs = nil
	}
	if spec.Version.Verify == event.ByKubelet && random.Chance(0.25) {
		s.addServersRollout(&spec)
	}
	s.specs = append(s.specs, namedSpec{versionName, spec})
	if random.Chance(0.25) {
		s.addSecondVersionRollout(spec.Version)
	}
}

// onReboot takes down what may run on the rebooting node: the only API server, and rollbook.
func (s *scenario) onReboot(n *model.Node, down time.Duration) {
	s.tracef("cluster", "%s reboots", n.Name)
	s.cover("reboot")
	if s.faultsStopped {
		return
	}
	if n.ControlPlane && s.random.Chance(0.3) {
		s.cover("reboot takes the API server")
		s.Outage(down)
	}
	if own := s.OwnPod(); own != nil && own.Node == n.Name {
		s.cover("reboot takes rollbook")
	} else if own == nil && s.random.Chance(0.1) {
		s.clock.After(0, func() { s.crashFor(down) })
	}
}

func (w *World) stepBegan(step *model.Step) {
	w.tracef("cluster", "%s", words("step for", step.Version, "begins on", step.Node.Name, step.Job.Name, when(step.Validation, "validation")))
	switch {
	case step.Job.Prepares:
		w.cover("prepare Job runs")
	case step.Validation:
		w.cover("validation Job runs")
	case step.Job.UID == "":
		w.cover("agent runs for " + Feature(w.Cluster.Steps.VerifyOf(step)))
	default:
		w.cover("Job runs for " + Feature(w.Cluster.Steps.VerifyOf(step)))
	}
	if n := w.Cluster.Node(step.Node.Name); !step.Validation && slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool {
		return h.Step != nil && h.Step.Failed && n.Marks.Claim.Superseded(h.Step)
	}) {
		w.cover("step after another rollout's has failed")
	}
	w.checker.StepBegan(step)
}

// editVersion returns an action that edits spec.nodeVersion. It edits a copy, because earlier events point to the original.
func editVersion(change func(*scenario, *event.VersionSpec)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		if r := s.Cluster.Rollout(versionName); r != nil {
			s.Cluster.EditRollout(r, func(spec *event.Spec) {
				spec.Version = new(*spec.Version)
				if change(s, spec.Version); spec.Version.OnDemand {
					spec.Version.Version = ""
				}
			})
		}
	}
}

var versionActions = []action{
	{"new version", editVersion(func(s *scenario, v *event.VersionSpec) { v.Version = "v1.34." + s.nextSerial() }), true},
	{name: "version reverted", do: editVersion(func(s *scenario, v *event.VersionSpec) {
		v.Version = model.Pick(s.random, model.FirstVersion, "v1.34.0")
	})},
	{"Job template edited", editVersion(func(s *scenario, v *event.VersionSpec) {
		if v.Job != "" {
			v.Job = "step" + s.nextSerial()
		}
	}), true},
	{"retry", edit(func(n *model.Node) { n.Marks.Requested = versionName }), true},
	{name: "instructions removed", do: (*scenario).removeInstructions},
}

func (w *World) removeInstructions(n *model.Node) {
	if n.Marks.Agent.To != "" {
		w.checker.InstructionRemoved(n.UID)
		w.Cluster.EditNode(n, func() { n.Marks.Agent.To = "" })
	}
	for _, j := range w.Cluster.Jobs {
		if j.Node != n.Ref {
			continue
		}
		w.checker.InstructionRemoved(n.UID)
		if w.random.Chance(0.5) {
			w.Cluster.RemoveJob(j)
		} else {
			// The Job is there, so this cannot fail.
			_ = w.Cluster.DeleteJob(j.Ref)
		}
	}
}

// fixVersions removes what stalls a version rollout by design: skew, and a control plane that is left out.
func (s *scenario) fixVersions() {
	c := s.Cluster
	c.Steps.FaultProbability = 0
	c.FailHungSteps()
	if !s.hasVersionRollout {
		return
	}
	s.releaseKuredLocks()
	paired := s.alignServersRollout()
	for _, r := range c.Rollouts {
		if v := r.Spec.Version; v != nil && v.Verify == event.ByKubelet && (!v.AllowSkew || !paired && len(r.Spec.NodeSelector.Requirements) > 0) {
			c.EditRollout(r, func(spec *event.Spec) {
				spec.Version = new(*v)
				if spec.Version.AllowSkew = true; !paired {
					spec.NodeSelector = event.Selector{}
				}
			})
		}
	}
	for _, n := range c.Nodes {
		if n.ControlPlane && n.Marks.Skip {
			c.EditNode(n, func() { n.Marks.Skip = false })
		}
	}
}

// retryFailed asks again for a node whose step has had all its attempts, or whose validation Job has failed.
func (s *scenario) retryFailed() bool {
	for row := range s.View().Progress.All() {
		n, r := s.Cluster.Node(row.Node), s.Cluster.Rollout(row.Rollout)
		if n == nil || r == nil || row.Phase != event.Failed || n.Marks.Requested.Includes(r.Name) {
			continue
		}
		h := n.Marks.Claim.Holder(r.UID)
		if h != nil && (h.Validation != nil && !h.Validation.Done || h.Step != nil && h.Step.Attempt >= r.Spec.Version.MaxAttempts) {
			s.tracef("act", "a person retries %s in %s", n.Name, r.Name)
			s.Cluster.EditNode(n, func() { n.Marks.Requested = event.Request(r.Name) })
			return true
		}
	}
	return false
}

// raiseLimits breaks a deadlock: a failed worker uses up the limits, its repair waits for the control plane, and the control
// plane waits for the limits.
func (s *scenario) raiseLimits() bool {
	return slices.ContainsFunc(s.Cluster.Rollouts, s.raiseLimitsOf)
}

func (s *scenario) raiseLimitsOf(r *model.Rollout) bool {
	if r.Spec.Version == nil || r.Spec.MaxFailed >= len(s.Cluster.Nodes) && r.Spec.MaxUnavailable == all && r.Spec.Topology == nil {
		return false
	}
	some := func(controlPlane bool, is func(event.NodePhase) bool) bool {
		return slices.ContainsFunc(s.Cluster.Nodes, func(n *model.Node) bool {
			row := s.View().Progress.Get(r.Name, n.Name)
			return n.ControlPlane == controlPlane && row != nil && is(row.Phase)
		})
	}
	if !some(false, func(p event.NodePhase) bool { return p == event.Failed }) || !some(true, func(p event.NodePhase) bool { return p == event.Pending }) {
		return false
	}
	s.tracef("act", "a person raises the limits of %s", r.Name)
	s.Cluster.EditRollout(r, func(spec *event.Spec) {
		spec.MaxFailed, spec.MaxUnavailable, spec.Topology = len(s.Cluster.Nodes), all, nil
	})
	return true
}
