package node

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// AlteredPatch names a patch that admission has rewritten, on one of the rollout's nodes or on one that it is cleaning up.
func (r *Rollout) AlteredPatch(s *state.State) event.Reason {
	for patch := range s.AlteredPatches() {
		if n := s.Node(patch.Node.Name); n == nil || n.UID != patch.Node.UID {
			continue
		}
		if r.Policy.Claims && s.Progress.Get(r.Name, patch.Node.Name) != nil || patch.Rollout == r.Name || patch.Rollout == "" {
			return event.AlteredPatch(patch)
		}
	}
	return event.NoReason
}

// RevertedWrite names a write that the rollout cannot do without, and that something keeps undoing.
func (r *Rollout) RevertedWrite(s *state.State) event.Reason {
	for reverted := range s.Reverts.All() {
		if reverted.LimitReached() && r.needs(reverted.Mark) {
			return event.Reason{Code: event.WriteReverted, Object: reverted.Object, Via: string(reverted.Mark)}
		}
	}
	return event.NoReason
}

func (r *Rollout) needs(mark event.Mark) bool {
	switch {
	case !r.Policy.Claims || mark.IsOptional():
		return false
	case mark == event.MarkFinalizer:
		return !r.HasFinalizer
	case mark == event.MarkJob:
		return r.Spec.JobsDigest() != ""
	case mark == event.MarkInstruction || mark == event.MarkInstalled:
		return r.RestartsNode
	}
	return true
}
