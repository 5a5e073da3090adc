package query

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/state"
)

var (
	maxParallel = event.Reason{Code: event.MaxParallel, Count: 1}
	web         = event.Ref{Namespace: "shop", Name: "web-1", UID: "web-1"}
	webBlocked  = event.Reason{Code: event.DisruptionBudget, Object: web, Via: "web"}
	driverPod   = event.Ref{Namespace: "gpu", Name: "driver-x7k2p", UID: "driver-x7k2p"}
	starting    = event.PodNotReady.About(driverPod)
	cannotPull  = event.Reason{Code: event.PodNotReady, Object: driverPod, Detail: `container main: ImagePullBackOff: Back-off pulling image "driver:v2": ErrImagePull: rpc error: code = NotFound ` +
		`desc = failed to pull and unpack image "docker.io/library/driver:v2": failed to resolve reference "docker.io/library/driver:v2": docker.io/library/driver:v2: not found`}
)

// waits is a cluster in which a test says what the nodes and the rollouts wait for. Its rollout r has an earlier revision.
type waits struct {
	*querytest.Fixture
	t testing.TB
}

func newWaits(t testing.TB) waits {
	w := waits{querytest.New(t), t}
	w.Append(querytest.Rollout("r"), &event.Revision{Ref: event.Ref{Namespace: "gpu", Name: "driver-old", UID: "old"}, DaemonSet: querytest.DaemonSet.UID, Hash: "old"})
	return w
}

// node puts a row in. A claimed node gets rollbook's cordon.
func (w waits) node(rollout, name string, phase event.NodePhase, why event.Reason) *event.Progress {
	n, row := querytest.Node(name), querytest.Progress(rollout, name, phase, why)
	if row.Claimed {
		n.Marks = event.Marks{Cordoned: true, Claim: &event.Claim{Cordon: event.CordonOurs, Holders: []event.Holder{{Rollout: rollout, UID: querytest.UID(rollout), Target: "digest"}}}}
	}
	w.Append(n, row)
	return row
}

func (w waits) status(rollout string, phase event.RolloutPhase, why event.Reason) client.Rollout {
	w.Append(querytest.RolloutStatus(rollout, phase, why))
	return w.read(w.View(), rollout)
}

func (w waits) read(s *state.State, rollout string) client.Rollout {
	r, err := Rollout(s, rollout)
	require.NoError(w.t, err)
	assert.Equal(w.t, strings.TrimSpace(r.Cause+" "+r.Remedy), r.Message)
	return r
}

func (w waits) why(node string) *client.NodeDetail {
	detail, err := Node(w.View(), node, func(string, string) []Change { return nil })
	require.NoError(w.t, err)
	return detail
}

// addWeb adds a budget that allows nothing, its pod on node a, and a second pod that is not Ready.
func (w waits) addWeb(second event.Pod) {
	labels, owner := event.Labels{{Key: "app", Value: "web"}}, event.OwnerOf("Deployment", "web")
	second.Ref, second.Labels, second.Owner = event.Ref{Namespace: "shop", Name: "web-2", UID: "web-2"}, labels, owner
	selector := &event.Selector{Requirements: []event.Requirement{{Key: "app", Operator: event.In, Values: []string{"web"}}}}
	w.Append(&event.Budget{Ref: event.Ref{Namespace: "shop", Name: "web", UID: "web"}, Selector: selector},
		&event.Pod{Ref: web, Node: "a", Labels: labels, Owner: owner, Ready: true}, &second)
}

func linksOf(r client.Rollout) (links []string) {
	for _, l := range r.Chain {
		links = append(links, l.Kind+" "+l.Name)
	}
	return links
}

func TestACanaryThatCannotPullIsTheHeadlineOfItsRolloutAndOfTheQueuedNodes(t *testing.T) {
	w, rollout := newWaits(t), querytest.Rollout("r")
	rollout.Spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}}}
	canary := *w.node("r", "a", event.Verifying, cannotPull)
	canary.Turn = event.Turn{Digest: "digest", Wave: 1}
	w.Append(rollout, &canary)
	w.node("r", "b", event.Pending, event.Queued.Reason())

	r := w.status("r", event.Progressing, event.Reason{Code: event.LaterWave, Via: "canary"})
	assert.Equal(t, "LaterWave", r.Reason)
	assert.Equal(t, "The canary a cannot pull driver:v2: not found (ImagePullBackOff in pod gpu/driver-x7k2p). Wave canary goes first, and a is not done yet.", r.Cause)
	assert.Regexp(t, "^Go back with rollbook rollback r, or correct the image", r.Remedy)
	assert.Equal(t, []string{"Wave canary", "Node a", "Pod driver-x7k2p"}, linksOf(r))
	assert.Equal(t, r.Message, w.why("b").Rollouts[0].Message)
}

func TestAPullFailureKeepsTheImageAndTheRegistrysAnswer(t *testing.T) {
	for detail, want := range map[string]string{
		`container main: ErrImagePull: not found`:                             "driver:v2: not found (ErrImagePull in",
		`container main: ImagePullBackOff`:                                    "driver:v2 (ImagePullBackOff in",
		`container main: ImagePullBackOff: Back-off pulling image "helper:3"`: "helper:3 (ImagePullBackOff in",
		`container main: ErrImagePull: failed to resolve reference "docker.io/library/driver:v2": pull access denied: authorization failed`: "driver:v2: pull access denied: authorization failed (",
	} {
		w := newWaits(t)
		w.Append(&event.Pod{Ref: driverPod, Node: "a", DaemonSet: querytest.DaemonSet.UID, Revision: "new"},
			&event.Revision{Ref: event.Ref{Namespace: "gpu", Name: "driver-new", UID: "new"}, DaemonSet: querytest.DaemonSet.UID, Hash: "new", Images: []string{"driver:v2"}})
		w.node("r", "a", event.Verifying, event.Reason{Code: event.PodNotReady, Object: driverPod, Detail: detail})
		assert.Contains(t, w.status("r", event.Progressing, maxParallel).Cause, "Node a cannot pull "+want)
	}
}

func TestAFailedPullBeforeTheCordonNamesTheNodesTheImageAndTheRegistrysAnswer(t *testing.T) {
	w := newWaits(t)
	failed := func(node string) event.Reason {
		pod := event.Ref{Namespace: "gpu", Name: "pull-" + node, UID: event.UID(node)}
		w.Append(&event.Pod{Ref: pod, Node: node})
		return event.Reason{Code: event.PrepareFailed, Object: pod, Via: event.ViaPrepareImages, Detail: `ErrImagePull: rpc error: code = NotFound desc = ` +
			`failed to pull and unpack image "driver:typo": failed to resolve reference "driver:typo": driver:typo: not found`}
	}
	const answer, fix = " cannot pull driver:typo: not found (ErrImagePull). ", " in service. Correct the image or its pull secret; the kubelet keeps trying."
	w.node("r", "a", event.Pending, failed("a"))
	assert.Equal(t, "Node a"+answer+"The node stays"+fix, w.status("r", event.Stalled, failed("a")).Message)

	w.node("r", "b", event.Pending, failed("b"))
	assert.Equal(t, "Nodes a and b"+answer+"These nodes stay"+fix, w.read(w.View(), "r").Message)
	assert.Equal(t, "The node"+answer+"The node stays"+fix, w.why("b").Rollouts[0].Message)
}

func TestTheRetryThatIsOfferedAfterAPrepareTimeoutIsForANodeThatTimedOut(t *testing.T) {
	w, timedOut := newWaits(t), event.Reason{Code: event.PrepareTimeout, Object: driverPod, Via: event.ViaPrepareImages}
	w.node("r", "a", event.Pending, timedOut)
	w.node("r", "queued", event.Pending, event.Queued.Reason())
	assert.Regexp(t, "rollbook retry r a$", w.status("r", event.Stalled, timedOut).Remedy)
	assert.Regexp(t, "rollbook retry r a$", w.why("queued").Rollouts[0].Remedy)
}

func TestARolloutThatWaitsForReplicasSaysWhichNodeItMeans(t *testing.T) {
	w, noRoom := newWaits(t), event.Reason{Code: event.AwaitingBudget, Object: web, Via: "web"}
	assert.Regexp(t, "^The pod's node stays in service", w.status("r", event.RolloutWaiting, noRoom).Remedy)
	w.addWeb(event.Pod{})
	assert.Regexp(t, "^The next node starts", w.read(w.View(), "r").Remedy)
}

func TestAListOfNodesDoesNotRepeatTheRootCauseForEachNodeOfALongQueue(t *testing.T) {
	w := newWaits(t)
	w.node("r", "a", event.Verifying, cannotPull)
	for i := range longQueue + 1 {
		w.node("r", fmt.Sprint("n", i), event.Pending, event.Queued.Reason())
	}
	w.status("r", event.Progressing, maxParallel)

	list, err := Nodes(w.View(), "r", Page{})
	require.NoError(t, err)
	assert.Contains(t, list.Items[0].Message, "not found")
	for _, n := range list.Items[1:] {
		assert.Equal(t, "maxParallel (1) is reached by a. For the root cause: rollbook why "+n.Name, n.Message)
		assert.Regexp(t, "^Node a cannot pull", w.why(n.Name).Rollouts[0].Message)
	}
}

func TestAReplicaThatCannotBeScheduledIsNamedWithTheCordonAndNoLimitIsToBeRaised(t *testing.T) {
	w := newWaits(t)
	w.addWeb(event.Pod{Problem: "Unschedulable: 0/2 nodes are available: 1 Insufficient cpu"})
	w.node("r", "a", event.Draining, event.Reason{Code: event.Unschedulable, Object: event.Ref{Namespace: "shop", Name: "web-2"}, Via: "web"})

	r := w.status("r", event.Progressing, event.Reason{Code: event.TopologyLimit, Via: "zone", Count: 1})
	assert.Equal(t, "The pod shop/web-2 cannot be scheduled while rollbook has cordoned a: Unschedulable: 0/2 nodes are available: 1 Insufficient cpu. "+
		"On a, disruption budget web waits for that pod. maxUnavailable (1) for the nodes without the label zone is used up by a.", r.Cause)
	assert.Equal(t, "Add a node, or make room on another. See: kubectl -n shop describe pod web-2", r.Remedy)
	assert.Equal(t, []string{"Limit topology.maxUnavailable", "Node a", "PodDisruptionBudget web", "Pod web-2"}, linksOf(r))
}

func TestAChainCrossesFromABudgetToAnotherRolloutAndOnToANodeThatIsDown(t *testing.T) {
	w, budget := newWaits(t), &event.NodeBudget{Ref: event.Ref{Name: "fleet", UID: "fleet"}}
	w.Append(querytest.Rollout("nic"), budget)
	w.addWeb(event.Pod{Node: "down"})
	w.node("nic", "a", event.Draining, webBlocked)
	w.status("nic", event.Progressing, event.InProgress.Reason())
	limit := event.AtBudgetLimit(budget.Ref, event.BudgetScope{Budget: "fleet"}, 1)
	assert.Regexp(t, `^The pod shop/web-2 is not Ready\. In rollout nic, on a, disruption budget web`, w.status("r", event.RolloutWaiting, limit).Message)

	// Only the end of the chain changes.
	w.Append(&event.Node{Ref: event.Ref{Name: "down", UID: "down"}})
	r := w.read(w.View(), "r")
	assert.Regexp(t, `^Node down is NotReady\. The pod shop/web-2 is not Ready\. .* describe node down$`, r.Message)
	assert.Equal(t, []string{"NodeBudget fleet", "NodeRollout nic", "Node a", "PodDisruptionBudget web", "Pod web-2", "Node down"}, linksOf(r))
}

func TestOfSeveralNodesTheOneThatMattersMostIsFollowed(t *testing.T) {
	w, limit := newWaits(t), event.Reason{Code: event.MaxUnavailable, Count: 1}
	for _, next := range []struct {
		node  string
		phase event.NodePhase
		why   event.Reason
	}{
		{"held", event.Held, event.Reason{Code: event.OnHold, Detail: "fan"}},
		{"starting", event.Verifying, starting},
		{"blocked", event.Verifying, cannotPull},
		{"needs-a-person", event.Draining, event.EmptyDir.About(web)},
		{"unlucky", event.Failed, querytest.CrashLoop},
	} {
		w.node("r", next.node, next.phase, next.why)
		assert.Equal(t, "Node "+next.node, linksOf(w.status("r", event.RolloutWaiting, limit))[1])
	}
	longer := *w.node("r", "z", event.Failed, querytest.CrashLoop)
	longer.Since--
	w.Append(&longer)
	assert.Equal(t, "Node z", linksOf(w.read(w.View(), "r"))[1])
}

func TestTheStepsOfAHealthyNodeLeaveTheMessageAloneUntilTheNodeIsSlow(t *testing.T) {
	w := newWaits(t)
	const healthy = "maxParallel (1) is reached by a. The next node starts when one finishes, or when maxParallel is raised."
	for _, why := range []event.Reason{event.Claiming.Reason(), event.Evicting.Reason(), event.AwaitingPod.About(querytest.DaemonSet), starting} {
		w.node("r", "a", event.Verifying, why)
		assert.Equal(t, healthy, w.status("r", event.Progressing, maxParallel).Message)
	}
	later := w.View().ReadAt(event.TimeOf(querytest.Start.Add(3 * time.Minute)))
	assert.Equal(t, "On a, pod gpu/driver-x7k2p is not Ready. maxParallel (1) is reached by a.", w.read(later, "r").Message)
}

func TestARolloutThatWaitsForALargeBudgetReportsAnothersTroubleOnlyOnceNothingMoves(t *testing.T) {
	w, budget := newWaits(t), &event.NodeBudget{Ref: event.Ref{Name: "fleet", UID: "fleet"}}
	w.Append(querytest.Rollout("nic"), budget, querytest.RolloutStatus("nic", event.Progressing, maxParallel))
	for _, name := range strings.Split("abcdef", "") {
		w.node("nic", name, event.Verifying, starting)
	}
	healthy := w.status("r", event.RolloutWaiting, event.AtBudgetLimit(budget.Ref, event.BudgetScope{Budget: "fleet"}, 6)).Message
	for _, name := range strings.Split("abcdef", "") {
		assert.Equal(t, healthy, w.read(w.View(), "r").Message)
		w.node("nic", name, event.Verifying, cannotPull)
	}
	assert.Regexp(t, "^In rollout nic, node a cannot pull", w.read(w.View(), "r").Message)
}

func TestAStuckNodeIsNamedAlthoughTheQueueWaitsForSomethingElse(t *testing.T) {
	w := newWaits(t)
	w.node("r", "a", event.Verifying, cannotPull)
	r := w.status("r", event.Progressing, event.OutsideWindow.Reason())
	assert.Regexp(t, `^Node a cannot pull .*\. No window is open\.$`, r.Cause)
	assert.Equal(t, []string{"Node a", "Pod driver-x7k2p"}, linksOf(r))
}

func TestACycleOfWaitsEnds(t *testing.T) {
	w := newWaits(t)
	w.Append(querytest.Rollout("nic"), querytest.RolloutStatus("nic", event.Progressing, maxParallel))
	w.node("nic", "a", event.Waiting, event.Reason{Code: event.AnotherRollout, Via: "r"})
	w.node("r", "a", event.Waiting, event.Reason{Code: event.AnotherRollout, Via: "nic"})
	assert.Equal(t, []string{"Limit maxParallel", "Node a", "NodeRollout nic", "Node a", "NodeRollout r"}, linksOf(w.status("r", event.Progressing, maxParallel)))
}

func TestAStalledRolloutCountsBlockedAndWaitingNodesApart(t *testing.T) {
	w := newWaits(t)
	w.node("r", "a", event.Pending, event.NoController.About(web))
	assert.Contains(t, w.status("r", event.Stalled, event.NodesBlocked.Reason()).Cause, "Every node that is left is blocked: a.")
	for i := range 7 {
		w.node("r", fmt.Sprint("job-", i), event.Pending, event.WaitingForPods.Reason())
	}
	assert.Regexp(t, `^On a, pod shop/web-1 has no controller.*\. Of the 8 nodes left, 1 is blocked \(a\) and 7 wait for pods to finish\.$`, w.read(w.View(), "r").Cause)
}

func TestAHaltOffersRollbackFirstWhereThatHelps(t *testing.T) {
	halt := func(change func(waits)) string {
		w := newWaits(t)
		w.node("r", "a", event.Failed, querytest.CrashLoop)
		change(w)
		return w.status("r", event.Halted, event.MaxFailed.Reason()).Remedy
	}
	assert.Regexp(t, `^Go back with rollbook rollback r, or fix the template; .* rollbook retry r a\. .* raise maxFailed\.$`, halt(func(waits) {}))
	assert.Regexp(t, "^Fix the template", halt(func(w waits) {
		w.Append(&event.Gone{Kind: event.Revisions, Ref: event.Ref{Namespace: "gpu", Name: "driver-old", UID: "old"}})
	}), "there is no earlier revision")
	assert.Regexp(t, "^Node a was not healthy before its upgrade", halt(func(w waits) {
		broken := *w.View().Progress.Get("r", "a")
		broken.BrokenBefore = true
		w.Append(&broken)
	}))
	for name, spec := range map[string]event.Spec{"a version": {Version: &event.VersionSpec{}}, "a hold": {Maintenance: &event.MaintenanceSpec{}}} {
		remedy := halt(func(w waits) { w.Append(&event.Rollout{Ref: querytest.Rollout("r").Ref, Spec: spec}) })
		assert.NotContains(t, remedy, "rollback", name)
		assert.Contains(t, remedy, "rollbook retry r a", name)
	}
}

func TestAfterARollbackAHaltSaysWhatKeepsTheRepairFromStarting(t *testing.T) {
	w := newWaits(t)
	w.node("r", "a", event.Failed, querytest.CrashLoop)
	status := querytest.RolloutStatus("r", event.Halted, event.MaxFailed.Reason())
	status.Digest = "rolled back"
	w.Append(status)
	assert.NotContains(t, w.read(w.View(), "r").Remedy, "rollback")

	w.node("r", "b", event.Verifying, cannotPull)
	assert.Equal(t, []string{"Limit maxFailed", "Node a", "Limit maxParallel", "Node b", "Pod driver-x7k2p"}, linksOf(w.read(w.View(), "r")))
}

func TestARepairThatWaitsForWhatWaitsForItEndsAtTheFailedNode(t *testing.T) {
	w, server := newWaits(t), querytest.Node("server")
	w.node("r", "a", event.Failed, querytest.CrashLoop)
	failed := *w.View().Node("a")
	failed.ControlPlane, server.ControlPlane, server.Marks.Cordoned = true, true, true
	status := querytest.RolloutStatus("r", event.Halted, event.MaxFailed.Reason())
	status.Digest = "rolled back"
	w.Append(&failed, server, status, querytest.Rollout("nic"), querytest.RolloutStatus("nic", event.Progressing, maxParallel),
		querytest.Progress("nic", "server", event.Draining, event.Quorum.About(failed.Ref)))
	w.Append(querytest.Progress("nic", "a", event.Pending, event.Queued.Reason()))
	assert.Equal(t, []string{"Limit maxFailed", "Node a", "Pod driver-x7k2p"}, linksOf(w.read(w.View(), "r")))
}

func TestTheFailedNodeOfADeletedRolloutSaysWhoseCordonItHas(t *testing.T) {
	for owner, want := range map[event.CordonOwner]string{event.CordonOurs: "which rollbook set for that rollout", event.CordonTheirs: "which someone else set"} {
		w, n := newWaits(t), querytest.Node("a")
		n.Marks = event.Marks{Cordoned: true, Claim: &event.Claim{Cordon: owner, Abandoned: []event.Holder{{Rollout: "old", State: event.StateFailed, Failure: event.CrashLoop}}}}
		w.Append(n)
		why := w.why("a")
		assert.Equal(t, []string{"old"}, why.AbandonedBy)
		assert.Regexp(t, `^Rollout old was deleted while the node was failed \(CrashLoop\).* cordon, `+want+`\. .*kubectl uncordon a$`, strings.Join(why.Notes, "\n"))
	}
}

func TestAPauseNamesThePerson(t *testing.T) {
	w := newWaits(t)
	w.Append(&event.Control{Rollout: "r", UID: querytest.UID("r"), Request: event.ControlRequest{Verb: event.Pause, ClaimedBy: "alice"}})
	assert.Equal(t, "The rollout is paused. That was asked for by alice (as claimed).", w.status("r", event.Paused, event.RolloutPaused.Reason()).Cause)
}
