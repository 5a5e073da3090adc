package guard

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	firstDelay = 250 * time.Millisecond
	maxDelay   = 5 * time.Second
	// An eviction that was refused is the planner's to hurry, when the budget changes.
	firstRefusedDelay = 5 * time.Second
	maxRefusedDelay   = time.Minute
)

// Task is the attempts at one command.
type Task struct {
	Command *event.Command
	Cluster Cluster
	Jobs    Jobs
	// Newest returns a copy of a node that may be behind, and saves a read if it is not.
	Newest func(node event.UID) (event.NodeCopy, bool)
	// Age returns the time since the command was handed over.
	Age func() time.Duration

	tries int
	delay time.Duration
	last  event.Result
	// doubted is the node's version at which a patch may be in flight.
	doubted uint64
	facts   []event.Input
}

// Try makes one attempt. It returns what the engine should be told, in one
// batch, and how long to wait before the next attempt, or 0 if there is none.
func (t *Task) Try(ctx context.Context) (report []event.Input, again time.Duration) {
	t.facts = nil
	var result event.Result
	var err error
	switch t.Command.Action {
	case event.PatchNode:
		result.Outcome, err = t.patch(ctx)
	case event.Evict:
		result.Outcome, err = t.evict(ctx)
	case event.Confirm:
		result.Outcome, result.LiveRead, err = t.confirm(ctx)
	case event.DeletePod:
		result.Outcome, err = t.deletePod(ctx)
	case event.CheckJobs:
		result.Outcome, err = t.checkJobs(ctx)
	case event.CreateJob:
		result.Outcome, err = t.createJob(ctx)
	case event.ResumeJob:
		result.Outcome, err = t.resumeJob(ctx)
	case event.DeleteJob:
		result.Outcome, err = t.deleteJob(ctx)
	case event.AddFinalizer, event.RemoveFinalizer:
		result.Outcome, err = t.finalize(ctx)
	}
	t.tries++
	if errors.Is(err, ErrUnsent) {
		return t.facts, firstDelay
	}
	if err != nil {
		result = failure(t.Command.Action, err)
		again = t.backOff(result)
		// The words of a failure vary from try to try with ports and counts.
		if result.Outcome == t.last.Outcome && result.Status == t.last.Status && result.ByBudget == t.last.ByBudget {
			return t.facts, again
		}
	}
	result.CommandRef = t.Command.Ref()
	t.last = result
	return append(t.facts, event.Input{Body: &result}), again
}

func failure(action event.Action, err error) event.Result {
	result := event.Result{Outcome: event.Unknown, Detail: err.Error()}
	if answer, ok := errors.AsType[*Answer](err); ok {
		result.Status, result.ByBudget = answer.Status, answer.ByBudget
	}
	// 500 is how the Eviction API says that two budgets select the pod.
	if definite(err) || action == event.Evict && result.Status == http.StatusInternalServerError {
		result.Outcome = event.Denied
	}
	return result
}

func (t *Task) backOff(result event.Result) time.Duration {
	throttled := result.Status == http.StatusTooManyRequests && !result.ByBudget
	switch {
	case t.once():
		return 0
	case t.Command.Action == event.Evict && result.Outcome == event.Denied && !throttled:
		t.delay = min(max(2*t.delay, firstRefusedDelay), maxRefusedDelay)
	default:
		t.delay = min(max(2*t.delay, firstDelay), maxDelay)
	}
	return t.delay
}

// once reports whether the command is a destructive step, which gets one attempt for each confirmation.
func (t *Task) once() bool { return t.Command.Confirmation != "" }

func (t *Task) readRollout(ctx context.Context, ref event.Ref) (r RolloutCopy, found bool, err error) {
	r, err = t.Cluster.Rollout(ctx, ref.Name)
	if status(err) == http.StatusNotFound || err == nil && r.Rollout.UID != ref.UID {
		t.tell(&event.Gone{Kind: event.Rollouts, Ref: ref}, 0)
		return r, false, nil
	}
	if err == nil {
		t.tell(r.Rollout, r.Version)
	}
	return r, err == nil, err
}

// readNode returns the command's node, or found false if that is gone, and tells the engine either.
func (t *Task) readNode(ctx context.Context) (node event.NodeCopy, found bool, err error) {
	node, err = t.Cluster.Node(ctx, t.Command.Node.Name)
	if status(err) == http.StatusNotFound || err == nil && node.Node.UID != t.Command.Node.UID {
		t.tell(&event.Gone{Kind: event.Nodes, Ref: t.Command.Node}, 0)
		return node, false, nil
	}
	if err != nil {
		return node, false, err
	}
	t.tell(node.Node, node.Version)
	return node, true, nil
}

func (t *Task) tell(fact event.Body, version uint64) {
	t.facts = append(t.facts, event.Input{Body: fact, Version: version, Direct: true})
}

// holder returns the command's share of the claim, if the claim is still ours.
func (t *Task) holder(node *event.Node) *event.Holder {
	if claim := node.Marks.Claim; claim != nil && claim.ID == t.Command.Claim {
		return claim.Holder(t.Command.Holder)
	}
	return nil
}
