package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Injected lists every fault, act and corner of the model, so that a new one is required to be reached without being listed twice.
func Injected() (all []Feature) {
	for _, f := range worstOdds {
		all = append(all, Feature(f.fault))
	}
	for _, a := range slices.Concat(acts, versionActs, paceActs) {
		all = append(all, a.name)
	}
	for _, corner := range model.Corners {
		all = append(all, Feature(corner))
	}
	return all
}

// Audit returns the audit of the world's journal, after amend has seen each event.
func (w *World) Audit(amend func(*event.Event)) (*audit.Report, error) {
	whole, _, err := w.volume.audits(amend)
	return whole, err
}

// RunAudited is Run, and then the audits of the seed's journal. A simulation ends at
// a violation, so this one is given a moment more for the journal to hear of it.
func RunAudited(seed uint64, o Options, amend func(*event.Event)) (result Result, whole, retained *audit.Report, err error) {
	w := New(seed, o)
	result = w.Try(func() {
		w.tellStory()
		w.Rest()
		for limit, steps := w.clock.Now()+5*time.Second, 0; steps < maxSteps && w.clock.Step(limit); {
			steps++
		}
	})
	whole, retained, err = w.volume.audits(amend)
	return result, whole, retained, err
}

// Recover ends a script as a seed ends: the blockers stop, and a person does what rollbook leaves to one.
func (w *World) Recover() { (&story{World: w}).recover() }
