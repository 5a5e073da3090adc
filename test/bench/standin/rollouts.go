package standin

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// Rollout is the name of the cluster's NodeRollout. If there are several, their names begin with it.
const Rollout = "driver"

// Shape is how the upgrade of the driver is split up and limited.
type Shape int

const (
	// Plain is one rollout that only maxParallel limits.
	Plain Shape = iota
	// Paced is one rollout with a canary and then a wave of half the nodes, which takes one of three zones at a time.
	Paced
	// Pools is 50 rollouts, one for each pool, and 10 NodeBudgets: for the fleet and its zones, for the racks, and for each team.
	Pools
)

const pools, teams, rackSize = 50, 8, 20

// customObjects returns the NodeRollouts and NodeBudgets, as JSON by kind and name.
func customObjects(parallel int, shape Shape) map[string]map[string]string {
	rollouts, budgets := map[string]string{}, map[string]string{}
	addRollout := func(name string, parallel int, more string) {
		rollouts[name] = customObject("NodeRollout", name, v1alpha1.Finalizer, fmt.Sprintf(
			`"daemonSets": [{"namespace": "gpu", "names": ["driver"]}], "maxParallel": %d, "maxUnavailable": "100%%"%s`, parallel, more))
	}
	addBudget := func(name, spec string) { budgets[name] = customObject("NodeBudget", name, "", spec) }
	switch shape {
	case Plain:
		addRollout(Rollout, parallel, "")
	case Paced:
		// The zone's limit is the lower one, so maxParallel always has room and admission searches the queue after every batch.
		addRollout(Rollout, 2*parallel, fmt.Sprintf(`, "waves": [{"name": "canary", "size": 1}, {"name": "half", "size": "50%%"}],
			"topology": [{"key": %q, "maxUnavailable": %d, "oneAtATime": true}]`, corev1.LabelTopologyZone, parallel))
	case Pools:
		// Every rollout has a free slot at all times, and so waits for the budgets alone.
		for pool := range pools {
			addRollout(fmt.Sprintf("%s-%02d", Rollout, pool), parallel+1, fmt.Sprintf(`, "nodeSelector": {"matchLabels": {"pool": "%d"}}`, pool))
		}
		addBudget("fleet", fmt.Sprintf(`"maxUnavailable": %d, "topology": [{"key": %q, "maxUnavailable": %d}],
			"freezes": [{"from": "2100-12-20T00:00:00Z", "until": "2101-01-04T00:00:00Z"}]`, parallel, corev1.LabelTopologyZone, parallel/2+1))
		addBudget("racks", `"topology": [{"key": "rack", "maxUnavailable": 1}]`)
		for team := range teams {
			addBudget(fmt.Sprint("team-", team), fmt.Sprintf(`"nodeSelector": {"matchLabels": {"team": "%d"}}, "maxUnavailable": %d`, team, parallel/2+1))
		}
	}
	return map[string]map[string]string{"NodeRollout": rollouts, "NodeBudget": budgets}
}

func customObject(kind, name, finalizer, spec string) string {
	return fmt.Sprintf(`{"apiVersion": "rollbook.dev/v1alpha1", "kind": %q,
		"metadata": {"name": %q, "uid": %q, "generation": 1, "resourceVersion": "1", "finalizers": %s}, "spec": {%s}}`,
		kind, name, uidOf(name, 0), mustJSON(strings.Fields(finalizer)), spec)
}
