package guard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	firstDelay = 250 * time.Millisecond
	maxDelay   = 5 * time.Second
	// A refused eviction or patch is retried slowly. When a PDB changes, the planner issues a new eviction at once.
	firstRefusedDelay = 5 * time.Second
	maxRefusedDelay   = time.Minute
)

// Task makes the attempts at one command.
type Task struct {
	Command    *event.Command
	Cluster    Cluster
	Jobs       Jobs
	Pulls      Pulls
	Hooks      Hooks
	References References
	// Newest returns a cached copy of a node, which may be stale. It saves a read.
	Newest func(node event.UID) (event.NodeCopy, bool)
	// Age returns the time since the executor received the command.
	Age func() time.Duration

	tries int
	delay time.Duration
	last  event.Result
	// inFlightVersion is the node's resourceVersion in the last patch whose outcome is unknown, or 0.
	inFlightVersion uint64
	// altered is set from when admission has rewritten the patch until it no longer would. wasAltered is set after that.
	altered    *event.Alteration
	wasAltered bool
	facts      []event.Input
}

// Try makes one attempt. It returns the inputs for the engine, which must go into one batch, and
// how long to wait before the next attempt. again is 0 if there is no next attempt.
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
	case event.CreatePullPod:
		result.Outcome, err = t.createPullPod(ctx)
	case event.DeletePullPod:
		result.Outcome, err = t.deletePullPod(ctx)
	case event.CheckClaim:
		result.Outcome, err = t.checkClaim(ctx)
	case event.CallHook:
		result.Outcome, err = t.callHook(ctx)
	case event.CheckReferences:
		result.Outcome, err = t.checkReferences(ctx)
	case event.AddFinalizer, event.RemoveFinalizer:
		result.Outcome, err = t.setFinalizer(ctx)
	}
	t.tries++
	if errors.Is(err, ErrUnsent) {
		return t.facts, firstDelay
	}
	if err != nil {
		result = failedResult(t.Command.Action, err)
		if t.altered != nil {
			result = event.Result{Outcome: event.Altered, Altered: t.altered}
		}
		again = t.backOff(result, err)
		if t.isRepeat(result, err) {
			return t.facts, again
		}
	}
	result.CommandRef = t.Command.Ref()
	t.last = result
	return append(t.facts, event.Input{Body: &result}), again
}

// isRepeat reports whether a failure is the same as the last. Detail has ports and counts that vary, unless it is rollbook's own text.
func (t *Task) isRepeat(result event.Result, err error) bool {
	_, unanswered := errors.AsType[unansweredError](err)
	ownText := unanswered || t.Command.Action == event.CheckReferences && result.Outcome == event.Denied
	return result.Outcome == t.last.Outcome && result.Status == t.last.Status && result.ByPDB == t.last.ByPDB &&
		sameWorkLeft(result.Altered, t.last.Altered) && (!ownText || result.Detail == t.last.Detail)
}

func failedResult(action event.Action, err error) event.Result {
	if result, isReply := hookResult(err); isReply {
		return result
	}
	result := event.Result{Outcome: event.Unknown, Detail: err.Error()}
	if answer, ok := errors.AsType[*StatusError](err); ok {
		result.Status, result.ByPDB = answer.Status, answer.ByPDB
	}
	// The Eviction API returns 500 if two PDBs select the pod.
	if definitelyFailed(err) || action == event.Evict && result.Status == http.StatusInternalServerError {
		result.Outcome = event.Denied
	}
	return result
}

func (t *Task) backOff(result event.Result, err error) time.Duration {
	throttled := result.Status == http.StatusTooManyRequests && !result.ByPDB
	switch {
	case t.destructive() || result.Outcome.Final():
		return 0
	case result.Outcome == event.Altered, isRefusal(err) && t.Command.Action.OnJob():
		t.delay = min(max(2*t.delay, firstDelay), maxRefusedDelay)
	case t.Command.Action == event.Evict && result.Outcome == event.Denied && !throttled, isRefusal(err) && t.isRetriedSlowly():
		t.delay = min(max(2*t.delay, firstRefusedDelay), maxRefusedDelay)
	default:
		t.delay = min(max(2*t.delay, firstDelay), maxDelay)
	}
	return t.delay
}

func (t *Task) isRetriedSlowly() bool {
	return slices.Contains([]event.Action{event.PatchNode, event.CheckClaim, event.CreatePullPod, event.DeletePullPod}, t.Command.Action)
}

// destructive reports whether the command deletes a pod or starts a version change. Such a command
// gets one attempt for each Confirm.
func (t *Task) destructive() bool { return t.Command.Confirmation != "" }

func (t *Task) readRollout(ctx context.Context, ref event.Ref) (r RolloutCopy, found bool, err error) {
	r, err = t.Cluster.Rollout(ctx, ref.Name)
	if httpStatus(err) == http.StatusNotFound || err == nil && r.Rollout.UID != ref.UID {
		t.addFact(&event.Gone{Kind: event.Rollouts, Ref: ref}, 0)
		return r, false, nil
	}
	if err == nil {
		t.addFact(r.Rollout, r.Version)
	}
	return r, err == nil, err
}

// readNode reads the command's node, and queues a fact with the node or its deletion. found is
// false if the node is gone or was recreated.
func (t *Task) readNode(ctx context.Context) (node event.NodeCopy, found bool, err error) {
	node, err = t.Cluster.Node(ctx, t.Command.Node.Name)
	if httpStatus(err) == http.StatusNotFound || err == nil && node.Node.UID != t.Command.Node.UID {
		t.addFact(&event.Gone{Kind: event.Nodes, Ref: t.Command.Node}, 0)
		return node, false, nil
	}
	if err != nil {
		return node, false, err
	}
	t.addFact(node.Node, node.Version)
	return node, true, nil
}

func (t *Task) addFact(fact event.Body, version uint64) {
	t.facts = append(t.facts, event.Input{Body: fact, Version: version, Direct: true})
}

// holder returns the entry of the command's rollout in the node's claim, or nil if the node no
// longer has the command's claim.
func (t *Task) holder(node *event.Node) *event.Holder {
	if claim := node.Marks.Claim; claim != nil && claim.ID == t.Command.Claim {
		return claim.Holder(t.Command.Holder)
	}
	return nil
}
