package guard

import (
	"context"
	"errors"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Admission can rewrite a patch, and so leave the node with marks that make no sense together, such as
// a cordon without the claim that says whose it is. The task then corrects the node as far as it can, and
// keeps the command open until a dry run shows that the patch would land as sent. Meanwhile the planner stalls.

// errAltered ends an attempt that has left Task.altered set.
var errAltered = errors.New("an admission webhook or policy changed the patch")

// noteAlteration records that the patch has left the node with the marks got, although it sent others.
func (t *Task) noteAlteration(got event.Marks, altered []event.Mark) error {
	t.altered, t.delay = &event.Alteration{Marks: altered, Correction: patchBetween(got, safeMarks(t.Command.Patch, got))}, 0
	return errAltered
}

// patchBetween returns nil if there is nothing to write.
func patchBetween(from, to event.Marks) *event.Patch {
	if len(from.Diff(to)) == 0 {
		return nil
	}
	return &event.Patch{From: from, To: to}
}

// writtenBy returns the marks that a patch changes, and the claim, which every patch must leave as it says.
func writtenBy(p *event.Patch) []event.Mark { return append(p.From.Diff(p.To), event.MarkClaim) }

// safeMarks returns what the node should have after a patch has left it with got. Normally that is what it had before.
func safeMarks(p *event.Patch, got event.Marks) event.Marks {
	goal := p.From
	instructed := p.To.Agent.To != "" && p.To.Agent != p.From.Agent && got.Agent.To != "" && got.Agent != p.From.Agent
	switch released := p.From.Claim != nil && p.To.Claim == nil && got.Cordoned == p.To.Cordoned; {
	case instructed || released:
		// The agent may have begun, or pods may have come back. Neither can be undone, so the rest of the patch has to follow.
		goal = p.To
	case p.To.Claim != nil && nothingUpgraded(p.From.Claim):
		// Nothing has been upgraded, so the node need not stay out of service.
		goal = p.From.WithoutClaim()
		goal.KeepOff = false
	}
	// Marks that the patch did not write are left as admission set them, except for the claim.
	// An instruction is never written here, because it would start an upgrade without a live read.
	written := slices.Concat(writtenBy(p), p.From.Diff(goal))
	return got.With(goal, slices.DeleteFunc(written, func(m event.Mark) bool { return m == event.MarkInstruction && goal.Agent.To != "" })...)
}

// nothingUpgraded is false once a hook has begun, because the claim has to stay until its after has run.
func nothingUpgraded(c *event.Claim) bool {
	return c != nil && !slices.ContainsFunc(c.AllHolders(), func(h event.Holder) bool { return h.State != event.StateClaimed || h.Repair || h.Hooks != nil })
}

// findAlteration looks at a node on which only a part of the patch shows, after an attempt that got no answer. Either
// admission rewrote that attempt, or someone else has changed the node. It returns errAltered if it was admission.
func (t *Task) findAlteration(ctx context.Context, node event.NodeCopy) error {
	p, got := t.Command.Patch, node.Node.Marks
	if got.Fence == t.Command.ID {
		// What has landed is the fence.
		p = &event.Patch{From: p.From, To: t.fenced()}
	}
	missing := got.Diff(got.With(p.To, writtenBy(p)...))
	landed := slices.DeleteFunc(p.From.Diff(p.To), func(m event.Mark) bool { return slices.Contains(missing, m) })
	// A third claim is a later patch's. This one then comes from a journal that was restored from a backup.
	later := got.Claim != nil && !got.Claim.Equal(p.From.Claim) && !got.Claim.Equal(p.To.Claim)
	claimLost := got.Claim == nil && got.State != ""
	if later || len(missing) == 0 || len(landed) == 0 && !claimLost {
		return nil
	}
	onlyRollbookWrites := func(m event.Mark) bool {
		return m == event.MarkClaim || m == event.MarkStateLabel || m == event.MarkScaleDown || m == event.MarkWhileClaimed
	}
	if !p.From.Cordoned && !slices.ContainsFunc(landed, onlyRollbookWrites) {
		// Nothing shows that the cordon is rollbook's, so it is left out of the correction.
		got.Cordoned = false
	}
	// rollbook never garbles a claim, or labels a node as claimed without one. Anything less clear takes a dry run.
	if got.Unreadable && !p.From.Unreadable || claimLost && got.State == event.StateClaimed && slices.Contains(landed, event.MarkStateLabel) {
		return t.noteAlteration(got, missing)
	}
	altered, err := t.dryRun(ctx, node, p)
	if len(altered) > 0 {
		return t.noteAlteration(got, altered)
	}
	return err
}

// dryRun returns the marks that admission would rewrite if the patch's changes were made to the node as it is now.
func (t *Task) dryRun(ctx context.Context, node event.NodeCopy, p *event.Patch) ([]event.Mark, error) {
	to := node.Node.Marks.With(p.To, writtenBy(p)...)
	answer, err := t.Cluster.DryRunPatch(ctx, node, to)
	if err != nil {
		return nil, err
	}
	return answer.Diff(to), nil
}

// awaitUnaltered makes one attempt at an altered patch. It returns nil once the command may end in the usual way.
func (t *Task) awaitUnaltered(ctx context.Context) error {
	node, found, err := t.readNode(ctx)
	switch {
	case err != nil || !found:
		return err
	case t.altered.Correction != nil:
		return t.correct(ctx, node)
	}
	if unwanted, err := t.isUnwanted(ctx, node.Node); err != nil || unwanted {
		return err
	}
	altered, err := t.dryRun(ctx, node, t.Command.Patch)
	if len(altered) > 0 {
		return errAltered
	}
	return err
}

// correct writes the marks that are still as the alteration left them.
func (t *Task) correct(ctx context.Context, node event.NodeCopy) error {
	now := node.Node.Marks
	to := stillToWrite(t.altered.Correction, now)
	t.altered = &event.Alteration{Marks: t.altered.Marks, Correction: patchBetween(now, to)}
	if t.altered.Correction == nil {
		return errAltered
	}
	patched, err := t.Cluster.PatchNode(ctx, node, to)
	if err != nil {
		return err
	}
	t.addFact(patched.Node, patched.Version)
	got := patched.Node.Marks
	if got.Equal(to) {
		t.delay = 0
	}
	t.altered = &event.Alteration{Marks: t.altered.Marks, Correction: patchBetween(got, got.With(to, append(now.Diff(to), event.MarkClaim)...))}
	return errAltered
}

// stillToWrite applies a correction to a node that has the marks now. It leaves those alone that someone else has changed.
func stillToWrite(correction *event.Patch, now event.Marks) event.Marks {
	byOthers := correction.From.Diff(now)
	if slices.Contains(byOthers, event.MarkClaim) {
		// The other marks belong with the claim that is there now.
		return now
	}
	to := now.With(correction.To, correction.From.Diff(correction.To)...).With(now, byOthers...)
	// Someone who has tidied the node up by hand may also have cordoned it again.
	if now.Cordoned && (now.KeepCordoned || slices.Contains(byOthers, event.MarkStateLabel)) {
		to.Cordoned = true
	}
	// Once rollbook's cordon has been lifted, a claim that is put back must not call the next one rollbook's.
	if to.Claim != nil && !to.Claim.Equal(now.Claim) && slices.Contains(byOthers, event.MarkCordon) {
		to.Claim = new(*to.Claim)
		to.Claim.Cordon = event.CordonNone
	}
	return to
}

// isUnwanted reports whether the patch would only put marks on an unclaimed node, for a rollout that has
// been deleted. Nobody will send it again, and the deletion must not wait for the webhook to be fixed.
func (t *Task) isUnwanted(ctx context.Context, node *event.Node) (bool, error) {
	c := t.Command
	if node.Marks.Claim != nil || c.Rollout == "" || c.Patch.To.Claim == nil && !c.Patch.To.Outdated && !c.Patch.To.KeepOff {
		return false, nil
	}
	r, err := t.Cluster.Rollout(ctx, c.Rollout)
	if isNotFound(err) {
		return true, nil
	}
	return err == nil && r.Rollout.Deleting, err
}

// sameWorkLeft reports whether two alterations, which may be nil, have the same left to correct.
func sameWorkLeft(a, b *event.Alteration) bool {
	if a == nil || b == nil || a.Correction == nil || b.Correction == nil {
		return (a == nil || a.Correction == nil) && (b == nil || b.Correction == nil)
	}
	return a.Correction.From.Equal(b.Correction.From) && a.Correction.To.Equal(b.Correction.To)
}
