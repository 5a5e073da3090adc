package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file checks the hooks. What is owed follows from the requests that were sent and the pods that ran, and not from the
// claim's list of hooks. That list only excuses: it tells who has adopted a debt, and what a restore of etcd has kept.

// HookTry is one request to a hook's server, or one run of a hook's pod.
type HookTry struct {
	Rollout event.UID
	Node    event.Ref
	event.HookCall
	// ID is the request's, or the Job's name. Job is nil for a request.
	ID  string
	Job *model.Step
}

// hookWork is one rollout's work on one node, from its claim until it leaves that.
type hookWork struct {
	rolloutNode
	hooks []*begunHook
	// outcomes are those that an after may be given. They are set once the work has ended, at endedAt.
	outcomes []event.HookOutcome
	endedAt  time.Duration
	// spec is the rollout's hooks when the work began. edited is set once they have been different.
	spec   []event.Hook
	edited bool
	// tampered is set once admission, a person or a restore has changed the claim. rollbook may then repeat what it has done.
	tampered bool
}

// begunHook is a hook whose before has been tried or, if it has none, that a drain or an upgrade has passed.
type begunHook struct {
	name            string
	befores, afters []*hookRun
	// waived is set once no after is owed any more, although none has succeeded.
	waived bool
}

// hookRun is all the tries that have one ID.
type hookRun struct {
	HookTry
	began    time.Duration
	answered bool
}

func (r *hookRun) succeeded() bool { return r.answered || r.Job != nil && r.Job.Succeeded }

func (h *begunHook) isOwed() bool {
	return !h.waived && !slices.ContainsFunc(h.afters, (*hookRun).succeeded)
}

func (w *hookWork) hook(name string) *begunHook {
	if at := slices.IndexFunc(w.hooks, func(h *begunHook) bool { return h.name == name }); at >= 0 {
		return w.hooks[at]
	}
	return nil
}

func (w *hookWork) begin(name string) *begunHook {
	if w.hook(name) == nil {
		w.hooks = append(w.hooks, &begunHook{name: name})
	}
	return w.hook(name)
}

func (w *hookWork) position(name string) int {
	return slices.IndexFunc(w.spec, func(h event.Hook) bool { return h.Name == name })
}

// isInEffect reports whether a hook's before has succeeded, and its after has not begun.
func (w *hookWork) isInEffect(name string) bool {
	h := w.hook(name)
	return h != nil && slices.ContainsFunc(h.befores, (*hookRun).succeeded) && len(h.afters) == 0
}

func (c *Checker) hookWorkOf(rollout, node event.UID) *hookWork {
	if at := slices.IndexFunc(c.hookWork, func(w *hookWork) bool { return w.rolloutNode == rolloutNode{rollout, node} }); at >= 0 {
		return c.hookWork[at]
	}
	return nil
}

func (c *Checker) beginHookWork(rollout, node event.UID) *hookWork {
	w := &hookWork{rolloutNode: rolloutNode{rollout, node}}
	if r := c.observed.rollouts.get(rollout); r != nil {
		w.spec = r.Spec.Hooks
	}
	c.hookWork = append(c.hookWork, w)
	return w
}

// followHookSpecs notes the edits that rollbook has been told of.
func (c *Checker) followHookSpecs() {
	for _, w := range c.hookWork {
		r := c.observed.rollouts.get(w.rollout)
		if r == nil || r.Invalid != "" {
			continue
		}
		w.edited = w.edited || !slices.Equal(w.spec, r.Spec.Hooks)
		for _, h := range w.hooks {
			h.waived = h.waived || !r.Spec.Hook(h.name).After.Exists()
		}
	}
}

// HookBegan checks a request as it is sent, and a pod as it begins its work.
func (c *Checker) HookBegan(try HookTry) {
	if try.Job != nil && !c.resumed[try.Job.Job.UID] {
		c.Failf(Undone, "%s runs for %s, and no command let it", try.ID, try.Node.Name)
	}
	w, past := c.hookWorkOf(try.Rollout, try.Node.UID), c.history(try.Node.UID)
	node := c.actual.nodes.get(try.Node.UID)
	if w == nil && node != nil && try.Job != nil {
		w = c.adopterOf(try.Job.Job.UID, node)
	}
	switch {
	case node == nil:
	case w == nil && try.Stage == event.Before && c.actual.rollouts.get(try.Rollout) != nil && !past.claimTampered && !past.hookGivenUp && !c.etcdRestored:
		c.Failf(Undone, "the before of %s runs for %s, which is not claimed, so no after will", try.Name, try.Node.Name)
	case w == nil:
	case try.Stage == event.Before:
		c.beforeBegins(w, try)
	default:
		c.afterBegins(w, try)
	}
}

// adopterOf returns the work of the rollout that has taken over a deleted one's after Job, or nil.
func (c *Checker) adopterOf(job event.UID, node *event.Node) *hookWork {
	for _, h := range allHolders(node.Marks) {
		if slices.ContainsFunc(h.Hooks, func(b event.BegunHook) bool { return b.After.Job == job }) {
			return c.hookWorkOf(h.UID, node.UID)
		}
	}
	return nil
}

func findRun(runs []*hookRun, id string) *hookRun {
	if at := slices.IndexFunc(runs, func(r *hookRun) bool { return r.ID == id }); at >= 0 {
		return runs[at]
	}
	return nil
}

func (c *Checker) beforeBegins(w *hookWork, try HookTry) {
	h := w.begin(try.Name)
	repeat := findRun(h.befores, try.ID) != nil
	switch {
	case w.tampered:
	case len(h.afters) > 0 && !c.mayBeOverdue(w, try.Name):
		c.Failf(Undone, "the before of %s runs for %s after its after", try.Name, try.Node.Name)
	case repeat && try.Job != nil:
		c.Failf(Undone, "the before of %s runs twice for %s, as %s", try.Name, try.Node.Name, try.ID)
	case w.edited:
	case !repeat && len(h.befores) > 0:
		c.Failf(Undone, "the before of %s is repeated for %s with another ID", try.Name, try.Node.Name)
	case w.outcomes == nil:
		for _, earlier := range w.spec[:max(0, w.position(try.Name))] {
			if earlier.Before.Exists() && !w.isInEffect(earlier.Name) {
				c.Failf(Undone, "the before of %s runs for %s, and that of %s has not succeeded", try.Name, try.Node.Name, earlier.Name)
			}
		}
	}
	if !repeat || try.Job != nil {
		h.befores = append(h.befores, &hookRun{HookTry: try, began: c.now()})
	}
}

func (c *Checker) afterBegins(w *hookWork, try HookTry) {
	h := w.begin(try.Name)
	repeat := findRun(h.afters, try.ID) != nil
	switch {
	case w.tampered:
	case w.outcomes == nil && w.edited:
		// The Job of an after that was taken out of the spec can start before it is deleted.
		return
	case !slices.Contains(w.outcomes, try.Outcome):
		c.Failf(Undone, "the after of %s is told %q for %s, whose outcome is %v", try.Name, try.Outcome, try.Node.Name, w.outcomes)
	case slices.ContainsFunc(h.befores, c.stillRuns) && !c.mayBeOverdue(w, try.Name):
		c.Failf(Undone, "the after of %s begins for %s while its before runs", try.Name, try.Node.Name)
	case w.edited:
	case !repeat && try.Job == nil && len(h.afters) > 0:
		c.Failf(Undone, "the after of %s is repeated for %s with another ID", try.Name, try.Node.Name)
	default:
		for _, later := range w.hooks {
			if w.position(later.name) <= w.position(try.Name) {
				continue
			}
			if c.Exercised[undoneInReverse] = true; later.isOwed() && !c.mayBeOverdue(w, later.name) {
				c.Failf(Undone, "the after of %s runs for %s ahead of that of %s, which came later", try.Name, try.Node.Name, later.name)
			}
		}
	}
	if !repeat || try.Job != nil {
		h.afters = append(h.afters, &hookRun{HookTry: try, began: c.now()})
	}
}

// stillRuns excuses a pod whose Job someone has removed, unless rollbook has been shown that pod.
func (c *Checker) stillRuns(r *hookRun) bool {
	if r.Job == nil || r.Job.Stopped {
		return false
	}
	_, removed := c.goneAt[r.Job.Job.UID]
	return !removed || c.seenBeforeAfter[jobSeen{rolloutNode{r.Rollout, r.Node.UID}, r.Job.Job.UID}]
}

// jobSeen is a Job whose pod was running when a rollout started an after hook for a node.
type jobSeen struct {
	rolloutNode
	job event.UID
}

// afterIsDecided notes the pods that rollbook knows to be running as it lets an after begin.
func (c *Checker) afterIsDecided(command *event.Command) {
	if command.Hook.Stage != event.After {
		return
	}
	for _, pod := range c.observed.pods {
		if pod.Job != "" && !pod.Finished {
			c.seenBeforeAfter[jobSeen{rolloutNode{command.Holder, command.Node.UID}, pod.Job}] = true
		}
	}
}

// mayBeOverdue reports whether a hook's after may have used up its time. An older journal may have a timer from before the work ended.
func (c *Checker) mayBeOverdue(w *hookWork, name string) bool {
	at, since := w.position(name), w.endedAt
	if c.journalEpoch > 0 {
		since = 0
	}
	return w.outcomes != nil && (w.edited || w.tampered || at < 0 || c.now()-since+maxClockDrift >= w.spec[at].Timeout)
}

// HookAnswered records a request as it reaches its server. One that rollbook no longer awaits may arrive at any time.
func (c *Checker) HookAnswered(try HookTry, succeeded, awaited bool) {
	w := c.hookWorkOf(try.Rollout, try.Node.UID)
	if w == nil || w.hook(try.Name) == nil {
		return
	}
	h := w.hook(try.Name)
	if run := findRun(slices.Concat(h.befores, h.afters), try.ID); run != nil {
		run.answered = run.answered || succeeded
	}
	if try.Stage == event.Before && awaited && len(h.afters) > 0 && !w.tampered && !c.mayBeOverdue(w, try.Name) {
		c.Failf(Undone, "the after of %s has overtaken its before for %s", try.Name, try.Node.Name)
	}
}

// beforesHaveSucceeded checks the decision to evict a pod from a node, or to upgrade it.
func (c *Checker) beforesHaveSucceeded(r *event.Rollout, node *event.Node, what string) {
	w, h := c.hookWorkOf(r.UID, node.UID), holder(node.Marks, r.UID)
	if w == nil || h == nil {
		return
	}
	for _, hook := range r.Spec.Hooks {
		// A hook that had begun when it was edited does not begin again.
		passed := (w.edited || w.tampered) && slices.ContainsFunc(h.Hooks, func(b event.BegunHook) bool { return b.Name == hook.Name && b.Before.Done })
		if hook.Before.Exists() && !passed && !w.isInEffect(hook.Name) {
			c.Failf(Undone, "%s is to %s %s, and the before of %s has not succeeded, or has been undone", r.Name, what, node.Name, hook.Name)
		}
		c.Exercised[drainedAfterBefore] = true
		w.begin(hook.Name)
	}
}

// upgradedOutcomeIsTrue checks a patch that tells the afters that the node is upgraded.
func (c *Checker) upgradedOutcomeIsTrue(r *event.Rollout, node *event.Node, was *event.Holder, h event.Holder) {
	if was == nil || was.Outcome != "" || h.Outcome != event.HookUpgraded {
		return
	}
	if problem := c.healthProblem(r, node, *was); problem != "" {
		c.Failf(Undone, "%s tells its hooks that %s is upgraded, though %s", r.Name, node.Name, problem)
	}
}

// followHookWork follows a change to a node's claim. byRollbook is set for a patch that has landed as it was sent.
func (c *Checker) followHookWork(before, after *event.Node, byRollbook bool) {
	if before == nil || before.Marks.Claim.Equal(after.Marks.Claim) && before.Marks.Cordoned == after.Marks.Cordoned {
		return
	}
	tampered := !byRollbook && !before.Marks.Claim.Equal(after.Marks.Claim)
	c.history(after.UID).claimTampered = c.history(after.UID).claimTampered || tampered
	for _, w := range slices.Clone(c.hookWork) {
		switch {
		case w.node != after.UID:
		case tampered:
			w.tamper(after)
		case byRollbook:
			c.hookWorkGoesOn(w, before, after)
		}
	}
	for _, h := range holders(after.Marks) {
		if c.hookWorkOf(h.UID, after.UID) == nil {
			// A holder that comes with hooks has adopted them.
			c.beginHookWork(h.UID, after.UID).tampered = tampered || h.Hooks != nil
		}
	}
}

// tamper waives what the node's claim no longer has.
func (w *hookWork) tamper(node *event.Node) {
	listed := cmp.Or(w.holderOn(node), &event.Holder{})
	if w.tampered = true; listed.Outcome == "" {
		w.outcomes = nil
	}
	for _, h := range w.hooks {
		h.waived = h.waived || !listsHook(*listed, h.name)
	}
}

// holderOn returns the rollout's entry in the node's claim, even if that is abandoned, or nil.
func (w *hookWork) holderOn(node *event.Node) *event.Holder {
	all := allHolders(node.Marks)
	if at := slices.IndexFunc(all, func(h event.Holder) bool { return h.UID == w.rollout }); at >= 0 {
		return &all[at]
	}
	return nil
}

func listsHook(h event.Holder, name string) bool {
	return slices.ContainsFunc(h.Hooks, func(b event.BegunHook) bool { return b.Name == name })
}

func (c *Checker) hookWorkGoesOn(w *hookWork, before, after *event.Node) {
	was, now := w.holderOn(before), w.holderOn(after)
	switch {
	case before.Marks.Cordoned && !after.Marks.Cordoned:
		c.nothingIsOwed(w, "rollbook uncordons "+after.Name)
	case now == nil && was != nil && holder(before.Marks, w.rollout) == nil && before.Marks.Cordoned:
		c.passOnDebts(w, before, after)
	case now == nil && !before.Marks.Cordoned && (c.mayAbandon(w) || c.hasAbandonedHold(w, before)):
		// Someone has uncordoned an abandoned node.
	case now == nil:
		c.nothingIsOwed(w, "the claim on "+after.Name+" ends")
	case now.Outcome != "" && w.outcomes == nil:
		w.outcomes, w.endedAt = outcomesOf(*now, before), c.now()
		return
	case now.Outcome == "" && w.outcomes != nil:
		// The holder stays, and a repair or another upgrade may follow.
		c.nothingIsOwed(w, "the hooks of "+after.Name+" are called done")
	default:
		return
	}
	if slices.ContainsFunc(w.spec, func(h event.Hook) bool { return c.mayBeOverdue(w, h.Name) }) || w.edited {
		c.history(after.UID).hookGivenUp = true
	}
	c.hookWork = slices.DeleteFunc(c.hookWork, func(other *hookWork) bool { return other == w })
}

// outcomesOf returns what an after may be told of a holder whose work has just ended.
func outcomesOf(h event.Holder, node *event.Node) []event.HookOutcome {
	switch {
	case h.State == event.StateFailed:
		return []event.HookOutcome{event.HookFailed}
	case h.State == event.StateClaimed && !h.Repair:
		return []event.HookOutcome{event.HookReleased}
	case h.DrainedByOthers && !node.Marks.Cordoned:
		// Someone has put the node back into service, perhaps halfway.
		return []event.HookOutcome{event.HookUpgraded, event.HookReleased}
	}
	return []event.HookOutcome{event.HookUpgraded}
}

// mayAbandon reports whether the rollout is gone, or is being deleted and need not wait any longer.
func (c *Checker) mayAbandon(w *hookWork) bool {
	r := c.actual.rollouts.get(w.rollout)
	return r == nil || w.tampered || r.Deleting && !slices.ContainsFunc(w.hooks, func(h *begunHook) bool { return h.isOwed() && !c.mayBeOverdue(w, h.name) })
}

// hasAbandonedHold reports whether a rollout that is being deleted has abandoned the node that it held. It does not wait for hooks first.
func (c *Checker) hasAbandonedHold(w *hookWork, node *event.Node) bool {
	r, entry := c.actual.rollouts.get(w.rollout), w.holderOn(node)
	return r != nil && r.Deleting && entry != nil && entry.Hold != nil && holder(node.Marks, w.rollout) == nil
}

// passOnDebts gives what a deleted rollout owed to the one that has adopted its node.
func (c *Checker) passOnDebts(w *hookWork, before, after *event.Node) {
	// One patch can adopt the entries of several rollouts, whose hooks may have the same names.
	at := slices.IndexFunc(holders(after.Marks), func(o event.Holder) bool {
		other := c.hookWorkOf(o.UID, after.UID)
		return holder(before.Marks, o.UID) == nil && slices.Equal(o.Hooks, w.holderOn(before).Hooks) && (other == nil || other.hooks == nil)
	})
	for _, h := range w.hooks {
		if !h.isOwed() {
			continue
		}
		if at < 0 || !listsHook(holders(after.Marks)[at], h.name) {
			c.Failf(Undone, "%s is adopted without the after that it is owed of %s", after.Name, h.name)
			return
		}
		heir := c.hookWorkOf(holders(after.Marks)[at].UID, after.UID)
		if heir == nil {
			heir = c.beginHookWork(holders(after.Marks)[at].UID, after.UID)
		}
		c.Exercised[debtAdopted] = true
		heir.tampered, heir.hooks = true, append(heir.hooks, h)
	}
}

func (c *Checker) nothingIsOwed(w *hookWork, when string) {
	for _, h := range w.hooks {
		if h.isOwed() {
			c.Failf(Undone, "%s, and the after of %s has not succeeded", when, h.name)
		}
	}
}

// restoreHookWork follows a restore of etcd. A before that the restored claim does not know gets no after.
func (c *Checker) restoreHookWork() {
	c.hookWork = slices.DeleteFunc(c.hookWork, func(w *hookWork) bool { return c.actual.nodes.get(w.node) == nil })
	for _, n := range c.actual.nodes {
		for _, h := range allHolders(n.Marks) {
			if c.hookWorkOf(h.UID, n.UID) == nil {
				c.beginHookWork(h.UID, n.UID)
			}
		}
	}
	for _, w := range c.hookWork {
		n := c.actual.nodes.get(w.node)
		w.tamper(n)
		// The backup may be from an earlier attempt, whose after had already succeeded.
		for _, listed := range cmp.Or(w.holderOn(n), &event.Holder{}).Hooks {
			if job, h := c.actual.jobs.get(listed.After.Job), w.hook(listed.Name); job != nil && job.Succeeded && h != nil {
				h.waived = true
			}
		}
	}
}
