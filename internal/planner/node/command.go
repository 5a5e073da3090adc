package node

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Command returns the command for an action on an object, if one was issued under the node's present claim,
// or by this rollout before it claims the node.
//
// A command that it does not return is issued again or withdrawn. That includes one from before the Lease was
// last taken, one of a rollout that has left the claim, and an eviction by another rollout that is paused or aborted.
func (v *View) Command(action event.Action, object event.UID) (state.IssuedCommand, bool) {
	issued, found := v.State.CommandFor(v.Node.Name, event.Purpose{Action: action, Object: object})
	if !found {
		return issued, false
	}
	c, onNode := issued.Command, v.Node.Marks.Claim
	if c.Claim == "" {
		return issued, !c.Inherited && c.Holder == v.Rollout.UID && v.Holder == nil
	}
	issuer := v.Rollout.Find(c.Holder)
	return issued, !c.Inherited && onNode.Holder(c.Holder) != nil && c.Claim == onNode.ID &&
		issuer != nil && (issuer == v.Rollout || action != event.Evict || !issuer.Stopped())
}

// Keep keeps a command open.
func (d *Desired) Keep(issued state.IssuedCommand) { d.Commands = append(d.Commands, issued.Command) }

// Issue asks for a new command under the rollout's claim, if it has one, in place of any other for the same purpose.
func (d *Desired) Issue(action event.Action, object event.Ref) *event.Command {
	v := d.View
	c := &event.Command{Action: action, Rollout: v.Rollout.Name, Node: v.Node.Ref, Object: object, Claim: d.Row.Work.Claim, Holder: v.Rollout.UID}
	d.Commands = slices.DeleteFunc(d.Commands, func(kept *event.Command) bool { return kept.Purpose() == c.Purpose() })
	d.Commands = append(d.Commands, c)
	return c
}

const internalServerError = 500

// Refusal returns why the API server refused a command, if it did. An internal error counts too.
// The request may have landed, but such an error tends to last, as when a webhook is down.
func Refusal(issued state.IssuedCommand) event.Reason {
	result := issued.Result
	if result != nil && result.Altered != nil {
		return event.AlteredPatch(issued.Command)
	}
	if result == nil || result.Outcome != event.Denied && result.Status != internalServerError {
		return event.NoReason
	}
	return event.RequestRefused(issued.Command.Action, issued.Command.Object, result.Detail)
}
