package history

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

// verifyAll checks the journal's files, that every event can be decoded, and that the folder has each summary that the events name.
func verifyAll(j *journal.Journal, head string) error {
	// A writer can add and remove summaries during the check, so they are listed before it and after it.
	present, _, err := j.Summaries()
	if err != nil {
		return err
	}
	named := state.New()
	err = j.VerifyRecords(head, func(r journal.Record) error {
		e, err := event.Decode(r.Sequence, r.Data)
		if err != nil && r.Snapshot {
			return fmt.Errorf("in its snapshot, %w", err)
		}
		if fact, ok := e.Body.(*event.Summary); ok {
			named.PutSummary(fact)
		}
		return err
	})
	if err != nil {
		return err
	}
	added, _, err := j.Summaries()
	if err != nil {
		return err
	}
	maps.Copy(present, added)
	missing := slices.DeleteFunc(slices.Collect(named.Summaries.All()), func(fact *event.Summary) bool {
		_, found := present[fact.Digest]
		return found
	})
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the summary of run %d of %s is missing (%d in all): copy %s.summary from a backup, or start rollbook, which records the loss",
		missing[0].Run, missing[0].Rollout, len(missing), missing[0].Digest)
}
