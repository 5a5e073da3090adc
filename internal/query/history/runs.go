package history

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// LatestRun can be given in place of a run's number.
const LatestRun = "latest"

// maxNoteSkew is how many milliseconds after the start of its run the note of a rollback may be seen. The CLI writes the note last.
const maxNoteSkew = 5000

// Runs returns a page of the runs, by rollout and number: of one rollout, or of all if its name is empty.
func (m *Moment) Runs(rollout string, page query.Page) (*client.List[client.Run], error) {
	var all []*event.Run
	if rollout == "" {
		all = slices.Concat(slices.Collect(m.state.Runs.All())...)
	} else if all = m.state.Runs.Get("", rollout); len(all) == 0 {
		if err := m.checkRolloutExisted(rollout); err != nil {
			return nil, err
		}
	}
	return query.ListPage(m.View(), page, all, func(r *event.Run) string { return fmt.Sprintf("%s %019d", r.Rollout, r.Number) }, m.describeRun)
}

// checkRolloutExisted returns an error unless a rollout of this name exists, or was deleted and has runs.
func (m *Moment) checkRolloutExisted(rollout string) error {
	names := query.RolloutNames(m.state)
	for runs := range m.state.Runs.All() {
		names = append(names, runs[0].Rollout)
	}
	if slices.Contains(names, rollout) {
		return nil
	}
	slices.Sort(names)
	return query.Problem(http.StatusNotFound, wording.NoSuchRollout(rollout, slices.Compact(names)))
}

func (m *Moment) run(rollout, number string) (*event.Run, error) {
	runs := m.state.Runs.Get("", rollout)
	if len(runs) == 0 {
		if err := m.checkRolloutExisted(rollout); err != nil {
			return nil, err
		}
		return nil, query.Problem(http.StatusNotFound, fmt.Sprintf("rollout %s has had no run: no node has needed an upgrade", rollout))
	}
	last := runs[len(runs)-1]
	if number == LatestRun {
		return last, nil
	}
	n, err := strconv.Atoi(number)
	if err != nil {
		return nil, query.Problem(http.StatusBadRequest, fmt.Sprintf("%q is not a run: give its number, or %s", printable.Excerpt(number), LatestRun))
	}
	if at := slices.IndexFunc(runs, func(r *event.Run) bool { return r.Number == n }); at >= 0 {
		return runs[at], nil
	}
	return nil, query.Problem(http.StatusNotFound, fmt.Sprintf("rollout %s has no run %d; its %s%d",
		rollout, n, wording.Plural(len(runs), "only run is ", fmt.Sprintf("runs are %d to ", runs[0].Number)), last.Number))
}

// until returns the end of a run, or the moment's time if the run has not ended.
func (m *Moment) until(run *event.Run) event.Time {
	if run.Outcome != "" {
		return run.Ended
	}
	return max(m.state.Time, event.TimeOf(m.at), event.TimeOf(m.now))
}

func (m *Moment) describeRun(run *event.Run) client.Run {
	r := client.Run{
		Rollout: run.Rollout, Number: run.Number, Target: run.Target.Name, Started: query.Timestamp(run.Started), Ended: query.Timestamp(run.Ended),
		Outcome: string(run.Outcome), Seconds: seconds(run.Started, m.until(run)), Manager: run.Manager, Images: wording.TargetImages(run.Target),
	}
	if status := m.state.RolloutStatus(run.Rollout); status != nil && run.Outcome == "" {
		r.Phase = string(status.Phase)
	}
	for _, c := range m.state.Controls.Get("", run.Rollout) {
		if m.runOf(c) == run.Number {
			r.Controls = append(r.Controls, query.DescribeControl(c))
		}
	}
	r.Failures, r.Halts = run.Setbacks.Failures, run.Setbacks.Halts
	for _, failure := range run.Setbacks.FirstFailures {
		r.FirstFailures = append(r.FirstFailures, describeSetback(run.Rollout, failure, event.Failed))
	}
	if r.Halts > 0 {
		r.LastHalt = new(describeSetback(run.Rollout, run.Setbacks.LastHalt, ""))
	}
	return r
}

// runOf returns the number of the run that a control is listed under. For a rollback, that is the run that it leaves,
// also if the template was seen before the note and had already begun the next run.
func (m *Moment) runOf(c *event.Control) int {
	beganWithIt := func(r *event.Run) bool {
		return r.Number == c.Run && r.Manager == event.Rollback.FieldManager() && c.At <= r.Started+maxNoteSkew
	}
	if c.Request.Verb == event.Rollback && slices.ContainsFunc(m.state.Runs.Get("", c.Rollout), beganWithIt) {
		return max(c.Run-1, 1)
	}
	return max(c.Run, 1)
}

func describeSetback(rollout string, s event.Setback, phase event.NodePhase) client.Setback {
	step := query.Change{Time: s.At, Phase: phase, Reason: s.Reason}.Describe(rollout, s.Node)
	return client.Setback{Time: step.Time, Node: s.Node, Reason: step.Reason, Message: step.Message}
}
