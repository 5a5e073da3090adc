package sim

import (
	"context"
	"hash/crc64"
	"os"
	"sync"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// The explanations after one batch in explainEvery go into the digest.
const explainEvery = 16

// digestExplanations adds what `status`, `why` and `plan` would print as JSON to the explanation digest, for a
// sample of the batches. The sample depends only on the seed's number, so it uses none of the seed's randomness.
func (w *World) digestExplanations(view *state.State) {
	if w.batchesSeen++; !w.options.Explanations || (w.batchesSeen+w.result.Seed)%explainEvery != 0 {
		return
	}
	ctx := context.Background()
	moment := must(history.NewReader(emptyJournal(), func() *state.State { return view }).At(ctx, "", time.Time{}))
	w.digestExplanation(printable.JSON(must(moment.Rollouts(ctx, query.Page{}))))
	for node := range view.Nodes.All() {
		w.digestExplanation(printable.JSON(must(moment.Node(ctx, node.Name))))
	}
	if view.Synced() {
		w.digestExplanation(printable.JSON(plans(view)))
	}
}

func (w *World) digestExplanation(text []byte, err error) {
	w.tracef("explains", "%s", must(text, err))
	w.result.ExplanationDigest = crc64.Update(w.result.ExplanationDigest, checksums, text)
}

// plans forecasts every rollout as `rollbook plan` does: from the cluster's objects, without the controller's decisions.
func plans(view *state.State) (all []query.Plan) {
	s := state.New()
	for e := range projector.Restate(view) {
		switch e.Body.(type) {
		case *event.Run, *event.Control, *event.GateAnswer, *event.RolloutStatus, *event.Progress, *event.Command, *event.Result:
		default:
			projector.Apply(s, e)
		}
	}
	var names []string
	for r := range s.Rollouts.All() {
		names = append(names, r.Name)
	}
	record := func(cause uint64, b event.Body) {
		projector.Apply(s, event.Event{Sequence: s.Sequence + 1, Time: s.Time, Cause: cause, Body: b})
	}
	for _, f := range forecast.Rollouts(s, record, names) {
		all = append(all, query.DescribeForecast(s, f))
	}
	return all
}

// emptyJournal lets a history.Reader answer from a state alone, without timelines. The digest of
// the journal covers those. Reading an empty journal opens no file, so its directory can go at once.
var emptyJournal = sync.OnceValue(func() *journal.Journal {
	dir := must(os.MkdirTemp("", "sim"))
	defer func() { _ = os.RemoveAll(dir) }()
	return must(journal.Open(dir, journal.Options{}))
})

// must panics on an error, which the simulation reports as the seed's violation.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
