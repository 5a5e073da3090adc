package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// waitBudgetRow waits until kubectl's table has a row that begins with these cells, and returns the row's other cells.
func (c *cluster) waitBudgetRow(cells string) (rest string) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		body, err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis/rollbook.dev/v1alpha1/nodebudgets").
			SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(ctx)
		if err != nil {
			return err
		}
		var table metav1.Table
		if err := json.Unmarshal(body, &table); err != nil {
			return err
		}
		var rows []string
		for _, row := range table.Rows {
			rows = append(rows, fmt.Sprintln(row.Cells...))
			if after, found := strings.CutPrefix(rows[len(rows)-1], cells+" "); found {
				rest = after
				return nil
			}
		}
		return fmt.Errorf("no row begins with %q: %q", cells, rows)
	})
	return rest
}

func TestABudgetAndAHoldShowInKubectlTheAPITheMetricsAndWhy(t *testing.T) {
	c := newCluster(t)
	c.addDriver(4)
	c.setNodeBudget("fleet", "maxUnavailable: 2")
	c.setNodeBudget("typo", "maxUnavailable: 1, nodeSelector: {matchLabels: {pool: gpus}}")
	c.rollbook.start()
	c.waitBudgetRow("fleet 2 4 0 2 HasRoom")
	assert.Contains(t, c.waitBudgetRow("typo 1 0 0 0 NoNodes"), "none is labelled pool=gpus")
	unused, err := c.rollbook.api.NodeBudgets(c.ctx)
	require.NoError(t, err)
	assert.True(t, unused.Synced)

	c.kubectlDrain("node-04")
	hw := c.applyRollout("hw", "{maintenance: {}, maxUnavailable: 100%}")
	c.annotate("node-01", v1alpha1.Hold, "fan")
	hw.waitNode("node-01", "Held", "OnHold")
	c.annotate("node-02", v1alpha1.Hold, "disk")
	c.waitBudgetRow("fleet 2 4 2 0 UsedUp 2 of 4 nodes are unavailable: node-01 (Held) and node-04 (Cordoned). maxUnavailable (2) is used up. Rollout hw waits")
	c.rollbook.waitMetrics(
		`rollbook_node_budget_nodes{budget="fleet"} 4`, `rollbook_node_budget_unavailable_nodes{budget="fleet"} 2`,
		`rollbook_node_budget_allowed_nodes{budget="fleet"} 0`, `rollbook_held_nodes 1`, `rollbook_rollout_nodes{phase="Held",rollout="hw"} 1`)
	assert.Regexp(t, `Waits for +NodeBudget fleet: maxUnavailable 2\n +Node node-01: Held .*fan\n +Node node-04: Cordoned\n`, c.why("node-02"))
	assert.Regexp(t, `(?s)1 Held.*\n  fleet +4 +2 +0 +UsedUp `, c.status())
	assert.NotRegexp(t, `(?i)upgrade|template`, c.why("node-01"))
	assert.Contains(t, c.waitEvent("Node", "node-01", "Held").Message, "fan")

	fleet, err := c.rollbook.api.NodeBudget(c.ctx, "fleet")
	require.NoError(t, err)
	assert.Equal(t, []client.UnavailableNode{{Name: "node-01", Cause: "Held", Rollouts: []string{"hw"}}, {Name: "node-04", Cause: "Cordoned"}}, fleet.UnavailableNodes)
	before, err := c.rollbook.api.At(strconv.FormatUint(unused.Sequence, 10)).NodeBudget(c.ctx, "fleet")
	require.NoError(t, err)
	assert.Equal(t, unused.Items[0], *before)

	now := time.Now().UTC()
	c.setNodeBudget("fleet", fmt.Sprintf("maxUnavailable: 3, freezes: [{from: %q, until: %q, reason: year end}]",
		now.Add(-time.Hour).Format(time.RFC3339), now.Add(time.Hour).Format(time.RFC3339)))
	assert.Contains(t, c.waitBudgetRow("fleet 3 4 2 0 Frozen"), "year end")
	c.rollbook.waitMetrics(`rollbook_node_budget_frozen{budget="fleet"} 1`)
	assert.Len(t, c.requests(func(r lab.Request) bool { return r.Resource == "nodebudgets" && r.Name == "typo" && r.Verb == "patch" }), 1, "its status never changed")

	hw.control("abort")
	assert.Contains(t, c.waitEvent("NodeRollout", "hw", "StillHeld").Message, "still held: node-01")
	hw.remove()
	hw.waitRemoved()
	assert.Contains(t, c.waitEvent("Node", "node-01", "Abandoned").Message, "node node-01 was held")
	assert.Contains(t, c.why("node-01"), "Rollout hw was deleted while node node-01 was held")
	assert.Contains(t, c.why("node-02"), "no NodeRollout with spec.maintenance selects it")
	c.rollbook.waitMetrics(`rollbook_held_nodes 1`)
}
