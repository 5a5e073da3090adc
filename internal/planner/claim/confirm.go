package claim

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

const (
	// settleTime lets pods arrive that the scheduler placed before it saw the cordon.
	settleTime = 500 * time.Millisecond
	// readLife is how long a live read may be relied on.
	readLife = 5 * time.Second
	// rereadAfter is the pause after a read that disagreed with the watches, or a request that got no answer.
	rereadAfter = time.Second
	// resendAfter is the pause after a request that was refused, and slowResendAfter the pause once that has gone on for a while.
	resendAfter     = 10 * time.Second
	slowResendAfter = time.Minute
	// volumeRereadAfter is the pause while a volume is in use. A pod that may stay could have taken it over.
	volumeRereadAfter = 30 * time.Second
)

// awaitLiveRead returns the ID of a fresh live read that allows the upgrade.
// While there is none, it asks for one when the time is right, and returns what is in the way.
func (c *claimed) awaitLiveRead(d *node.Desired) (event.ID, event.Reason) {
	why := c.reasonWhileReading()
	due := !c.Policy.NeedsDrain || d.Wait(node.CordonTimer, settleTime)
	// A request that is still open here has been answered, and did not succeed. Sending it again takes a new read.
	for _, a := range c.plan.Actions {
		if sent, issued := c.Command(a.Action, a.Object.UID); issued {
			d.Keep(sent)
			pause := rereadAfter
			if refusal := node.Refusal(sent); refusal != event.NoReason {
				why, pause = refusal, c.resendPause(d)
			}
			due = d.WaitAfter(sent.Result, pause) && due
		}
	}
	if read, issued := c.Command(event.Confirm, c.Rollout.UID); issued {
		d.Keep(read)
		if read.Open() {
			return "", cmp.Or(node.Refusal(read), why)
		}
		found := read.Result.LiveRead
		if mismatch := c.mismatch(found); mismatch != "" {
			if why.Code == event.Confirming {
				why.Detail = mismatch
			}
			due = d.WaitAfter(read.Result, rereadAfter) && due
		} else if len(found.Volumes) > 0 && c.Policy.NeedsDrain && !c.HasOldClaim() && !c.IsHeldWhileDown() {
			// Once the watch shows that those volumes are detached, the node is read again at once.
			if at := slices.IndexFunc(found.Volumes, func(name string) bool { return slices.Contains(c.Node.VolumesInUse, name) }); at >= 0 {
				why = event.Reason{Code: event.VolumeInUse, Via: found.Volumes[at]}
				due = d.WaitAfter(read.Result, volumeRereadAfter) && due
			}
		} else if due && c.State.Time-read.Result.At <= event.Time(readLife.Milliseconds()) {
			return read.Command.ID, event.NoReason
		}
	}
	if due {
		c.issueLiveRead(d)
	}
	return "", why
}

func (c *claimed) resendPause(d *node.Desired) time.Duration {
	if c.Holder.Repair || node.ReadyTimer.RunsIn(&d.Row) && d.Wait(node.ReadyTimer, slowResendAfter) {
		return slowResendAfter
	}
	return resendAfter
}

// reasonWhileReading keeps what the last read found, so that the node's reason does not flicker during the next one.
func (c *claimed) reasonWhileReading() event.Reason {
	switch was := c.Was.Reason; {
	case c.plan.Urgent.Code == event.StaleHold:
		return c.plan.Urgent
	case was.Code == event.Confirming || was.Code == event.VolumeInUse && slices.Contains(c.Node.VolumesInUse, was.Via):
		return was
	}
	return event.Confirming.Reason()
}

func (c *claimed) issueLiveRead(d *node.Desired) {
	read := d.Issue(event.Confirm, c.Rollout.Ref)
	for _, a := range c.plan.Actions {
		if a.Successor != nil && !slices.Contains(read.DaemonSets, a.Successor.Ref) {
			read.DaemonSets = append(read.DaemonSets, a.Successor.Ref)
		}
	}
}

// mismatch says how the live read differs from what the watches show, or returns nothing.
func (c *claimed) mismatch(read *event.LiveRead) string {
	if c.Policy.NeedsDrain && !read.Cordoned {
		return "the node was not cordoned"
	}
	if c.Policy.NeedsDrain || slices.ContainsFunc(c.plan.Actions, func(a upgrade.Action) bool { return a.NoNewPods }) {
		// None of the pods that the watch shows has to leave. Any other pod might.
		pods := c.Pods()
		for _, uid := range slices.Concat(read.Running, read.Terminating) {
			if !slices.ContainsFunc(pods, func(pod *event.Pod) bool { return pod.UID == uid }) {
				return "the node had a pod that the watch has not shown yet"
			}
		}
	}
	for _, a := range c.plan.Actions {
		if a.PodRuns && !slices.Contains(read.Running, a.Object.UID) {
			return "pod " + a.Object.String() + " was no longer running"
		}
		if ds := a.Successor; ds != nil && !slices.Contains(read.DaemonSets, event.LiveDaemonSet{UID: ds.UID, Generation: ds.Generation, Places: true}) {
			return "DaemonSet " + ds.String() + " had changed, or would place no pod on the node"
		}
	}
	return ""
}
