package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

const manualCanary = "waves: [{name: canary, size: 1, approval: Manual}]"

// addZones adds the given number of nodes in each zone, each with a pod of gpu/driver. It returns their names:
// a-01, a-02 and so on for zone a.
func (c *cluster) addZones(each int, zones ...string) (names []string) {
	c.t.Helper()
	for _, zone := range zones {
		nodes := lab.Nodes(each, lab.Node{Name: zone, Labels: map[string]string{corev1.LabelTopologyZone: zone}})
		c.must(c.AddNodes(c.ctx, nodes...))
		for _, node := range nodes {
			names = append(names, node.Name)
		}
	}
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, len(names))
	return names
}

func TestOnThreeZonesABadImageStopsAtTheCanaryAndAGoodOneWaitsForPromote(t *testing.T) {
	c := newCluster(t)
	nodes := c.addZones(3, "a", "b", "c")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 9, maxUnavailable: 100%, topology: [{key: topology.kubernetes.io/zone, maxUnavailable: 1}], " + manualCanary)
	good := r.waitComplete().Target

	c.setDriverImage("driver:crash")
	r.waitStatus("Halted")
	c.barrier()
	require.Len(t, c.witnessReport().Started, 1)
	canary := c.witnessReport().Started[0]
	assert.Contains(t, r.controlFails("promote"), "nothing waits for a promote")

	assert.Contains(t, r.control("rollback"), "(driver:v1)")
	r.waitUpgraded(canary, canary)
	assert.Equal(t, good, r.waitComplete().Target)
	r.waitAcknowledged("rollback", "rollbook-rollback", "admin")

	c.setDriverImage("driver:v2")
	r.waitPhase("Waiting", "AwaitingApproval")
	c.barrier()
	assert.Equal(t, map[string]int{"Current": 1, "Pending": 8}, withoutZeros(r.waitPhase("Waiting", "AwaitingApproval").Counts))

	assert.Contains(t, r.control("promote"), "promoted wave canary")
	r.waitUpgraded(append(nodes, canary, canary)...)
	// The witness has checked each start against the zone's limit. A peak of 3 shows that no other
	// limit slowed the run.
	assert.Equal(t, 3, c.witnessReport().Peak[r.name])
}

func withoutZeros(counts map[string]int) map[string]int {
	kept := map[string]int{}
	for phase, count := range counts {
		if count > 0 {
			kept[phase] = count
		}
	}
	return kept
}

func TestOneAtATimeFinishesEachZoneAndTreatsUnlabelledNodesAsAZone(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{Name: "x"})...))
	for _, zone := range []string{"a", "b"} {
		c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{Name: zone, Labels: map[string]string{"zone": zone}})...))
	}
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 6)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 6, maxUnavailable: 100%, topology: [{key: zone, oneAtATime: true}]")
	r.waitUpgraded("a-01", "a-02", "b-01", "b-02", "x-01", "x-02")

	report := c.witnessReport()
	assert.Equal(t, 2, report.Peak[r.name])
	for i := 0; i < len(report.Started); i += 2 {
		assert.Equal(t, report.Started[i][0], report.Started[i+1][0], "the order of starts: %v", report.Started)
	}
}

func TestTwoRolloutsStartedTogetherCordonEachOfNineNodesOnce(t *testing.T) {
	const nic, limits = "nic", "maxParallel: 3, maxUnavailable: 3"
	c := newCluster(t)
	c.addDriver(9)
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: nic}, 9)
	c.rollbook.start()
	setImages := func(tag string) {
		c.setDriverImage("driver:" + tag)
		c.must(c.SetImage(c.ctx, gpu, nic, "nic:"+tag))
	}
	var drains []string
	finish := func(how string) {
		rollout{c, driver}.waitComplete()
		drains = append(drains, nodeNames(9)...)
		rollout{c, nic}.waitUpgraded(append(drains, drains...)...)
		require.Equal(t, countsOf(drains...), c.witnessReport().Cordons, "the cordons after %s", how)
	}

	setImages("v2")
	var manifest []byte
	for _, name := range []string{driver, nic} {
		manifest = fmt.Appendf(manifest, "---\napiVersion: rollbook.dev/v1alpha1\nkind: NodeRollout\nmetadata: {name: %s}\n"+
			"spec: {daemonSets: [{namespace: gpu, names: [%[1]s]}], %s}\n", name, limits)
	}
	c.must(c.Apply(c.ctx, manifest))
	finish("creating both rollouts")

	setImages("v3")
	finish("changing both images")
}

func TestAPromoteGivenWhileRollbookIsDownCountsForItsTargetOnly(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(manualCanary)
	r.waitStatusReason("Waiting", "AwaitingApproval")

	c.rollbook.Kill()
	r.control("promote", "--by", "night shift")
	c.rollbook.start()
	r.waitUpgraded("node-01", "node-02")
	r.waitAcknowledged("promote", "rollbook-promote", "night shift")

	c.setDriverImage("driver:v3")
	r.waitStatusReason("Waiting", "AwaitingApproval")
	c.rollbook.Kill()
	r.control("promote")
	c.setDriverImage("driver:v4")
	assert.Contains(t, r.controlFails("promote"), "has not yet seen generation 4 of DaemonSet gpu/driver")
	c.rollbook.start()
	r.waitPhase("Waiting", "AwaitingApproval")
	assert.True(t, r.waitAcknowledged("promote", "rollbook-promote", "admin").Ignored)
	c.barrier()
	assert.Equal(t, 1, r.waitPhase("Waiting", "AwaitingApproval").Counts["Pending"])
}

func TestAPromoteDuringASoakTakesEffectAfterTheSoak(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("waves: [{name: canary, size: 1, soak: 1h}, {name: rest, approval: Manual}]")
	r.waitStatusReason("Waiting", "Soaking")
	assert.Contains(t, r.controlFails("promote"), "wave canary of rollout driver needs no approval")

	c.applyDriverRollout("waves: [{name: canary, size: 1, soak: 1h, approval: Manual}]")
	assert.Contains(t, r.control("promote"), "when the soak is over")
	assert.False(t, r.waitAcknowledged("promote", "rollbook-promote", "admin").Ignored)
	c.barrier()
	assert.Equal(t, 1, r.waitPhase("Waiting", "Soaking").Counts["Pending"])

	c.applyDriverRollout("waves: [{name: canary, size: 1, soak: 1s, approval: Manual}]")
	r.waitUpgraded("node-01", "node-02")
}

func TestNoNodeStartsUntilAWindowIsOpen(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	// Kathmandu is UTC+5:45 all year, so the test fails if rollbook uses UTC or the machine's time zone.
	now := time.Now().In(time.FixedZone("Asia/Kathmandu", (5*60+45)*60))
	window := func(opens time.Time) string {
		return fmt.Sprintf("windows: [{days: [%s], start: %q, end: %q, timeZone: Asia/Kathmandu}]",
			opens.Weekday(), opens.Format("3:04pm"), opens.Add(time.Hour).Format("15:04"))
	}
	opens := now.Add(2 * time.Hour)
	r := c.applyDriverRollout(window(opens))
	assert.Contains(t, r.waitPhase("Waiting", "OutsideWindow").Message, opens.Format("Mon 2006-01-02 15:04 ")+"Asia/Kathmandu")
	c.barrier()
	assert.Empty(t, c.nodeAndPodWrites())

	c.applyDriverRollout(window(now.Add(-30 * time.Minute)))
	r.waitUpgraded("node-01")
}

func TestAnInvalidWindowStallsTheRolloutAndNamesTheField(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	for window, field := range map[string]string{
		"{timeZone: Europe/Atlantis}": "windows[0].timeZone",
		"{days: [Caturday]}":          "windows[0].days",
		"{start: '25:00'}":            "windows[0].start",
		"{end: teatime}":              "windows[0].end",
	} {
		r := c.applyDriverRollout("windows: [" + window + "]")
		r.waitMessage("Stalled", field)
	}
	assert.Empty(t, c.nodeAndPodWrites())
}

func TestTheProgressiveExampleSoaksTheLabelledCanary(t *testing.T) {
	c := newCluster(t)
	c.addZones(1, "a", "b")
	prometheus := c.serveGate(respondWith(200, `{"status": "success", "data": {"resultType": "vector", "result": []}}`))
	r := c.applyExample("progressive")
	patch := func(operation string) {
		_, err := c.Kubectl(c.ctx, "patch", "noderollout", r.name, "--type=json", "-p", "["+operation+"]")
		c.must(err)
	}
	// Replace the URL before rollbook starts, so that it never contacts the host named in the example.
	patch(fmt.Sprintf(`{"op": "replace", "path": "/spec/gates/0/prometheus/url", "value": %q}`, prometheus.URL))
	c.rollbook.start()
	r.waitComplete()

	patch(`{"op": "remove", "path": "/spec/windows"}`)
	_, err := c.Shell(c.ctx, `kubectl -n gpu set image daemonset/driver '*=driver:v2'`)
	c.must(err)
	r.waitPhase("Stalled", "WaveEmpty")
	_, err = c.Shell(c.ctx, "kubectl label node b-01 example.com/canary=true")
	c.must(err)
	r.waitPhase("Waiting", "Soaking")
	assert.Equal(t, countsOf("b-01"), c.witnessReport().Deleted)
	assert.NotZero(t, prometheus.requests.Load())
}
