package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Injected lists every fault, action and edge case of the model, so that the tests require a new one to be reached without a second list.
func Injected() (all []Feature) {
	for _, f := range maxProbabilities {
		all = append(all, Feature(f.fault))
	}
	for _, a := range slices.Concat(actions, versionActions, pacingActions, workloadActions, hookActions, rebootActions, newNodeActions,
		budgetActions, holdActions, requestActions, []action{heldAgain}) {
		all = append(all, a.name)
	}
	for _, n := range Neighbours {
		all = append(all, n.Name)
	}
	for _, edgeCase := range model.EdgeCases {
		all = append(all, Feature(edgeCase))
	}
	for _, situation := range check.Situations {
		all = append(all, Feature(situation))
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
		w.runPastViolation(5 * time.Second)
	})
	whole, retained, err = w.volume.audits(rewrite)
	return result, whole, retained, err
}

// AuditAfter lets time pass, even after a violation, and returns the audit of the journal.
func (w *World) AuditAfter(d time.Duration) (*audit.Report, error) {
	w.runPastViolation(d)
	return w.Audit(nil)
}

func (w *World) runPastViolation(d time.Duration) {
	for limit, steps := w.clock.Now()+d, 0; steps < maxSteps && w.clock.Step(limit); {
		steps++
	}
}

// After has something happen later, while the script goes on.
func (w *World) After(d time.Duration, do func()) { w.clock.After(d, do) }

// HasUnhandledResult reports whether a result of the action waits for the engine's next step.
func (w *World) HasUnhandledResult(action event.Action) bool {
	return slices.ContainsFunc(w.process.inbox, func(in event.Input) bool {
		result, ok := in.Body.(*event.Result)
		return ok && result.Action == action
	})
}

// Recover ends a script as a seed ends: the blockers stop, and a person does what rollbook leaves to one.
func (w *World) Recover() { (&scenario{World: w}).removeBlockers() }

// OnHook has do called as each try of a hook begins.
func (w *World) OnHook(do func(check.HookTry)) { w.onHook = do }

// Force has a fault happen wherever it can and when returns true.
func (w *World) Force(when func(Fault) bool) { w.forces = when }

// RunForEvictions returns a seed's journal, and the pods that rollbook evicted. whole is false if events were lost or etcd was restored.
func RunForEvictions(seed uint64) (records [][]byte, evicted []event.Ref, whole bool) {
	w := New(seed, Options{})
	result := w.RunToEnd(w.runScenario)
	return w.volume.records, w.evicted, w.etcdRestores == 0 && result.Events == len(w.volume.records)
}
