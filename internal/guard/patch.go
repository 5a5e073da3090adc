package guard

import (
	"context"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// maxClaimPatchAge is how long a patch of the claim or cordon may be retried. After that, the
	// limits and the health that it was decided on may have changed.
	maxClaimPatchAge = 10 * time.Second
	// maxOtherPatchAge is how long any other patch may be retried. A node has only one open patch,
	// so a taint that cannot be written blocks the node for this long.
	maxOtherPatchAge = time.Minute
	// maxConflicts limits the immediate retries after a conflict with another writer.
	maxConflicts = 5
)

// patch makes one attempt at a PatchNode command. If the patch changes the claim or the cordon, it
// returns a final outcome only when no earlier attempt can still land.
func (t *Task) patch(ctx context.Context) (event.Outcome, error) {
	if t.tries == 0 {
		t.altered = t.Command.Altered
	}
	if t.altered != nil {
		if err := t.awaitUnaltered(ctx); err != nil {
			return "", err
		}
		t.altered, t.wasAltered = nil, true
	}
	p := t.Command.Patch
	meetsPreconditions := func(n *event.Node) bool { return n.Marks.Equal(p.From) && n.Ready == p.Ready }
	// The first attempt can skip the read. If the cached copy is stale, the patch gets a conflict.
	node, cached := t.Newest(t.Command.Node.UID)
	cached = cached && t.tries == 0 && meetsPreconditions(node.Node)
	for conflicts := 0; ; conflicts++ {
		if !cached {
			var found bool
			var err error
			switch node, found, err = t.readNode(ctx); {
			// The node cannot be read, but no attempt is in flight, so it is safe to give up.
			case err != nil && t.tooOld() && t.inFlightVersion == 0 && !t.Command.Inherited:
				return event.Expired, nil
			case err != nil:
				return "", err
			case found && node.Node.Marks.Equal(p.To):
				return event.AlreadyDone, nil
			case !found || !meetsPreconditions(node.Node):
				// Any earlier attempt was for a version that met the preconditions. That is an
				// older version, so the attempt can no longer land. But it may have landed in part.
				if found && !t.wasAltered && (t.inFlightVersion != 0 || t.Command.Inherited) {
					err = t.findAlteration(ctx, node)
				}
				return event.PremiseFalse, err
			}
		}
		cached = false
		to, outcome := p.To, event.Done
		if t.tooOld() {
			// It is too late to send the patch. If an attempt for this version of the node may be
			// in flight, from this process or the previous one, write a fence to stop it.
			if !p.ChangesClaimOrCordon() || !t.Command.Inherited && t.inFlightVersion != node.Version {
				return event.Expired, nil
			}
			to, outcome = t.fenced(), event.Expired
		}
		err := t.sendPatch(ctx, node, to)
		if err == nil {
			return outcome, nil
		}
		if code := httpStatus(err); code != http.StatusConflict && code != http.StatusNotFound || conflicts == maxConflicts {
			return "", err
		}
	}
}

// fenced returns the marks from before the patch, with the command's fence.
func (t *Task) fenced() event.Marks {
	marks := t.Command.Patch.From
	marks.Fence = t.Command.ID
	return marks
}

// tooOld reports whether the decision behind the patch is too old to act on.
func (t *Task) tooOld() bool {
	if t.wasAltered {
		return true
	}
	if !t.Command.Patch.ChangesClaimOrCordon() {
		return t.Age() > maxOtherPatchAge
	}
	return t.Command.Inherited || t.Age() > maxClaimPatchAge
}

func (t *Task) sendPatch(ctx context.Context, node event.NodeCopy, to event.Marks) error {
	patched, err := t.Cluster.PatchNode(ctx, node, to)
	if err != nil {
		if !definitelyFailed(err) {
			t.inFlightVersion = node.Version
		}
		return err
	}
	t.addFact(patched.Node, patched.Version)
	switch altered := patched.Node.Marks.Diff(to); {
	case len(altered) == 0:
		return nil
	case patched.Version == node.Version && to.Fence != t.Command.Patch.To.Fence:
		// A dry run of the patch says nothing about the fence, which is simply tried again.
		return &StatusError{Status: http.StatusUnprocessableEntity, Message: "an admission webhook or policy removed the annotation " + event.FenceKey}
	default:
		return t.noteAlteration(patched.Node.Marks, altered)
	}
}
