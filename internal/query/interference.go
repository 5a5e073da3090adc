package query

import (
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// revertedNotes returns a note for each mark that the rollout does without, because something keeps undoing it.
func (e explainer) revertedNotes() (notes []string) {
	r := e.state.Rollout(e.name)
	for reverted := range e.state.Reverts.All() {
		if r != nil && node.PolicyOf(r.Spec.Mode).Claims && reverted.LimitReached() && reverted.Mark.IsOptional() {
			notes = append(notes, wording.RevertedNote(reverted))
		}
	}
	return notes
}
