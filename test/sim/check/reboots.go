package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// This file has what differs with when: RebootRequired, and with newNodes: Skip.

func isOnDemand(r *event.Rollout) bool { return r.Spec.Version != nil && r.Spec.Version.OnDemand }

// targetVersion returns what a new step is for. On demand, that is the name that rollbook has given the run.
func (c *Checker) targetVersion(r *event.Rollout) string {
	if isOnDemand(r) {
		return c.runState(r.UID).targetName
	}
	return r.Spec.Version.Version
}

// rebootIsAskedFor checks a new step. Even a retry needs a request, once the node has rebooted since the last attempt.
func (c *Checker) rebootIsAskedFor(r *event.Rollout, node *event.Node, was *event.Holder) {
	if !isOnDemand(r) || was == nil || node.Marks.Requested.Includes(r.Name) {
		return
	}
	last := c.history(node.UID).lastAttempt(r.UID)
	switch {
	case last == nil || last.boot == node.BootID:
	case node.Reboot == event.RebootRequired:
		c.Exercised[askedAgain] = true
	case !last.Forced && last.run != nil && last.run.ChangedNode:
		c.Failf(Once, "%s reboots %s twice for one request", r.Name, node.Name)
	}
}

func (c *Checker) kuredHoldsLock(r *event.Rollout) bool {
	return isOnDemand(r) && slices.ContainsFunc(c.observed.daemonSets, func(ds *event.DaemonSet) bool { return ds.KuredLock != "" })
}

// followOnDemand has an abort of any run, of reboots or of holds, apply to all later ones.
func (c *controlState) followOnDemand(abort event.ControlRequest) {
	c.certainly = strings.HasPrefix(abort.Target, "reboot-") || strings.HasPrefix(abort.Target, "hold-")
	c.possibly = c.certainly
}

type rolloutVersion struct {
	rollout event.UID
	version string
}

func (c *Checker) noteVersionSet(r *event.Rollout) {
	if v := r.Spec.Version; v != nil && v.SkipNewNodes {
		key := rolloutVersion{r.UID, v.Version}
		c.versionSetAt[key] = cmp.Or(c.versionSetAt[key], v.WrittenAt)
	}
}

// mayBeNew reports whether the node was created after the version was first set. rollbook knows that time only
// roughly, and not at all once its own clock has been set.
func (c *Checker) mayBeNew(r *event.Rollout, n *event.Node) bool {
	v := r.Spec.Version
	if !v.SkipNewNodes {
		return false
	}
	isNew := n.Created > c.versionSetAt[rolloutVersion{r.UID, v.Version}]
	if isNew {
		c.Exercised[newNodeSkipped] = true
	}
	return isNew || c.clockSetAt >= 0
}
