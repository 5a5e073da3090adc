package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// versionName is the rollout of the nodes' own version.
const versionName = "k8s"

func (s *story) drawVersionRollout() {
	d, spec := s.dice, s.drawSpec("", "")
	spec.Groups, spec.WaitFor = nil, nil
	spec.Mode = model.Pick(d, event.Drain, event.Drain, event.Drain, event.Drain, event.Replace, event.WhenDrained)
	spec.Version = &event.VersionSpec{
		Version: "v1.34.0", Verify: model.Pick(d, event.ByKubelet, event.ByKubelet, event.ByReboot, event.ByStep),
		AllowSkew: d.Chance(0.5), Job: model.Pick(d, "", "", "step", "step", "step"),
		RetryAfter: model.Pick(d, 5*time.Second, time.Minute), MaxAttempts: 1 + d.IntN(3),
	}
	s.Cluster.Steps.Verify = spec.Version.Verify
	if d.Chance(0.35) {
		s.reach("version beside a DaemonSet")
	} else {
		s.specs = nil
	}
	s.specs = append(s.specs, draft{versionName, spec})
}

// rebooting takes down, with a node, what may run on it: the only API server, and rollbook.
func (s *story) rebooting(n *model.Node, down time.Duration) {
	s.tracef("cluster", "%s reboots", n.Name)
	s.reach("reboot")
	if s.over {
		return
	}
	if n.ControlPlane && s.dice.Chance(0.3) {
		s.reach("reboot takes the API server")
		s.Outage(down)
	}
	if own := s.OwnPod(); own != nil && own.Node == n.Name {
		s.reach("reboot takes rollbook")
	} else if own == nil && s.dice.Chance(0.1) {
		s.clock.After(0, func() { s.crashFor(down) })
	}
}

func (w *World) stepBegan(step *model.Step) {
	w.tracef("cluster", "%s", words("step for", step.Version, "begins on", step.Node.Name, step.Job.Name, when(step.Validation, "validation")))
	switch {
	case step.Validation:
		w.reach("validation Job runs")
	case step.Job.UID == "":
		w.reach("agent runs for " + Feature(w.Cluster.Steps.Verify))
	default:
		w.reach("Job runs for " + Feature(w.Cluster.Steps.Verify))
	}
	w.checker.StepBegan(step)
}

// editVersion is an act on the version rollout's nodeVersion, which facts share and so is copied.
func editVersion(change func(*story, *event.VersionSpec)) func(*story, *model.Node) {
	return func(s *story, _ *model.Node) {
		if r := s.Cluster.Rollout(versionName); r != nil {
			s.Cluster.EditRollout(r, func(spec *event.Spec) {
				spec.Version = new(*spec.Version)
				change(s, spec.Version)
			})
		}
	}
}

var versionActs = []act{
	{"new version", editVersion(func(s *story, v *event.VersionSpec) { v.Version = "v1.34." + s.next() }), true},
	{name: "version reverted", do: editVersion(func(s *story, v *event.VersionSpec) {
		v.Version = model.Pick(s.dice, model.FirstVersion, "v1.34.0")
	})},
	{"Job template edited", editVersion(func(s *story, v *event.VersionSpec) {
		if v.Job != "" {
			v.Job = "step" + s.next()
		}
	}), true},
	{"retry", edit(func(n *model.Node) { n.Marks.Requested = versionName }), true},
	{name: "instructions removed", do: (*story).removeInstructions},
}

func (s *story) removeInstructions(n *model.Node) {
	if n.Marks.Agent.To != "" {
		s.checker.Removed(n.UID)
		s.Cluster.EditNode(n, func() { n.Marks.Agent.To = "" })
	}
	for _, j := range s.Cluster.Jobs {
		if j.Node != n.Ref {
			continue
		}
		s.checker.Removed(n.UID)
		if s.dice.Chance(0.5) {
			s.Cluster.RemoveJob(j)
		} else {
			// The Job is there, so this cannot fail.
			_ = s.Cluster.DeleteJob(j.Ref)
		}
	}
}

// mendVersions removes what stalls a version rollout by design: skew, and a control plane that is left out.
func (s *story) mendVersions() {
	c := s.Cluster
	c.Steps.Trouble = 0
	c.FailHungSteps()
	if !s.versioned {
		return
	}
	for _, r := range c.Rollouts {
		if v := r.Spec.Version; v != nil && v.Verify == event.ByKubelet && (!v.AllowSkew || len(r.Spec.NodeSelector.Requirements) > 0) {
			c.EditRollout(r, func(spec *event.Spec) {
				spec.Version, spec.NodeSelector = new(*v), event.Selector{}
				spec.Version.AllowSkew = true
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
func (s *story) retryFailed() bool {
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

// makeRoom raises the limits that a failed worker uses up while its repair waits for the control plane, which waits for them.
func (s *story) makeRoom() bool {
	r := s.Cluster.Rollout(versionName)
	if r == nil || r.Spec.MaxFailed >= len(s.Cluster.Nodes) && r.Spec.MaxUnavailable == all && r.Spec.Topology == nil {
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
