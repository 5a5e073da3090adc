package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// leads reports whether the node goes before all waves and domains.
func leads(r *event.Rollout, n *event.Node) bool { return r.Spec.Version != nil && n.ControlPlane }

// lacksTarget reports whether the node has yet to be brought to the target. An orphan,
// or a pod whose revision has not been seen, leaves a doubt.
func (c *Checker) lacksTarget(r *event.Rollout, n *event.Node) (surely, perhaps bool) {
	if r.Spec.Version != nil {
		lacks := !hasVersion(r, n)
		return lacks, lacks
	}
	for _, pod := range c.told.pods {
		if pod.Node != n.Name || pod.Finished || pod.Terminating {
			continue
		}
		if ds := c.told.daemonSets.get(pod.DaemonSet); groupOf(r, ds) >= 0 {
			surely, perhaps = surely || c.offTarget(pod, ds), perhaps || !c.revisionSeen(pod)
		} else {
			perhaps = perhaps || c.orphaned(&c.told, pod)
		}
	}
	return surely, surely || perhaps
}

// needsTurn reports whether waves and the order of domains apply to a start.
func (c *Checker) needsTurn(s start) bool {
	lacks, _ := c.lacksTarget(s.rollout, s.node)
	return lacks && !s.repairs() && !leads(s.rollout, s.node)
}

func (c *Checker) startIsInItsWave(s start, selected int) {
	r, k := s.rollout, c.course(s.rollout.UID)
	if len(r.Spec.Waves)+len(r.Spec.Topology) == 0 || !c.needsTurn(s) {
		return
	}
	delete(k.members, s.node.UID)
	if k.passed < len(r.Spec.Waves) {
		wave, taken := r.Spec.Waves[k.passed], 0
		for _, n := range c.told.nodes {
			if at, member := k.members[n.UID]; member && at == k.passed {
				taken++
			}
		}
		if !matches(&wave.Nodes, s.node.Labels) {
			c.Brokef(Permitted, "%s starts %s, which the wave %s does not select", r.Name, s.node.Name, wave.Name)
		}
		if size := limit(wave.Size, selected); size > 0 && taken >= size {
			c.Brokef(Permitted, "%s starts %s, and the wave %s has its %d nodes", r.Name, s.node.Name, wave.Name, size)
		}
	}
	k.members[s.node.UID], k.started[s.node.UID], k.busy = k.passed, k.passed, true
}

// followWaves keeps the members and the soak, and judges the end of each wave.
func (c *Checker) followWaves(k *course, standing *event.RolloutStatus, view *state.State) {
	r := k.rollout
	if k.busy {
		k.calmSince, k.busy = c.stopwatch.total, false
	}
	for _, n := range c.told.nodes {
		wave, member := k.members[n.UID]
		if !member {
			continue
		}
		marks, row := c.knownMarks(n), view.Progress.Get(r.Name, n.Name)
		_, lacks := c.lacksTarget(r, n)
		switch {
		case row == nil || lacks && !c.isHeld(r, n):
			delete(k.members, n.UID)
		case wave != k.passed:
		case row.Phase != event.Failed && slices.ContainsFunc(marks, func(m event.Marks) bool { return inProgress(m, r.UID) }):
			k.busy = true
		case row.Phase == event.Current && isWatched(r, k.passed, standing) && c.ails(r, n, view):
			c.Brokef(Permitted, "%s goes on with its soak, though %s is not healthy", r.Name, n.Name)
		}
	}
	if standing.Waves.Passed < k.passed {
		c.Brokef(Once, "%s goes back from wave %d to %d with the same target", r.Name, k.passed+1, standing.Waves.Passed+1)
	}
	for ; k.passed < standing.Waves.Passed; k.passed, k.calmSince = k.passed+1, c.stopwatch.total {
		if k.passed >= len(r.Spec.Waves) {
			c.Brokef(Permitted, "%s ends wave %d, which it does not have", r.Name, k.passed+1)
		} else if why := c.unfinishedWave(k, view); why != "" {
			c.Brokef(Permitted, "%s ends the wave %s, though %s", r.Name, r.Spec.Waves[k.passed].Name, why)
		}
	}
}

// waveIsNamed requires a rollout whose wave is done to say so, and not that it waits for nodes which could not start anyway.
func (c *Checker) waveIsNamed(r *event.Rollout, standing *event.RolloutStatus, view *state.State) {
	if code := standing.Reason.Code; standing.Waves.SoakAt == 0 || !r.Finalized || code != event.NotDrained && code != event.WaitingForPods {
		return
	}
	for _, n := range c.told.nodes {
		row := view.Progress.Get(r.Name, n.Name)
		if lacks, _ := c.lacksTarget(r, n); lacks && !leads(r, n) && row != nil && row.Phase == event.Pending {
			c.Brokef(Explained, "%s waits for %s, though its wave holds %s back", r.Name, standing.Reason.Code, n.Name)
		}
	}
}

// isWatched reports whether the wave is in a soak or a wait for approval, or has just ended one.
func isWatched(r *event.Rollout, wave int, standing *event.RolloutStatus) bool {
	code := standing.Reason.Code
	return wave < len(r.Spec.Waves) && (r.Spec.Waves[wave].Soak > 0 || r.Spec.Waves[wave].Manual) &&
		(standing.Waves.Passed > wave || code == event.Soaking || code == event.AwaitingApproval)
}

// ails leaves out a node that someone else is at work on.
func (c *Checker) ails(r *event.Rollout, n *event.Node, view *state.State) bool {
	for row := range view.Progress.All() {
		if row.NodeUID == n.UID && row.Claimed {
			return false
		}
	}
	return !n.Marks.Skip && !n.Leaving && !slices.ContainsFunc(c.knownMarks(n), func(m event.Marks) bool { return m.Claim != nil }) &&
		(!n.Ready || c.unserved(&c.told, r, n) != nil)
}

// unfinishedWave returns why the present wave is not over.
func (c *Checker) unfinishedWave(k *course, view *state.State) string {
	r := k.rollout
	wave := r.Spec.Waves[k.passed]
	var selected, placed, proven, waiting int
	for _, n := range c.told.nodes {
		row := view.Progress.Get(r.Name, n.Name)
		if row == nil {
			continue
		}
		selected++
		if _, started := k.started[n.UID]; !started && !matches(&wave.Nodes, n.Labels) && !c.relabelled[n.UID] {
			continue
		}
		// The next wave's first nodes start in the same batch, and were still waiting.
		starting := row.Claimed && !row.Failed && !c.isHeld(r, n)
		switch lacks, _ := c.lacksTarget(r, n); {
		case !lacks:
			placed, proven = placed+1, proven+1
		case row.Claimed && !starting || row.Failed:
			placed++
		case (row.Phase == event.Pending || starting) && matches(&wave.Nodes, n.Labels) && !leads(r, n):
			waiting++
		}
	}
	size, soaked := limit(wave.Size, selected), c.stopwatch.total-k.calmSince
	approved := slices.IndexFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == r.Controls.Promote.Wave })
	switch {
	case k.busy:
		return "one of its nodes is in flight"
	case waiting > 0 && (size == 0 || placed < size):
		return "it has a place for a node that waits"
	case proven == 0:
		return "none of its nodes has the target"
	case soaked+drift < wave.Soak:
		return "it has soaked for only " + soaked.String()
	case wave.Manual && (!k.promote.perhaps || approved < k.passed):
		return "nobody has promoted it for this target"
	}
	return ""
}
