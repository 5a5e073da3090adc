package e2e

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// serveRequests starts rollbook on the nodes node-01, node-02 and so on, with a rollout that serves requests.
func serveRequests(t *testing.T, nodes int, fields string) (*cluster, rollout) {
	t.Helper()
	c := newCluster(t)
	c.enableRequests()
	c.addDriverWithGPUs(nodes, 4)
	c.rollbook.start()
	return c, c.applyRollout("requests", "{"+servesRequests+fields+"}")
}

func TestEachRequestGetsTheDrainThatItNames(t *testing.T) {
	// The rollout's own drain would take every pod.
	c, r := serveRequests(t, 5, looseLimits+", drain: {force: true, deleteEmptyDirData: true}")
	for _, node := range nodeNames(5) {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web-" + node, NodeSelector: pinnedTo(node)})
	}
	c.addDeployment(lab.Workload{Namespace: apps, Name: "train", GPUs: 1, NodeSelector: pinnedTo("node-01")})
	bare := c.addBarePod(lab.Workload{Name: "bare", Node: "node-02"})
	c.addJob(lab.Workload{Namespace: apps, Name: "batch", NodeSelector: pinnedTo("node-05")})
	train, web5 := c.onlyPod("train"), c.onlyPod("web-node-05")
	release := c.blockPodStop(web5)
	c.barrier()

	byResource := c.requestNode("by-resource", "node-01", `drainSpec: {podEvictionFilters: [{byResourceNameRegex: "nvidia.com/gpu-*"}]}`)
	byLabel := c.requestNode("by-label", "node-02", "drainSpec: {podSelector: app=bare}")
	cordonOnly := c.requestNode("cordon-only", "node-03", "")
	nothing := c.requestNode("nothing", "node-04", "cordon: false")
	waits := c.requestNode("waits", "node-05", "waitForPodCompletion: {podSelector: app=batch}, drainSpec: {}")

	assert.Empty(t, byLabel.waitAnswer("Pending", "apps/bare").Finalizers, "its node is not claimed")
	byLabel.patch(`{"spec": {"drainSpec": {"force": true}}}`)
	assert.Equal(t, []string{maintenanceFinalizer}, waits.waitAnswer("WaitForPodCompletion", "apps/batch-").Finalizers)
	c.must(c.SetPodState(c.ctx, apps, c.onlyPod("batch").Name, lab.PodState{Succeeded: true}))
	waits.waitAnswer("Draining", web5.Name)
	release()

	all := []nodeRequest{byResource, byLabel, cordonOnly, nothing, waits}
	for _, request := range all {
		m := request.waitAnswer("Ready", "")
		assert.Equal(t, request != nothing, c.node(m.Spec.NodeName).Spec.Unschedulable, request.name)
	}
	assert.ElementsMatch(t, []string{train.Name, bare.Name, web5.Name}, c.evictedPods())
	table, err := c.Kubectl(c.ctx, "get", "nodemaintenances", "-n", gpu)
	c.must(err)
	assert.Regexp(t, `by-label +node-02 +nic.example.com +True +Ready`, table)

	for _, request := range all {
		request.remove()
	}
	for _, request := range all {
		request.waitRemoved()
	}
	assert.Empty(t, c.witnessReport().Marks, "a request goes only once its node is back")
	r.waitComplete()
}

func TestASharedRequestEndsWithItsLastRequestorAndStaysUntilTheNodeIsVerified(t *testing.T) {
	c, r := serveRequests(t, 2, "")
	request := c.requestNode("shared", "node-01", "additionalRequestors: [sriov.example.com], drainSpec: {}")
	request.waitAnswer("Ready", "")
	request.patch(`{"metadata": {"finalizers": ["example.com/theirs", "` + maintenanceFinalizer + `"]}}`)

	request.remove()
	r.waitNodeMessage("node-01", "held for sriov.example.com")
	assert.Equal(t, "Ready", request.object().ready().Reason)

	c.must(c.SetNodeReady(c.ctx, "node-01", false))
	c.barrier()
	request.patch(`{"spec": {"additionalRequestors": null}}`)
	r.waitNode("node-01", "Verifying", "NodeNotReady")
	assert.Contains(t, request.waitAnswer("Pending", "stays until the node is back").Finalizers, maintenanceFinalizer)

	c.must(c.SetNodeReady(c.ctx, "node-01", true))
	c.eventually(func(context.Context) error {
		if len(request.object().Finalizers) > 1 {
			return errors.New("the request still has rollbook's finalizer")
		}
		return nil
	})
	assert.Equal(t, []string{"example.com/theirs"}, request.object().Finalizers)
	assert.False(t, c.node("node-01").Spec.Unschedulable)
}

func TestARequestorThatFailsOrNeverFinishesKeepsItsNodeAndIsNamed(t *testing.T) {
	c, r := serveRequests(t, 3, "maxUnavailable: 2, readyTimeout: 1s")
	fails, silent := c.requestNode("fails", "node-01", "drainSpec: {}"), c.requestNode("silent", "node-02", "drainSpec: {}")
	fails.waitAnswer("Ready", "")
	silent.waitAnswer("Ready", "")
	third := c.requestNode("third", "node-03", "drainSpec: {}")
	third.waitAnswer("Pending", "maxUnavailable")

	fails.setCondition("RequestorFailed", "True", "FailedMaintenance", "the firmware did not load")
	conditions := fails.waitAnswer("RequestorFailed", "the firmware did not load").Status.Conditions
	assert.True(t, meta.IsStatusConditionTrue(conditions, "RequestorFailed"), "the requestor's own condition is kept")
	r.waitMessage("Stalled", "nic.example.com reports a failure in NodeMaintenance gpu/fails: the firmware did not load")
	assert.Contains(t, c.why("node-02"), "held for nic.example.com, which has not finished with NodeMaintenance gpu/silent")
	for _, node := range []string{"node-01", "node-02"} {
		assert.True(t, c.waitStateLabel(node, "held").Spec.Unschedulable, node)
	}

	fails.setCondition("RequestorFailed", "False", "Recovered", "")
	fails.waitAnswer("Ready", "")
	fails.remove()
	third.waitAnswer("Ready", "")
	assert.Equal(t, "held", c.node("node-02").Labels[v1alpha1.State])
}

func TestBadRequestsAreAnsweredAndHoldNothingUp(t *testing.T) {
	c, _ := serveRequests(t, 4, "nodeSelector: {matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [node-03]}]}")
	bad := map[nodeRequest]string{
		c.requestNode("unknown", "node-99", ""):                                                              `There is no node "node-99"`,
		c.requestNode("selector", "node-01", `drainSpec: {podSelector: "app in"}`):                           "spec.drainSpec.podSelector",
		c.requestNode("wait", "node-01", `waitForPodCompletion: {podSelector: "!"}`):                         "spec.waitForPodCompletion.podSelector",
		c.requestNode("pattern", "node-02", `drainSpec: {podEvictionFilters: [{byResourceNameRegex: "("}]}`): "podEvictionFilters[0].byResourceNameRegex",
		c.requestNode("outside", "node-03", ""):                                                              "No NodeRollout with spec.maintenance.nodeMaintenance selects the node",
	}
	good := c.requestNode("good", "node-04", "")
	good.waitAnswer("Ready", "")
	for request, text := range bad {
		assert.Empty(t, request.waitAnswer("Pending", text).Finalizers, request.name)
	}
	assert.Equal(t, []string{"node-04"}, c.witnessReport().Started)

	good.remove()
	corrected := nodeRequest{c, "selector"}
	corrected.patch(`{"spec": {"drainSpec": {"podSelector": "app in (web)"}}}`)
	m := corrected.waitAnswer("Ready", "")
	assert.Equal(t, m.Generation, m.ready().ObservedGeneration)
}

func TestAnswersOutliveAKillAndArePutRightIfSomeoneOverwritesThem(t *testing.T) {
	c, _ := serveRequests(t, 4, "maxUnavailable: 2")
	kept, done := c.requestNode("kept", "node-01", "drainSpec: {}"), c.requestNode("done", "node-02", "drainSpec: {}")
	kept.waitAnswer("Ready", "")
	done.waitAnswer("Ready", "")
	queued, unknown := c.requestNode("queued", "node-03", "drainSpec: {}"), c.requestNode("unknown", "node-99", "")
	queued.waitAnswer("Pending", "maxUnavailable")

	queued.setCondition("Ready", "False", "Draining", forgedAnswer)
	queued.waitAnswer("Pending", "maxUnavailable")
	unknown.waitAnswer("Pending", "There is no node")

	c.rollbook.Kill()
	written := len(kept.writes())
	done.remove()
	unknown.setCondition("Ready", "False", "Pending", forgedAnswer)
	c.rollbook.start()
	done.waitRemoved()
	queued.waitAnswer("Ready", "")
	// Only the message was wrong. rollbook reads both objects in one batch to find that out.
	unknown.waitAnswer("Pending", "There is no node")
	assert.Len(t, kept.writes(), written, "an answer that is right is not written again")

	kept.patch(`{"metadata": {"finalizers": null}}`)
	kept.setCondition("Ready", "False", "Draining", forgedAnswer)
	assert.Equal(t, []string{maintenanceFinalizer}, kept.waitAnswer("Ready", "").Finalizers)
}

func TestAForgedGrantIsTakenBackAndTheAuditReportsIt(t *testing.T) {
	c, _ := serveRequests(t, 1, "paused: true")
	request := c.requestNode("nic", "node-01", "drainSpec: {}")
	request.waitAnswer("Pending", "paused")
	request.setCondition("Ready", "True", "Ready", forgedAnswer)
	request.waitAnswer("Pending", "paused")

	c.rollbook.stop()
	// The audit at the end of a test would expect no finding.
	c.rollbook.lastReadyJournal = ""
	audit := c.cli("audit", "--journal", c.rollbook.journal)
	assert.Equal(t, 1, audit.Code)
	assert.Contains(t, audit.Stdout, "gpu/nic was answered Ready before")
}

func TestAnUncordonTakesTheGrantBackUntilTheNodeIsDrainedAgain(t *testing.T) {
	c, _ := serveRequests(t, 2, "")
	request := c.requestNode("nic", "node-01", "drainSpec: {force: true}")
	request.waitAnswer("Ready", "")
	release := c.blockPodStop(c.addBarePod(lab.Workload{Name: "late", Node: "node-01"}))
	c.must(c.Uncordon(c.ctx, "node-01"))
	request.waitAnswer("Draining", "apps/late")
	release()
	request.waitAnswer("Ready", "")
}

func TestWithoutAServingRolloutOnlyWhatRollbookBeganIsAnswered(t *testing.T) {
	c, r := serveRequests(t, 3, looseLimits)
	ours, abandoned := c.requestNode("ours", "node-01", ""), c.requestNode("abandoned", "node-02", "")
	ours.waitAnswer("Ready", "")
	abandoned.waitAnswer("Ready", "")
	c.applyRollout(r.name, "{maintenance: {nodeMaintenance: false}, "+looseLimits+"}").waitStatus("Waiting")

	// These two are as NVIDIA's operator leaves them.
	fresh, theirs := c.requestNode("fresh", "node-03", ""), c.requestNode("theirs", "node-03", "")
	theirs.patch(`{"metadata": {"finalizers": ["` + maintenanceFinalizer + `"]}}`)
	theirs.setCondition("Ready", "True", "Ready", forgedAnswer)
	theirs.remove()
	c.eventually(func(context.Context) error {
		if len(c.requests(func(q lab.Request) bool { return q.Verb == "get" && q.Name == theirs.name })) == 0 {
			return errors.New("rollbook has not looked at the other operator's request")
		}
		return nil
	})
	ours.remove()
	ours.waitRemoved()
	assert.False(t, c.node("node-01").Spec.Unschedulable)

	r.remove()
	r.waitRemoved()
	assert.Equal(t, "Ready", abandoned.object().ready().Reason, "the node is still out")
	abandoned.remove()
	abandoned.waitAnswer("Pending", "Rollout requests was deleted")
	assert.True(t, c.node("node-02").Spec.Unschedulable)
	c.applyRollout("holds", "{maintenance: {}}")
	abandoned.waitRemoved()
	c.waitUnmarked()

	assert.Empty(t, fresh.writes())
	assert.Empty(t, theirs.writes())
}

func TestAMissingRightToAnswerIsLoggedOnceWithTheCommandThatGrantsIt(t *testing.T) {
	c := newCluster(t)
	c.installRequestCRD()
	c.allowRollbook(readsRequests)
	c.addDriver(2)
	c.rollbook.start()
	c.applyRollout("requests", "{"+servesRequests+looseLimits+"}")
	unknown := c.requestNode("unknown", "node-99", "")
	grant := func(resource string) {
		t.Helper()
		c.waitLogged(c.rollbook.Process, "--resource="+resource+" ")
		command := regexp.MustCompile(`: kubectl create clusterrole \S+ --verb=patch --resource=` + resource + ` [^"]+`).FindString(c.rollbook.Log())
		require.NotEmpty(t, command)
		c.runSuggestedCommand(command)
	}
	grant("nodemaintenances.maintenance.nvidia.com/status")
	unknown.waitAnswer("Pending", "There is no node")

	first, second := c.requestNode("first", "node-01", ""), c.requestNode("second", "node-02", "")
	first.waitAnswer("Draining", "has yet to add its finalizer")
	second.waitAnswer("Draining", "has yet to add its finalizer")
	grant("nodemaintenances.maintenance.nvidia.com")
	first.waitAnswer("Ready", "")
	second.waitAnswer("Ready", "")
	assert.Greater(t, len(c.requests(func(q lab.Request) bool { return q.Writes() && q.Code == http.StatusForbidden })), 2)
	assert.Equal(t, 2, strings.Count(c.rollbook.Log(), "cannot answer NodeMaintenance objects"))
}

func TestWithoutTheCRDOnlyARolloutThatServesRequestsIsStalled(t *testing.T) {
	c := newCluster(t)
	_, err := c.Kubectl(c.ctx, "delete", "--ignore-not-found", "--filename", maintenanceCRD)
	c.must(err)
	c.allowRollbook(readsRequests, patchesRequest, patchesAnswer)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyRollout("requests", "{"+servesRequests+"}")
	assert.Contains(t, r.waitPhase("Stalled", "KindNotServed").Message, "nodeMaintenance.enabled")
	c.applyDriverRollout("").waitUpgraded("node-01")

	c.installRequestCRD()
	c.requestNode("nic", "node-01", "").waitAnswer("Ready", "")
}
