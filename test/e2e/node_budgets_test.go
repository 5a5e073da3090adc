package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// addPools adds the nodes of each pool, as POOL-01 and so on, each with an outdated driver. It applies a rollout for each pool, of the pool's name.
func (c *cluster) addPools(size int, fields string, pools ...string) (rollouts []rollout, nodes []string) {
	c.t.Helper()
	for _, pool := range pools {
		for _, node := range lab.Nodes(size, lab.Node{Name: pool, Labels: map[string]string{"pool": pool}}) {
			c.must(c.AddNodes(c.ctx, node))
			nodes = append(nodes, node.Name)
		}
		rollouts = append(rollouts, c.applyRollout(pool, driverSpec("nodeSelector: {matchLabels: {pool: "+pool+"}}, "+fields)))
	}
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, len(nodes))
	c.setDriverImage("driver:v2")
	return rollouts, nodes
}

func TestTwentyRolloutsUnderABudgetOfTwoTakeTwoNodesAtATimeAndAllFinish(t *testing.T) {
	c := newCluster(t)
	var pools []string
	for i := range 20 {
		pools = append(pools, fmt.Sprintf("pool%02d", i))
	}
	rollouts, nodes := c.addPools(1, "", pools...)
	c.setNodeBudget("fleet", "maxUnavailable: 2")
	c.rollbook.start()

	for _, r := range rollouts {
		r.waitComplete()
	}
	rollouts[0].waitUpgraded(nodes...)
	assert.Equal(t, map[string]int{"fleet": 2}, c.witnessReport().MostOut)
}

func TestRolloutsTakeTurnsAtABudget(t *testing.T) {
	c := newCluster(t)
	pools := []string{"a", "b", "c"}
	rollouts, nodes := c.addPools(3, "maxParallel: 3, maxUnavailable: 100%", pools...)
	c.setNodeBudget("fleet", "maxUnavailable: 0")
	c.rollbook.start()
	for _, r := range rollouts {
		assert.Contains(t, r.waitPhase("Waiting", "NodeBudgetLimit").Message, "NodeBudget fleet allows 0 unavailable nodes")
	}
	c.barrier()
	assert.Empty(t, c.witnessReport().Started)

	c.setNodeBudget("fleet", "maxUnavailable: 1")
	for _, r := range rollouts {
		r.waitComplete()
	}
	rollouts[0].waitUpgraded(nodes...)
	report := c.witnessReport()
	assert.Equal(t, map[string]int{"fleet": 1}, report.MostOut)
	for round := range slices.Chunk(report.Started, len(pools)) {
		var served []string
		for _, node := range round {
			served = append(served, c.node(node).Labels["pool"])
		}
		assert.ElementsMatch(t, pools, served, "a round of the starts %v", report.Started)
	}
}

func TestACordonOutsideEveryRolloutUsesUpItsZoneAndWhyNamesIt(t *testing.T) {
	c := newCluster(t)
	rollouts, nodes := c.addPools(3, "maxParallel: 3, maxUnavailable: 100%", "gpu")
	r := rollouts[0]
	for node, zone := range map[string]string{"gpu-01": "east", "gpu-02": "east", "gpu-03": "west"} {
		c.setNodeLabel(node, corev1.LabelTopologyZone, zone)
	}
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "storage-01", Cordoned: true, Labels: map[string]string{corev1.LabelTopologyZone: "east"}}))
	c.setNodeBudget("zones", "topology: [{key: "+corev1.LabelTopologyZone+", maxUnavailable: 1}]")
	c.rollbook.start()

	r.waitNode("gpu-03", "Current", "")
	r.waitStatusReason("Waiting", "NodeBudgetLimit")
	c.barrier()
	assert.Equal(t, []string{"gpu-03"}, c.witnessReport().Started)
	why := c.why("gpu-01")
	for _, named := range []string{"NodeBudget zones", "east", "storage-01"} {
		assert.Contains(t, why, named)
	}

	c.must(c.Uncordon(c.ctx, "storage-01"))
	r.waitUpgraded(nodes...)
}

func TestANodeInProgressFinishesInAFreezeAndTheNextStartsWhenItEnds(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setNodeLabel("node-01", "first", "true")
	letDrainEnd := c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("waves: [{name: first, nodeSelector: {matchLabels: {first: 'true'}}}]")
	r.waitNode("node-01", "Draining", "")

	// Both ends of the freeze come by the clock, with no change in the cluster.
	from := time.Now().Add(2 * time.Second)
	c.setNodeBudget("fleet", freezeField(from, from.Add(forever), "year-end close"))
	c.eventually(func(context.Context) error {
		if !slices.ContainsFunc(c.journalEvents(""), func(e journalEvent) bool { return strings.Contains(e.summary, "has a change freeze") }) {
			return fmt.Errorf("the freeze from %s has not begun", from)
		}
		return nil
	})
	letDrainEnd()
	r.waitNode("node-01", "Current", "")
	assert.Regexp(t, "NodeBudget fleet has a change freeze until .*year-end close", r.waitPhase("Waiting", "ChangeFreeze").Message)
	c.waitUnmarked()
	c.barrier()
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	until := time.Now().Add(3 * time.Second).Truncate(time.Second)
	c.setNodeBudget("fleet", freezeField(from, until, "year-end close"))
	r.waitUpgraded("node-01", "node-02")
	assert.False(t, firstCordon(t, c.witnessHistory(), "node-02").Sent.Before(until), "node-02 started in the freeze")
}

func TestOnlyARepairStartsInAFreeze(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 100%")
	r.waitPhase("Halted", "MaxFailed")
	broken := c.witnessReport().Started[0]

	c.setNodeBudget("fleet", freezeField(time.Now().Add(-forever), time.Now().Add(forever), "audit"))
	c.waitJournalEvents("fact.node-budget-seen", 1)
	c.setDriverImage("driver:v3")
	r.waitNode(broken, "Current", "")
	r.waitPhase("Waiting", "ChangeFreeze")
	c.barrier()
	assert.Equal(t, []string{broken, broken}, c.witnessReport().Started)
}

func TestNoNodeStartsWhileThereAreMoreThan64Budgets(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	for i := range 65 {
		c.setNodeBudget(fmt.Sprintf("budget-%02d", i), "maxUnavailable: 1")
	}
	c.rollbook.start()
	r := c.applyDriverRollout("")
	assert.Contains(t, r.waitNode("node-01", "Pending", "TooManyNodeBudgets").Message, "65 NodeBudgets, which is past the limit of 64")
	c.barrier()
	assert.Empty(t, c.witnessReport().Started)

	c.removeNodeBudget("budget-00")
	r.waitUpgraded("node-01")
}

func TestNoNodeStartsWhileTheWatchOfBudgetsIsLost(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	proxy := c.useProxy()
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitComplete()

	repair := c.breakWatch(proxy, "nodebudgets", "nodebudgets.rollbook.dev")
	c.setNodeBudget("fleet", "maxUnavailable: 0")
	c.setDriverImage("driver:v2")
	assert.Contains(t, r.waitNode("node-01", "Pending", "NotSynced").Message, "nodebudgets")

	repair()
	r.waitNode("node-01", "Pending", "NodeBudgetLimit")
	assert.Empty(t, c.witnessReport().Started)
}

func TestAClusterWithoutTheBudgetCRDGoesOnAsBeforeAndObeysABudgetOnceItComes(t *testing.T) {
	c := newCluster(t)
	c.must(c.RemoveCRD(c.ctx, lab.NodeBudgets))
	installCRD := func() error {
		return c.ApplyFiles(context.WithoutCancel(c.ctx), crdFolder+"/rollbook.dev_nodebudgets.yaml")
	}
	t.Cleanup(func() { assert.NoError(t, installCRD()) })
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitUpgraded("node-01")
	assert.NotRegexp(t, "(?i)(warn|error).*nodebudget", c.rollbook.Log())

	c.must(installCRD())
	c.setNodeBudget("fleet", "maxUnavailable: 0")
	c.waitJournalEvents("fact.node-budget-seen", 1)
	c.setDriverImage("driver:v3")
	r.waitNode("node-01", "Pending", "NodeBudgetLimit")
	c.barrier()
	assert.Len(t, c.witnessReport().Started, 1)

	c.removeNodeBudget("fleet")
	r.waitUpgraded("node-01", "node-01")
}

func TestAnInstallThatMayNotReadBudgetsGoesOnAsBefore(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.setNodeBudget("fleet", "maxUnavailable: 0")
	var rules []rbacv1.PolicyRule
	for _, right := range shippedManifest.Rights() {
		if !strings.HasPrefix(right.Resource, "nodebudgets") {
			rules = append(rules, policyRule("*", right.Resource, right.Verb))
		}
	}
	c.must(c.Grant(c.ctx, lab.Rollbook, rules...))
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded("node-01")
	require.NotEmpty(t, c.requests(func(r lab.Request) bool { return isForbidden(r) && r.Resource == "nodebudgets" }))
}

func TestTheAPIServerRefusesAWrongBudgetOrFreezeAndNamesTheField(t *testing.T) {
	c := newCluster(t)
	const (
		december, january = `"2026-12-20T00:00:00Z"`, `"2027-01-04T00:00:00Z"`
		holidays          = "from: " + december + ", until: " + january
		anAmount          = "must be a number from 0, or a percentage from 0% to 100%"
	)
	domains := func(keys ...string) string {
		return "topology: [{maxUnavailable: 1, key: " + strings.Join(keys, "}, {maxUnavailable: 1, key: ") + "}]"
	}
	for _, wrong := range []struct{ what, fields, field, message string }{
		{"no limit", "", "spec", "needs maxUnavailable, topology or freezes"},
		{"only a selector", "nodeSelector: {matchLabels: {a: b}}", "spec", "needs maxUnavailable, topology or freezes"},
		{"a misspelt field", "maxUnavailble: 2", "spec.maxUnavailble", "not declared"},
		{"a negative limit", "maxUnavailable: -1", "spec.maxUnavailable", anAmount},
		{"a word for a number", "maxUnavailable: many", "spec.maxUnavailable", anAmount},
		{"a number in quotes", "maxUnavailable: '2'", "spec.maxUnavailable", anAmount},
		{"more than all nodes", "maxUnavailable: 101%", "spec.maxUnavailable", anAmount},
		{"a space in a label", "maxUnavailable: 1, nodeSelector: {matchLabels: {pool: a b}}", "spec.nodeSelector.matchLabels.pool", "should match"},
		{"In without values", "maxUnavailable: 1, nodeSelector: {matchExpressions: [{key: a, operator: In}]}", "spec.nodeSelector.matchExpressions[0].values", "In"},
		{"a domain without a limit", "topology: [{key: zone}]", "spec.topology[0].maxUnavailable", "Required"},
		{"a domain's negative limit", "topology: [{key: zone, maxUnavailable: -1}]", "spec.topology[0].maxUnavailable", anAmount},
		{"a rollout's field in a domain", "topology: [{key: zone, maxUnavailable: 1, oneAtATime: true}]", "oneAtATime", "not declared"},
		{"a domain without a key", "topology: [{maxUnavailable: 1}]", "spec.topology", "key"},
		{"a space in a key", domains("a b"), "spec.topology[0].key", "should match"},
		{"a key twice", domains("zone", "zone"), "spec.topology", "duplicate"},
		{"five keys", domains("a", "b", "c", "d", "e"), "spec.topology", "at most 4"},
		{"a freeze without a start", "freezes: [{until: " + january + "}]", "spec.freezes[0].from", "Required"},
		{"a freeze without an end", "freezes: [{from: " + december + "}]", "spec.freezes[0].until", "Required"},
		{"a date without a time", `freezes: [{from: "2026-12-20", until: ` + january + "}]", "spec.freezes[0].from", "date-time"},
		{"a time without a zone", "freezes: [{from: " + december + `, until: "2027-01-04T00:00:00"}]`, "spec.freezes[0].until", "date-time"},
		{"a freeze that ends first", "freezes: [{" + holidays + "}, {from: " + january + ", until: " + december + "}]", "spec.freezes[1].until", "must be later than from"},
		{"a freeze of no length", "freezes: [{from: " + january + ", until: " + january + "}]", "spec.freezes[0].until", "must be later than from"},
		{"a long reason", "freezes: [{" + holidays + ", reason: " + strings.Repeat("x", 257) + "}]", "spec.freezes[0].reason", "256"},
		{"33 freezes", "freezes: [" + strings.Repeat("{"+holidays+"},", 33) + "]", "spec.freezes", "at most 32"},
	} {
		t.Run(wrong.what, func(t *testing.T) {
			refusal := c.trySetNodeBudget("wrong", wrong.fields)
			assert.ErrorContains(t, refusal, wrong.field)
			assert.ErrorContains(t, refusal, wrong.message)
		})
	}
}
