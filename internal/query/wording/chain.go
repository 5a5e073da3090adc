package wording

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// waitsShown is the most waits of a chain that get a sentence. A longer chain loses its middle.
const waitsShown = 4

// Chain is a situation, then that of whatever it waits for, and so on to the root cause. It is never empty.
type Chain []Wait

// Wait is one situation in a chain.
type Wait struct {
	Situation
	// Replica is set if it is that of the pod in Object, which the wait before it lacks.
	// If that pod cannot be scheduled, Nodes are those that rollbook has cordoned.
	Replica bool
}

// Message returns Cause followed by Remedy.
func (c Chain) Message() string { return c.Cause() + Prefixed(" ", c.Remedy()) }

// Cause has a sentence for each wait. The root cause comes first, because a table cuts the end off.
func (c Chain) Cause() string {
	if c[0].Code == "" {
		return ""
	}
	c = c.withoutEcho()
	var sentences []string
	for i := range slices.Backward(c) {
		if i == 0 || i > len(c)-waitsShown {
			sentences = append(sentences, sentence(c.placed(i)))
		}
	}
	return printable.Text(strings.Join(sentences, " "))
}

// Remedy says what to do about the root cause. Raising a limit on the way to it would only put more nodes at risk.
func (c Chain) Remedy() string {
	c = c.withoutEcho()
	root := c[len(c)-1]
	if len(c) == 1 {
		return root.Remedy()
	}
	waiter, next := c[len(c)-2], root.advice().next
	switch _, cannotPull := root.pullFailure(); {
	case root.Replica && waiter.Code == event.DrainTimeout, waiter.Code == event.AnotherRollout && (root.Phase == event.Failed || root.Code == event.Abandoned):
		next = waiter.advice().next
	case root.Replica:
		next = replicaRemedy(waiter.Situation, root.Situation)
	case root.Phase == event.Failed:
		next = afterFailure(waiter.Situation, root.Situation)
	case root.Code == event.JobRunning && root.Rollout == "":
		next = "Someone removed the node's claim while that Job ran. Let it finish, or delete it if it hangs. " + seeJobLogs(root.Object)
	case cannotPull && root.Phase.InFlight():
		next = capitalized(root.rollBackOr()+"correct the image's name, its tag or the pull secret. See: ") + kubectl("describe", "pod", root.Object)
	case waiter.Code == event.NodesHeld && len(waiter.Nodes) > 1:
		next = waiter.advice().next
	}
	return printable.Text(withSubject(next, cmp.Or(If(root.Replica, "pod "+root.Object.String()), If(root.Node != c[0].Node, Prefixed("node ", root.Node)))))
}

// SeeRootCause stands in for the rest of a node's chain, where there is no room for it.
func SeeRootCause(node string) string { return "For the root cause: rollbook why " + shellQuote(node) }

// withSubject names the subject of advice that was written to follow its cause directly. subject may be empty.
func withSubject(next, subject string) string {
	if rest, found := strings.CutPrefix(next, "It "); found && subject != "" {
		return "As for " + subject + ", it " + rest
	}
	if rest, found := strings.CutPrefix(next, "The node "); found && strings.HasPrefix(subject, "node ") {
		return capitalized(subject) + " " + rest
	}
	return next
}

// withoutEcho leaves out a node whose reason the rollout has taken over with all its details.
func (c Chain) withoutEcho() Chain {
	if last := len(c) - 1; last > 0 && c[last].Reason == c[last-1].Reason && c[last].Object.Name != "" {
		return c[:last]
	}
	return c
}

// Clause returns how one wait stands, without saying where that is.
func (c Chain) Clause(i int) string { return printable.Text(c.clause(i)) }

func (c Chain) clause(i int) string {
	switch w := c[i]; {
	case w.Replica:
		return replicaState(w.Situation)
	case i+1 < len(c) && c[i+1].Replica:
		return waitForReplica(w.Situation)
	default:
		return w.advice().cause
	}
}

var theNode, theRollout = regexp.MustCompile(`^[^:]*?\b(the node)\b`), regexp.MustCompile(`^(the rollout) `)

// placed returns a wait's clause with its node and its rollout, unless those are the ones that were asked about.
func (c Chain) placed(i int) string {
	w, asked, clause := c[i], c[0], c.clause(i)
	if i == 0 || w.Replica {
		return clause
	}
	if w.Node != "" && w.Node != asked.Node && !w.isQueued() {
		node := cmp.Or(If(w.isCanary(), "the canary "), "node ") + w.Node
		if pull, fails := w.pullFailure(); fails && w.Code != event.SoakFailed {
			clause = node + " " + pull
		} else if named, found := replaceGroup(theNode, clause, node); found {
			clause = named
		} else {
			clause = "on " + strings.TrimPrefix(node, "node ") + ", " + clause
		}
	}
	if w.Rollout == "" || w.Rollout == asked.Rollout || w.Code == event.Abandoned {
		return clause
	}
	if named, found := replaceGroup(theRollout, clause, "rollout "+w.Rollout); found {
		return named
	}
	return "in rollout " + w.Rollout + ", " + clause
}

// replaceGroup replaces what the expression's one group matches.
func replaceGroup(e *regexp.Regexp, text, with string) (string, bool) {
	at := e.FindStringSubmatchIndex(text)
	if at == nil {
		return text, false
	}
	return text[:at[2]] + with + text[at[3]:], true
}

// isQueued reports whether the situation's reason is that of the queue, and says nothing of the node itself.
func (s Situation) isQueued() bool {
	row := s.known().Progress.Get(s.Rollout, s.Node)
	return row != nil && row.Reason.Code == event.Queued && s.Code != event.Queued && s.Phase == event.Pending
}

// isCanary reports whether the node is in the first wave, and that has yet to pass.
func (s Situation) isCanary() bool {
	row, status := s.known().Progress.Get(s.Rollout, s.Node), s.known().RolloutStatus(s.Rollout)
	return row != nil && status != nil && len(s.Spec().Waves) > 0 && status.Waves.Passed == 0 && row.Turn.Wave == 1 && row.Turn.Digest == status.Digest
}
