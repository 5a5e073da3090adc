package query

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// abandon adds the failed entry of a deleted rollout to a node's claim.
func (w waits) abandon(node string, left event.Holder) {
	n, claim := *w.View().Node(node), event.Claim{Cordon: event.CordonOurs}
	if n.Marks.Claim != nil {
		claim = *n.Marks.Claim
	}
	left.UID, left.State = "deleted", event.StateFailed
	claim.Abandoned = []event.Holder{left}
	n.Marks = event.Marks{Cordoned: true, Claim: &claim}
	w.Append(&n)
}

// abandonStep is abandon for a rollout whose step is a Job that has not finished.
func (w waits) abandonStep(node, rollout string) {
	w.Append(&event.Job{Ref: stepJob, Node: querytest.Node(node).Ref})
	w.abandon(node, event.Holder{Rollout: rollout, Failure: event.ReadyTimeout, Step: &event.Step{Task: event.NodeTask{Job: stepJob.UID}}})
}

var stepJob = event.Ref{Namespace: "rollbook", Name: "step", UID: "step"}

func TestAWaitForTheStepOfADeletedRolloutSaysThatItWasDeleted(t *testing.T) {
	// A rollout that is created again has the name of the deleted one.
	for _, deleted := range []string{"os", "r", "created-again"} {
		w := newWaits(t)
		w.Append(querytest.Rollout("created-again"), querytest.RolloutStatus("created-again", event.Progressing, maxParallel),
			querytest.Progress("created-again", "a", event.Pending, event.Queued.Reason()))
		w.node("r", "a", event.Waiting, event.Reason{Code: event.AnotherRollout, Via: deleted})
		w.node("r", "healthy", event.Verifying, starting)
		w.abandonStep("a", deleted)

		r := w.status("r", event.Progressing, maxParallel)
		assert.Regexp(t, "^Rollout "+deleted+` was deleted while node a was failed \(ReadyTimeout\)`, r.Cause)
		assert.Regexp(t, "^This one goes on when that step ends", r.Remedy)
	}
}

func TestNobodyIsToldToUncordonANodeWhileADeletedRolloutsStepRuns(t *testing.T) {
	w, server := newWaits(t), querytest.Node("server")
	w.Append(server)
	w.abandonStep("server", "os")
	assert.Regexp(t, "leave the cordon until that ends.* logs .*job/step", w.status("r", event.RolloutWaiting, event.Quorum.About(server.Ref)).Remedy)
	assert.NotContains(t, strings.Join(w.why("server").Notes, "\n"), "uncordon")

	pod := event.Pod{Ref: driverPod, Node: "server", Job: stepJob.UID}
	w.Append(&event.Gone{Kind: event.Jobs, Ref: stepJob}, &pod)
	assert.Regexp(t, "leave the cordon until that ends.* describe pod driver-x7k2p$", w.read(w.View(), "r").Remedy)

	ended := pod
	ended.Finished = true
	w.Append(&ended)
	assert.Regexp(t, "kubectl uncordon server$", w.read(w.View(), "r").Remedy)

	busy := *w.View().Node("server")
	busy.Marks.Agent.Status = event.AgentInProgress
	w.Append(&busy)
	assert.Regexp(t, "leave the cordon until that ends.* to failed.$", w.read(w.View(), "r").Remedy)
}

func TestNobodyIsToldToUncordonANodeWhoseJobOutlivesItsClaim(t *testing.T) {
	n := querytest.Node("a")
	for _, why := range []event.Reason{event.ClaimLost.About(n.Ref), event.Cordoned.Reason()} {
		w := newWaits(t)
		w.node("r", "a", event.Deferred, why)
		w.status("r", event.Progressing, maxParallel)
		assert.Contains(t, w.why("a").Rollouts[0].Remedy, "kubectl uncordon a")

		w.Append(&event.Job{Ref: stepJob, Node: n.Ref})
		assert.Regexp(t, "leave the cordon until that ends.* logs .*job/step", w.why("a").Rollouts[0].Remedy, why.Code)
	}
}

func TestAWaitForARolloutWithoutARowTellsOneThatHasGoneFromOneThatIsStarting(t *testing.T) {
	w := newWaits(t)
	w.node("r", "a", event.Waiting, event.Reason{Code: event.AnotherRollout, Via: "os"})
	shared := *w.View().Node("a")
	shared.Marks.Claim = &event.Claim{Holders: append([]event.Holder{{Rollout: "os", UID: querytest.UID("os")}}, shared.Marks.Claim.Holders...)}
	w.Append(&shared, querytest.RolloutStatus("r", event.Progressing, maxParallel))
	assert.Equal(t, event.Recording, RootReason(w.View(), "r"))

	w.Append(querytest.Rollout("os"), querytest.RolloutStatus("os", event.Progressing, event.Reason{Code: event.NotSynced, Via: string(event.Jobs)}))
	assert.Equal(t, event.NotSynced, RootReason(w.View(), "r"))
}

func TestAWaitForTheHoldOfADeletedRolloutSaysHowToEndIt(t *testing.T) {
	w := newWaits(t)
	w.node("r", "server", event.Deferred, event.Reason{Code: event.InMaintenance, Via: "hardware"})
	w.abandon("server", event.Holder{Rollout: "hardware", Hold: &event.Hold{Annotation: true}})

	r := w.status("r", event.Stalled, event.Reason{Code: event.ControlPlaneBehind, Cause: event.InMaintenance, Object: querytest.Node("server").Ref})
	assert.Regexp(t, "^Rollout hardware was deleted while node server was held", r.Cause)
	assert.Regexp(t, "^A new NodeRollout with spec.maintenance takes the hold over", r.Remedy)
}

func TestAJobThatOutlivesItsClaimIsNamedBeforeTheCordon(t *testing.T) {
	w, server := newWaits(t), querytest.Node("server")
	server.Marks.Cordoned, server.ClaimLost = true, true
	w.Append(server, &event.Job{Ref: stepJob, Node: server.Ref}, &event.Pod{Ref: driverPod, Node: "server", Job: stepJob.UID, Problem: "ImagePullBackOff"})
	r := w.status("r", event.RolloutWaiting, event.Quorum.About(server.Ref))
	assert.Regexp(t, "^On server, Job rollbook/step has not finished: ImagePullBackOff", r.Cause)
	assert.Regexp(t, "Let it finish, or delete it if it hangs.* logs .*job/step", r.Remedy)

	w.Append(&event.Job{Ref: stepJob, Node: server.Ref, Deleting: true})
	assert.Regexp(t, "^On server, waiting for Job rollbook/step and its pods to be gone", w.read(w.View(), "r").Cause)
}
