package guard

import (
	"context"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// bindingLife is how long the budgets and the health that a patch was decided on are trusted.
	bindingLife = 10 * time.Second
	// looseLife is how long a taint that cannot be written may hold up its node.
	looseLife = time.Minute
	// maxConflicts bounds the immediate retries on a node that others write to.
	maxConflicts = 5
)

func (t *Task) patch(ctx context.Context) (event.Outcome, error) {
	p := t.Command.Patch
	holds := func(n *event.Node) bool { return n.Marks.Equal(p.From) && n.Ready == p.Ready }
	node, cached := t.Newest(t.Command.Node.UID)
	cached = cached && t.tries == 0 && holds(node.Node)
	for conflicts := 0; ; conflicts++ {
		if !cached {
			var found bool
			var err error
			switch node, found, err = t.readNode(ctx); {
			case err != nil && t.stale() && t.doubted == 0 && !t.Command.Inherited:
				return event.Expired, nil
			case err != nil:
				return "", err
			case found && node.Node.Marks.Equal(p.To):
				return event.AlreadyDone, nil
			case !found || !holds(node.Node):
				// Whatever was sent was for a copy on which the premises held, and so for an older one.
				return event.PremiseFalse, nil
			}
		}
		cached = false
		to, outcome := p.To, event.Done
		if t.stale() {
			if !p.ChangesClaimOrCordon() || !t.Command.Inherited && t.doubted != node.Version {
				return event.Expired, nil
			}
			to, outcome = p.From, event.Expired
			to.Fence = t.Command.ID
		}
		err := t.send(ctx, node, to)
		if err == nil {
			return outcome, nil
		}
		if code := status(err); code != http.StatusConflict && code != http.StatusNotFound || conflicts == maxConflicts {
			return "", err
		}
	}
}

// stale reports whether the patch's decision is too old to act on.
func (t *Task) stale() bool {
	if !t.Command.Patch.ChangesClaimOrCordon() {
		return t.Age() > looseLife
	}
	return t.Command.Inherited || t.Age() > bindingLife
}

func (t *Task) send(ctx context.Context, node event.NodeCopy, to event.Marks) error {
	patched, err := t.Cluster.PatchNode(ctx, node, to)
	if err != nil {
		if !definite(err) {
			t.doubted = node.Version
		}
		return err
	}
	t.tell(patched.Node, patched.Version)
	if !patched.Node.Marks.Equal(to) {
		return &Answer{Status: http.StatusUnprocessableEntity, Message: "an admission webhook or policy changed what rollbook wrote to the node"}
	}
	return nil
}

func (t *Task) finalize(ctx context.Context) (event.Outcome, error) {
	want := t.Command.Action == event.AddFinalizer
	for conflicts := 0; ; conflicts++ {
		r, found, err := t.readRollout(ctx, t.Command.Object)
		if err != nil || !found {
			return event.PremiseFalse, err
		}
		if r.Rollout.Finalized == want {
			return event.AlreadyDone, nil
		}
		if r.Rollout.Deleting == want {
			return event.PremiseFalse, nil
		}
		if r, err = t.Cluster.SetFinalizer(ctx, r, want); err == nil {
			t.tell(r.Rollout, r.Version)
			return event.Done, nil
		}
		if status(err) != http.StatusConflict || conflicts == maxConflicts {
			return "", err
		}
	}
}
