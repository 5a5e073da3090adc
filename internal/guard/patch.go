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
				// older version, so the attempt can no longer land.
				return event.PremiseFalse, nil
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
			to, outcome = p.From, event.Expired
			to.Fence = t.Command.ID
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

// tooOld reports whether the decision behind the patch is too old to act on.
func (t *Task) tooOld() bool {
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
	if !patched.Node.Marks.Equal(to) {
		return &StatusError{Status: http.StatusUnprocessableEntity, Message: "an admission webhook or policy changed what rollbook wrote to the node"}
	}
	return nil
}

func (t *Task) setFinalizer(ctx context.Context) (event.Outcome, error) {
	want := t.Command.Action == event.AddFinalizer
	for conflicts := 0; ; conflicts++ {
		r, found, err := t.readRollout(ctx, t.Command.Object)
		if err != nil || !found {
			return event.PremiseFalse, err
		}
		if r.Rollout.HasFinalizer == want {
			return event.AlreadyDone, nil
		}
		if r.Rollout.Deleting == want {
			return event.PremiseFalse, nil
		}
		if r, err = t.Cluster.SetFinalizer(ctx, r, want); err == nil {
			t.addFact(r.Rollout, r.Version)
			return event.Done, nil
		}
		if httpStatus(err) != http.StatusConflict || conflicts == maxConflicts {
			return "", err
		}
	}
}
