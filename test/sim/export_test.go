package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Injected lists every fault, action and edge case of the model, so that the tests require a new one to be reached without a second list.
func Injected() (all []Feature) {
	for _, f := range maxProbabilities {
		all = append(all, Feature(f.fault))
	}
	for _, a := range slices.Concat(actions, versionActions, pacingActions) {
		all = append(all, a.name)
	}
	for _, n := range Neighbours {
		all = append(all, n.Name)
	}
	for _, edgeCase := range model.EdgeCases {
		all = append(all, Feature(edgeCase))
	}
	return all
}

// Audit returns the audit of the world's journal, after rewrite has changed each event.
func (w *World) Audit(rewrite func(*event.Event)) (*audit.Report, error) {
	whole, _, err := w.volume.audits(rewrite)
	return whole, err
}

// RunAudited is Run, followed by the audits of the seed's journal. A simulation stops at a violation, so this one runs for a
// moment longer to get its effects into the journal.
func RunAudited(seed uint64, o Options, rewrite func(*event.Event)) (result Result, whole, retained *audit.Report, err error) {
	w := New(seed, o)
	result = w.RunScript(func() {
		w.runScenario()
		w.RunUntilIdle()
		for limit, steps := w.clock.Now()+5*time.Second, 0; steps < maxSteps && w.clock.Step(limit); {
			steps++
		}
	})
	whole, retained, err = w.volume.audits(rewrite)
	return result, whole, retained, err
}

// Recover ends a script as a seed ends: the blockers stop, and a person does what rollbook leaves to one.
func (w *World) Recover() { (&scenario{World: w}).removeBlockers() }
