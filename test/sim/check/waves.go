package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// goesFirst reports whether the node goes before all waves and domains.
func goesFirst(r *event.Rollout, n *event.Node) bool {
	return (r.Spec.Version != nil || holdsNodes(r)) && n.ControlPlane
}

// lacksTarget reports whether the node still needs its upgrade. With an orphan, or a pod whose revision has not been seen, it
// only possibly does.
func (c *Checker) lacksTarget(r *event.Rollout, n *event.Node) (certainly, possibly bool) {
	if holdsNodes(r) {
		wanted := c.observed.newcomersOn(r, n).exist()
		return wanted, wanted
	}
	if r.Spec.Version != nil {
		return c.lacksVersion(r, n), !hasVersion(r, n)
	}
	for _, pod := range c.observed.pods {
		if pod.Node != n.Name || pod.Finished || pod.Terminating {
			continue
		}
		if ds := c.observed.daemonSets.get(pod.DaemonSet); groupOf(r, ds) >= 0 {
			certainly, possibly = certainly || c.isOutdated(pod, ds), possibly || !c.revisionSeen(pod)
		} else {
			possibly = possibly || c.orphaned(&c.observed, pod)
		}
	}
	return certainly, certainly || possibly
}

// followsWaveOrder reports whether waves and the order of domains apply to a start.
func (c *Checker) followsWaveOrder(s nodeStart) bool {
	lacks, _ := c.lacksTarget(s.rollout, s.node)
	return lacks && !s.repairs() && !goesFirst(s.rollout, s.node)
}

func (c *Checker) startIsInItsWave(s nodeStart, selected int) {
	r, run := s.rollout, c.runState(s.rollout.UID)
	if len(r.Spec.Waves)+len(r.Spec.Topology) == 0 || !c.followsWaveOrder(s) {
		return
	}
	delete(run.members, s.node.UID)
	// A gang starts in the turn of any one of its nodes, and may overfill the wave.
	if run.passed < len(r.Spec.Waves) && !c.startsWithOthers(s) {
		wave, taken := r.Spec.Waves[run.passed], 0
		for _, n := range c.observed.nodes {
			if at, member := run.members[n.UID]; member && at == run.passed && !c.gangStartsIn(s.batch, r, n) {
				taken++
			}
		}
		if !matches(&wave.Nodes, s.node.Labels) {
			c.Failf(Permitted, "%s starts %s, which the wave %s does not select", r.Name, s.node.Name, wave.Name)
		}
		if size := limit(wave.Size, selected); size > 0 && taken >= size {
			c.Failf(Permitted, "%s starts %s, and the wave %s has its %d nodes", r.Name, s.node.Name, wave.Name, size)
		}
	}
	run.members[s.node.UID], run.started[s.node.UID], run.busy = run.passed, run.passed, true
}

// followWaves tracks each wave's nodes and its soak, and checks the end of each wave.
func (c *Checker) followWaves(run *runState, status *event.RolloutStatus, view *state.State) {
	r := run.rollout
	if run.busy {
		run.quietSince, run.busy = c.stopwatch.total, false
	}
	for _, n := range c.observed.nodes {
		wave, member := run.members[n.UID]
		if !member {
			continue
		}
		marks, row := c.knownMarks(n), view.Progress.Get(r.Name, n.Name)
		_, lacks := c.lacksTarget(r, n)
		switch {
		case row == nil || lacks && !c.isClaimedBy(r, n):
			delete(run.members, n.UID)
		case row.Phase == event.Failed && (n.Marks.Skip || claimedAsBroken(n, r.UID)), c.isSkippedAndUnhealthy(r, n, row):
			// Another node may take its place.
			delete(run.members, n.UID)
		case wave != run.passed:
		case row.Phase != event.Failed && slices.ContainsFunc(marks, func(m event.Marks) bool { return inProgress(m, r.UID) }):
			run.busy = true
		case row.Phase == event.Current && isSoakingOrAwaitingApproval(r, run.passed, status) && c.isUnhealthy(r, n, view):
			c.Failf(Permitted, "%s goes on with its soak, though %s is not healthy", r.Name, n.Name)
		}
	}
	if status.Waves.Passed < run.passed {
		c.Failf(Once, "%s goes back from wave %d to %d with the same target", r.Name, run.passed+1, status.Waves.Passed+1)
	}
	for ; run.passed < status.Waves.Passed; run.passed, run.quietSince = run.passed+1, c.stopwatch.total {
		if run.passed >= len(r.Spec.Waves) {
			c.Failf(Permitted, "%s ends wave %d, which it does not have", r.Name, run.passed+1)
		} else if why := c.unfinishedWave(run, view); why != "" {
			c.Failf(Permitted, "%s ends the wave %s, though %s", r.Name, r.Spec.Waves[run.passed].Name, why)
		}
	}
}

// statusNamesFinishedWave requires a rollout whose wave is done to say so. It must not say that it waits for nodes that could
// not start anyway.
func (c *Checker) statusNamesFinishedWave(r *event.Rollout, status *event.RolloutStatus, view *state.State) {
	if code := status.Reason.Code; status.Waves.SoakAt == 0 || !r.HasFinalizer || code != event.NotDrained && code != event.WaitingForPods {
		return
	}
	for _, n := range c.observed.nodes {
		row := view.Progress.Get(r.Name, n.Name)
		if lacks, _ := c.lacksTarget(r, n); lacks && !goesFirst(r, n) && row != nil && row.Phase == event.Pending {
			c.Failf(Explained, "%s waits for %s, though its wave holds %s back", r.Name, status.Reason.Code, n.Name)
		}
	}
}

// isSoakingOrAwaitingApproval reports whether the wave is in a soak or a wait for approval, or has just ended one.
func isSoakingOrAwaitingApproval(r *event.Rollout, wave int, status *event.RolloutStatus) bool {
	code := status.Reason.Code
	return wave < len(r.Spec.Waves) && (r.Spec.Waves[wave].Soak > 0 || r.Spec.Waves[wave].Manual) &&
		(status.Waves.Passed > wave || code == event.Soaking || code == event.AwaitingApproval)
}

// isUnhealthy reports whether a node should fail its soak. A node that any rollout has claimed, or that is skipped or being
// removed, does not.
func (c *Checker) isUnhealthy(r *event.Rollout, n *event.Node, view *state.State) bool {
	for row := range view.Progress.All() {
		if row.NodeUID == n.UID && row.Claimed {
			return false
		}
	}
	return !n.Marks.Skip && !n.Leaving && !slices.ContainsFunc(c.knownMarks(n), func(m event.Marks) bool { return m.Claim != nil }) &&
		(!n.Ready || c.daemonSetWithoutReadyPod(&c.observed, r, n) != nil)
}

// isSkippedAndUnhealthy reports whether an upgraded node says nothing about the target.
func (c *Checker) isSkippedAndUnhealthy(r *event.Rollout, n *event.Node, row *event.Progress) bool {
	return row.Phase == event.Current && n.Marks.Skip && (!n.Ready || c.daemonSetWithoutReadyPod(&c.observed, r, n) != nil)
}

// unfinishedWave returns why the present wave is not over.
func (c *Checker) unfinishedWave(run *runState, view *state.State) string {
	r := run.rollout
	wave := r.Spec.Waves[run.passed]
	var selected, placed, upgraded, waiting int
	for _, n := range c.observed.nodes {
		row := view.Progress.Get(r.Name, n.Name)
		if row == nil {
			continue
		}
		selected++
		if _, started := run.started[n.UID]; !started && !matches(&wave.Nodes, n.Labels) && !c.relabelled[n.UID] {
			continue
		}
		// The next wave's first nodes start in the same batch, and were still waiting.
		starting := row.Claimed && !row.Failed && row.Phase != event.Failed && !c.isClaimedBy(r, n)
		switch lacks, _ := c.lacksTarget(r, n); {
		case c.isSkippedAndUnhealthy(r, n, row):
		case !lacks:
			placed, upgraded = placed+1, upgraded+1
		case row.Claimed && !starting || row.Failed:
			placed++
		case (row.Phase == event.Pending || starting) && matches(&wave.Nodes, n.Labels) && !goesFirst(r, n):
			waiting++
		}
	}
	size, soaked := limit(wave.Size, selected), c.stopwatch.total-run.quietSince
	approved := slices.IndexFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == r.Controls.Promote.Wave })
	switch {
	case run.busy:
		return "one of its nodes is in flight"
	case waiting > 0 && (size == 0 || placed < size):
		return "it has a place for a node that waits"
	case upgraded == 0:
		return "none of its nodes has the target"
	case soaked+maxClockDrift < wave.Soak:
		return "it has soaked for only " + soaked.String()
	case wave.Manual && (!run.promote.possibly || approved < run.passed):
		return "nobody has promoted it for this target"
	}
	return ""
}
