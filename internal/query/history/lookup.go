package history

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

// State returns the moment's state, which must not be changed.
func (m *Moment) State() *state.State { return m.state }

// Time returns the time that whatever is still going on is counted up to. That is now only for the present of a journal that has a writer.
func (m *Moment) Time(now time.Time) event.Time {
	if m.at.IsZero() && m.reader.live {
		return max(m.state.Time, event.TimeOf(now))
	}
	return max(m.state.Time, event.TimeOf(m.at))
}

// FindRun returns a run, by its number or as LatestRun.
func (m *Moment) FindRun(rollout, number string) (*event.Run, error) { return m.run(rollout, number) }

// FindRuns returns the runs of a rollout, or of all if its name is empty, that had not ended before a position as ParsePosition reads it.
func (m *Moment) FindRuns(rollout, since string, now time.Time) ([]*event.Run, error) {
	from, err := ParsePosition(since, now)
	if err == nil && from.Sequence != 0 {
		if _, err = m.reader.locate(from, now); err == nil {
			from.Time, err = timeAt(m.reader.journal, from.Sequence)
		}
	}
	if err == nil && rollout != "" {
		err = m.checkRolloutExisted(rollout)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(slices.Collect(m.state.Runs.All())...), func(r *event.Run) bool {
		return rollout != "" && r.Rollout != rollout || r.Outcome != "" && r.Ended.UTC().Before(from.Time)
	}), nil
}

// SegmentAt returns a sequence in the segment that has the first event at or after a time, or else in the last segment.
func SegmentAt(j *journal.Journal, at event.Time) (uint64, error) {
	info := j.Info()
	// In a small journal, the search takes longer than reading all of it.
	if info.Segments == 1 {
		return min(info.First, info.Last), nil
	}
	first, err := firstAt(j, info, at.UTC())
	return min(first, info.Last), err
}
