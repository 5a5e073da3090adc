package wording

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/state"
)

// Situation is a reason together with everything that its text can mention. For an event that is
// read on its own only the reason and the two names are known, and the text is then less specific.
type Situation struct {
	event.Reason
	Rollout string
	// Node is empty if the reason is the rollout's.
	Node  string
	Phase event.NodePhase
	// Pods and Nodes are those that the planner names as the cause.
	Pods  []event.Ref
	Nodes []string
	// State may be nil.
	State *state.State
}

// advice is the text for a reason.
type advice struct {
	// cause is a clause that can follow a colon.
	cause string
	// next is whole sentences, or empty if the wait ends by itself. A command
	// comes last and has no full stop, so that it can be copied.
	next string
}

// adviceFuncs returns the functions that have the text for each reason code. Each covers
// one group of codes, and returns the zero advice for the others.
func adviceFuncs() []func(Situation) advice {
	return []func(Situation) advice{deferredAdvice, pendingAdvice, drainAdvice, upgradeAdvice, jobAdvice, baselineAdvice, outcomeAdvice, rolloutAdvice, stallAdvice, interferenceAdvice, versionAdvice, waveAdvice,
		prepareAdvice, workloadAdvice, gangAdvice, hookAdvice, nodeBudgetAdvice, holdAdvice}
}

func (s Situation) advice() advice {
	a := s.usualAdvice()
	if s.holdsNodes() {
		a = maintenanceAdvice(s, a)
	}
	if drain := s.requestedDrain(); drain != nil {
		a = requestAdvice(s, drain, a)
	}
	return a
}

func (s Situation) usualAdvice() advice {
	for _, word := range adviceFuncs() {
		if a := word(s); a.cause != "" {
			return a
		}
	}
	// A journal from a later release can contain a code that this release does not know.
	return advice{cause: string(s.Code)}
}

// onDemand reports whether the rollout has when: RebootRequired.
func (s Situation) onDemand() bool {
	version := s.Spec().Version
	return version != nil && version.OnDemand
}

// Sentence returns the cause as one sentence.
func (s Situation) Sentence() string { return printable.Text(sentence(s.advice().cause)) }

// Suffix returns the code and the cause in the form that follows a phase: " (Code): cause".
func (s Situation) Suffix() string {
	return If(s.Code != "", " ("+string(s.Code)+"): "+s.advice().cause)
}

// Message returns Sentence followed by what the user can do, if anything.
func (s Situation) Message() string {
	if s.Code == "" {
		return ""
	}
	return s.Sentence() + Prefixed(" ", s.Remedy())
}

// Remedy returns what the user can do, if anything.
func (s Situation) Remedy() string {
	next := s.advice().next
	if s.Phase == event.Failed && !s.Code.DrainGaveUp() && s.Code != event.AfterHookTimeout && s.Code != event.AfterHookRemoved {
		next = withRepairAdvice(s, next)
	}
	return printable.Text(next)
}

// causeAdvice returns the text for the reason's Cause. It is for the codes whose DescribesCause is true.
func (s Situation) causeAdvice() advice {
	s.Code, s.Cause = s.Cause, ""
	return s.advice()
}

var emptyState = state.New().Freeze()

// known returns State, or an empty state if there is none.
func (s Situation) known() *state.State { return cmp.Or(s.State, emptyState) }

// Spec returns the rollout's spec. That is the zero Spec if there is no state, or the rollout is not in it.
func (s Situation) Spec() event.Spec {
	if r := s.known().Rollout(s.Rollout); r != nil {
		return r.Spec
	}
	return event.Spec{}
}

// podList names the pods, or returns otherwise if none are known.
func podList(s Situation, otherwise string) string {
	if len(s.Pods) == 0 {
		return otherwise
	}
	return Plural(len(s.Pods), "pod ", "pods ") + Names(RefNames(s.Pods))
}

// nodeList names the nodes after a colon.
func (s Situation) nodeList() string { return Prefixed(": ", Names(s.Nodes)) }

func (s Situation) detail() string { return Prefixed(": ", Quote(s.Detail)) }
