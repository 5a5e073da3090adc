package check

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/model"
)

const (
	// longestPatience is how long a node may be left alone when its cause could end unseen.
	longestPatience = time.Hour
	// maxBlockedDrains is how often a node's drain may time out while nobody touches the cluster. Each try can meet another cause.
	maxBlockedDrains = 2
)

// patience follows the nodes that could not be claimed, prepared or drained.
type patience struct {
	// setAside are those whose cause is certainly still there, and tried holds the target for which each was last set aside.
	setAside map[rolloutNode]*setAside
	tried    map[rolloutNode]string
	// lastFailure tells a row that is written again from one for a new failure.
	lastFailure   map[rolloutNode]event.Steady
	drainsGivenUp map[rolloutNode]*timedOutDrains
}

// timedOutDrains is when a node was released for drain.timeout, since the last such drain that left fewer pods than the one before.
type timedOutDrains struct {
	at       []time.Duration
	podsLeft int
}

// setAside is why an attempt was given up, and how things stood then.
type setAside struct {
	why        event.Reason
	at         time.Duration
	generation int64
	target     string
	// control is the stamp of the rollout's last control, which a retry changes.
	control string
	// pdb is the budget that held the drain up, if one did, and nodes are those that were in service or claimed.
	pdb   *event.Budget
	nodes []event.UID
}

// restorePatience follows a journal that was lost or replaced. A failure that the restored one has
// is not new when its row is written again, although the lost part may have had a later one.
func (c *Checker) restorePatience(restored *state.State) {
	clear(c.patience.setAside)
	clear(c.patience.tried)
	clear(c.patience.lastFailure)
	for row := range restored.Progress.All() {
		if r := restored.Rollout(row.Rollout); r != nil {
			c.patience.lastFailure[rolloutNode{r.UID, row.NodeUID}] = row.FailedDrain.At
		}
	}
}

func (a *setAside) isForPreparation() bool {
	return a.why.Code == event.PrepareFailed || a.why.Code == event.PrepareTimeout
}

// followSetAside notes the attempts that a batch gives up, and forgets those whose cause has changed.
func (c *Checker) followSetAside(batch []event.Event, view *state.State) {
	for _, e := range batch {
		if row, ok := e.Body.(*event.Progress); ok {
			c.noteGivenUp(row)
		}
	}
	maps.DeleteFunc(c.patience.tried, func(key rolloutNode, _ string) bool {
		r, n := c.observed.rollouts.get(key.rollout), c.observed.nodes.get(key.node)
		if r == nil || n == nil {
			return true
		}
		// A node that has needed nothing for a while, or has been someone's to deal with, begins afresh.
		row := view.Progress.Get(r.Name, n.Name)
		return row == nil || row.Phase == event.Current || row.Phase == event.Failed || n.Marks.Requested != "" || c.runState(r.UID).digest != c.patience.tried[key]
	})
	maps.DeleteFunc(c.patience.setAside, func(key rolloutNode, a *setAside) bool {
		r, n := c.observed.rollouts.get(key.rollout), c.observed.nodes.get(key.node)
		return c.patience.tried[key] == "" || r.Generation != a.generation || r.Controls.LastControl.Stamp != a.control ||
			c.now()-a.at+maxClockDrift >= longestPatience || !c.causeRemains(r, n, a)
	})
}

func (c *Checker) noteGivenUp(row *event.Progress) {
	r, why := c.observed.rollouts.named("", row.Rollout), row.Reason
	drain := why.Code == event.DrainTimeout && row.Phase == event.Releasing && row.From != ""
	if endedFor := row.Work.Hooks.EndedFor; r != nil && endedFor != event.NoReason {
		// With hooks the attempt is given up before their afters run, and the cause can change until the release.
		isNew := c.patience.lastFailure[rolloutNode{r.UID, row.NodeUID}] != row.FailedDrain.At
		if why, drain = endedFor, endedFor.Code == event.DrainTimeout && row.Phase == event.Waiting && isNew; !drain {
			return
		}
	}
	// While a pull fails, the preparation goes on.
	preparation := (why.Code == event.PrepareFailed || why.Code == event.PrepareTimeout) && row.Preparation == nil
	if r == nil || !drain && !preparation && why.Code != event.ClaimRefused {
		return
	}
	key := rolloutNode{r.UID, row.NodeUID}
	if drain {
		drains, left := c.patience.drainsGivenUp[key], len(c.toEvict(r, row.Node))
		if drains == nil || left < drains.podsLeft {
			drains = &timedOutDrains{}
		}
		c.patience.drainsGivenUp[key] = &timedOutDrains{append(drains.at, c.now()), left}
	} else if was := c.patience.lastFailure[key]; was == row.FailedDrain.At {
		// The row is written again for another reason.
		return
	}
	a := &setAside{why: why, at: c.now(), generation: r.Generation, control: r.Controls.LastControl.Stamp, target: c.runState(r.UID).digest, nodes: c.nodesInService()}
	a.pdb = c.observed.pdbs.named(why.Object.Namespace, why.Via)
	c.patience.setAside[key], c.patience.tried[key], c.patience.lastFailure[key] = a, a.target, row.FailedDrain.At
}

// forgetRefusedClaims follows a dry run of a claim that was not refused.
func (c *Checker) forgetRefusedClaims(node string) {
	n := c.observed.nodes.named("", node)
	maps.DeleteFunc(c.patience.setAside, func(key rolloutNode, a *setAside) bool {
		return n != nil && key.node == n.UID && a.why.Code == event.ClaimRefused
	})
}

// causeRemains reports whether what set the node aside is certainly still there.
func (c *Checker) causeRemains(r *event.Rollout, n *event.Node, a *setAside) bool {
	pod := c.observed.pods.get(a.why.Object.UID)
	stays := pod != nil && pod.Node == n.Name && c.drainCovers(r, pod) && (!pod.Finished || pod.Terminating)
	switch cmp.Or(a.why.Cause, a.why.Code) {
	case event.ClaimRefused:
		return true
	case event.PrepareFailed, event.PrepareTimeout:
		// A node that is drained needs no preparation.
		return !n.Marks.Cordoned
	case event.DisruptionBudget:
		return stays && c.budgetStillHolds(pod, a.pdb)
	case event.Unschedulable:
		return c.stillLacksRoom(r, n, a)
	case event.PodTerminating, event.PodMustLeave, event.PodReturns:
		return stays
	default:
		return false
	}
}

// budgetStillHolds reports whether the pod's budget is closed. was may be nil.
func (c *Checker) budgetStillHolds(pod *event.Pod, was *event.Budget) bool {
	pdbs := c.observed.pdbsOf(pod)
	return was != nil && len(pdbs) == 1 && pdbs[0].UID == was.UID && serving(pod) && pdbs[0].Allowed == 0
}

// stillLacksRoom reports whether the budget is as it was, no node has come, and no other node has room for one of the budget's pods.
func (c *Checker) stillLacksRoom(r *event.Rollout, n *event.Node, a *setAside) bool {
	if a.pdb == nil || slices.ContainsFunc(c.nodesInService(), func(uid event.UID) bool { return !slices.Contains(a.nodes, uid) }) {
		return false
	}
	pods := model.Where(c.toEvict(r, n.Name), func(pod *event.Pod) bool {
		pdbs := c.observed.pdbsOf(pod)
		return serving(pod) && len(pdbs) == 1 && pdbs[0].UID == a.pdb.UID && pdbs[0].Generation == a.pdb.Generation
	})
	return len(pods) > 0 && !slices.ContainsFunc(c.observed.nodes, func(other *event.Node) bool {
		free := other.Compute.MilliCPU
		for _, pod := range c.observed.podsOn(other.Name) {
			free -= pod.Compute.MilliCPU
		}
		return other != n && !other.Marks.Cordoned && free >= pods[0].Compute.MilliCPU
	})
}

// nodesInService includes those that rollbook has claimed, since what its own release brings about is no change.
// It leaves out a held node, whose return is a person's doing.
func (c *Checker) nodesInService() (all []event.UID) {
	for _, n := range c.observed.nodes {
		down := !n.Ready || slices.ContainsFunc(n.Taints, event.Taint.MeansNodeDown)
		if !n.Leaving && !n.Marks.Claim.Hold().Active() && (!n.Marks.Cordoned || ourCordon(n.Marks)) && (!down || n.Marks.Claim != nil) {
			all = append(all, n.UID)
		}
	}
	return all
}

// startIsPatient requires that a node which was set aside starts only after a change, and after the nodes that have not been tried.
func (c *Checker) startIsPatient(s nodeStart, selected int) {
	r := s.rollout
	if a := c.patience.setAside[s.key()]; a != nil {
		c.Failf(Patience, "%s starts %s again after %v, though nothing has changed since %s %s", r.Name, s.node.Name, c.now()-a.at, a.why.Code, a.why.Cause)
	}
	if c.patience.tried[s.key()] == "" {
		return
	}
	c.Exercised[triedAgain] = true
	// A node goes ahead if it is broken, if its drain serves another rollout too, or if it is of the control plane.
	if c.mayBeBroken(r, s.node) || c.alreadyUnavailable(s) || goesFirst(r, s.node) {
		return
	}
	if other := c.healthyNodeThatCouldStart(s, selected); other != nil && s.view.Progress.Get(r.Name, other.Name).FailedDrain.Digest == "" {
		c.Failf(Patience, "%s starts %s again, though %s has not been tried and could go first", r.Name, s.node.Name, other.Name)
	}
}

// noDrainIsRepeated checks a time in which nobody but rollbook has changed anything.
func (c *Checker) noDrainIsRepeated(over time.Duration) {
	for _, r := range c.observed.rollouts {
		for _, n := range c.observed.nodes {
			times := model.Where(cmp.Or(c.patience.drainsGivenUp[rolloutNode{r.UID, n.UID}], &timedOutDrains{}).at, func(at time.Duration) bool { return at > c.now()-over })
			if len(times) > maxBlockedDrains {
				c.Failf(Patience, "%s has drained %s until the timeout %d times in %v, in which nobody changed anything", r.Name, n.Name, len(times), over)
			}
		}
	}
}
