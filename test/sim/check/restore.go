package check

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Histories is what had happened to each node at one moment.
type Histories map[event.UID]*nodeHistory

// Histories returns a copy that later changes do not reach, to go with a backup of etcd.
func (c *Checker) Histories() Histories {
	all := Histories{}
	for uid, h := range c.nodes {
		all[uid] = h.clone()
	}
	return all
}

func (h *nodeHistory) clone() *nodeHistory {
	c := *h
	c.deleted, c.attempts = slices.Clone(h.deleted), nil
	c.validated, c.confirmations, c.healthBefore = maps.Clone(h.validated), maps.Clone(h.confirmations), maps.Clone(h.healthBefore)
	for rollout, records := range c.healthBefore {
		c.healthBefore[rollout] = slices.Clone(records)
	}
	for _, t := range h.attempts {
		copied := new(*t)
		if c.attempts = append(c.attempts, copied); t == h.instruction {
			c.instruction = copied
		}
	}
	return &c
}

// EtcdRestored records that the cluster now has exactly these objects. No check is turned off. Each node's past goes
// back to that of the backup, as its claim does, so rollbook may do again what the restore has undone.
func (c *Checker) EtcdRestored(objects []event.Input, backup Histories) {
	restored := newStore()
	for _, in := range objects {
		restored.apply(in)
	}
	for _, pod := range restored.pods {
		// A pod that gets its DaemonSet back shows the restarts that it has had without one.
		c.noteRestarts(pod)
	}
	c.etcdRestored, c.actual = true, restored
	c.restoreHookWork()
	clear(c.gangs.starts)
	c.forgetEvictions()
	latest := c.nodes
	c.nodes = map[event.UID]*nodeHistory{}
	for uid, h := range backup {
		c.nodes[uid] = h.clone()
	}
	for uid, was := range latest {
		h := c.history(uid)
		h.uncordons, h.confirmations = was.uncordons, was.confirmations
		// Steps run on the machine. One that began after the backup goes on, and no claim tells of it.
		if h.steps = was.steps; h.runningStep() != nil {
			h.takenBack = true
		}
		for rollout, run := range was.validated {
			if earlier := h.validated[rollout]; !run.Stopped && (earlier == nil || !earlier.Succeeded) {
				h.validated[rollout] = run
			}
		}
		// The restore writes the cordon, as someone else might.
		h.foreignCordonChangeAt = c.now()
	}
	for _, patch := range c.openPatches {
		// A release that was decided just before the restore may be sent after it, although the old pod is back.
		c.history(patch.Node.UID).deleted = nil
	}
	for _, run := range c.runs {
		// An edit after the restore can give a DaemonSet a generation that it has had before.
		run.sets = nil
	}
}

// recordedRestoreIsReal requires that etcd was restored, when rollbook records that it was.
func (c *Checker) recordedRestoreIsReal() {
	if !c.etcdRestored {
		c.Failf(TrueView, "rollbook has recorded a restore of etcd, and there was none")
	}
}

// listIsBelieved requires the state to show the cluster as it was listed, though a restore has made its objects older.
func (c *Checker) listIsBelieved(view *state.State) {
	if !c.etcdRestored || !view.Synced() {
		return
	}
	for _, n := range c.observed.nodes {
		if known := view.Node(n.Name); known == nil || known.UID != n.UID || !known.Marks.Claim.Equal(n.Marks.Claim) {
			c.Failf(TrueView, "rollbook does not know %s and its claim as they were listed", n.Name)
		}
	}
	for _, r := range c.observed.rollouts {
		if known := view.Rollout(r.Name); known == nil || known.UID != r.UID || known.Generation != r.Generation {
			c.Failf(TrueView, "rollbook does not know generation %d of %s, which was listed", r.Generation, r.Name)
		}
	}
	for _, pod := range c.observed.pods {
		if known := view.Pods.Get(pod.Namespace, pod.Name); known != nil && known.Terminating && !pod.Terminating {
			c.Failf(TrueView, "rollbook takes %s for terminating, and it was listed as running", pod)
		}
	}
}

// forgetRun drops what is known of a deleted rollout's run, because a restore can bring the rollout back with the same UID.
func (c *Checker) forgetRun(left *event.RolloutLeft) {
	maps.DeleteFunc(c.runs, func(_ event.UID, run *runState) bool { return run.rollout != nil && run.rollout.Name == left.Rollout })
}
