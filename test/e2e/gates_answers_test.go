package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestFinishedPodsDoNotBlockGatesWaitForOrValidation(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	osd := map[string]string{"role": "osd"}
	for name, state := range map[string]lab.PodState{"evicted": {Failed: true}, "completed": {Succeeded: true}} {
		c.must(c.AddPod(c.ctx, lab.Workload{Namespace: "ceph", Name: name, Labels: osd, Node: "node-01", Manual: true}))
		c.must(c.SetPodState(c.ctx, "ceph", name, state))
	}
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	const osds = "{namespace: ceph, selector: {matchLabels: {role: osd}}}"
	r := c.applyDriverRollout("gates: [{name: ceph, pods: " + osds + "}], validation: {pods: " + osds + "}, waitFor: {podSelector: {matchLabels: {app: evicted}}}")
	r.waitMessage("Waiting", "every pod in namespace ceph that matches role=osd has finished")
	assert.Empty(t, c.witnessReport().Started)

	c.addDaemonSet(lab.Workload{Namespace: "ceph", Name: "osd", Labels: osd}, 1)
	r.waitUpgraded("node-01")
}

func TestAPrometheusGateRejectsPartialResultsAndWarningsButNotInfoMessages(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	prometheus := c.serveGate(nil)
	answerWith := func(fields string) {
		prometheus.handler.Store(new(respondWith(200, `{"status": "success", `+fields+`, "data": {"resultType": "vector", "result": []}}`)))
	}
	answerWith(`"isPartial": true`)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("gates: [{name: alerts, prometheus: {url: '" + prometheus.URL + "', query: ALERTS}}]")
	r.waitMessage("Waiting", "marked as partial")
	answerWith(`"warnings": ["store eu-1 did not answer"]`)
	r.waitMessage("Waiting", "store eu-1 did not answer")
	assert.Empty(t, c.witnessReport().Started)

	answerWith(`"warnings": ["PromQL info: metric might not be a counter"]`)
	r.waitUpgraded("node-01")
	assert.Regexp(t, "gate alerts passes.*might not be a counter", c.mustRun("events", "--server", c.rollbook.server, "--rollout", driver).Stdout)
}
