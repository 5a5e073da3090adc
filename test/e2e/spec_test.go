package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestTheAPIServerAndPlanRefuseAWrongSpecAndNameTheField(t *testing.T) {
	c := newCluster(t)
	const group = "{namespace: gpu, names: [driver]}"
	for _, wrong := range []struct{ what, spec, field string }{
		{"nothing to upgrade", "{}", "daemonSets"},
		{"no group", "{daemonSets: []}", "spec.daemonSets"},
		{"nine groups", "{daemonSets: [" + strings.Repeat(group+",", 9) + "]}", "spec.daemonSets"},
		{"a group without a namespace", "{daemonSets: [{names: [driver]}]}", "spec.daemonSets[0].namespace"},
		{"a group without names or a selector", "{daemonSets: [{namespace: gpu}]}", "spec.daemonSets[0]"},
		{"a group with both", "{daemonSets: [{namespace: gpu, names: [a], selector: {matchLabels: {a: b}}}]}", "spec.daemonSets[0]"},
		{"a name with its namespace", "{daemonSets: [{namespace: gpu, names: [gpu/driver]}]}", "spec.daemonSets[0].names[0]"},
		{"an empty DaemonSet selector", "{daemonSets: [{namespace: gpu, selector: {}}]}", "spec.daemonSets[0].selector"},
		{"a misspelt field", driverSpec("maxParalel: 2"), "spec.maxParalel"},
		{"an unknown mode", driverSpec("mode: Surge"), "spec.mode"},
		{"no node at a time", driverSpec("maxParallel: 0"), "spec.maxParallel"},
		{"a word for a number", driverSpec("maxParallel: many"), "spec.maxParallel"},
		{"more than all nodes", driverSpec("maxUnavailable: 101%"), "spec.maxUnavailable"},
		{"no node unavailable", driverSpec("maxUnavailable: 0%"), "spec.maxUnavailable"},
		{"a negative count", driverSpec("maxFailed: -1"), "spec.maxFailed"},
		{"no restart", driverSpec("maxRestarts: 0"), "spec.maxRestarts"},
		{"an unknown choice", driverSpec("cordonedNodes: Uncordon"), "spec.cordonedNodes"},
		{"days", driverSpec("readyTimeout: 2d"), "spec.readyTimeout"},
		{"a duration without a unit", driverSpec("minReady: 30"), "spec.minReady"},
		{"a negative duration", driverSpec("minReady: -5s"), "spec.minReady"},
		{"no time to drain", driverSpec("drain: {timeout: 0s}"), "spec.drain.timeout"},
		{"a forced deletion", driverSpec("drain: {onTimeout: Delete}"), "spec.drain.onTimeout"},
		{"an exception for every pod", driverSpec("drain: {except: {}}"), "spec.drain.except"},
		{"a filter for no pod", driverSpec("drain: {only: {}}"), "spec.drain.only"},
		{"In without values", driverSpec("nodeSelector: {matchExpressions: [{key: a, operator: In}]}"), "spec.nodeSelector.matchExpressions[0].values"},
		{"a space in a label", driverSpec("nodeSelector: {matchLabels: {pool: a b}}"), "spec.nodeSelector.matchLabels.pool"},
		{"a wait in a mode that cannot wait", driverSpec("mode: Observe, waitFor: {podSelector: {matchLabels: {a: b}}}"), "spec.waitFor"},
		{"a resource that is no device", driverSpec("drain: {only: {resources: [cpu]}}"), "spec.drain.only.resources[0]"},
		{"a window in a mode that starts nothing", driverSpec("mode: Observe, windows: [{}]"), "spec.windows"},
		{"both kinds of upgrade", driverSpec("nodeVersion: {agent: {}}"), "spec.nodeVersion"},
		{"an empty wave", driverSpec("waves: [{name: a, size: 0}]"), "spec.waves[0].size"},
		{"a soak in days", driverSpec("waves: [{name: a, soak: 1d}]"), "spec.waves[0].soak"},
		{"an unknown approval", driverSpec("waves: [{name: a, approval: Later}]"), "spec.waves[0].approval"},
		{"two waves of one name", driverSpec("waves: [{name: a}, {name: a}]"), "spec.waves"},
		{"a topology key without a rule", driverSpec("topology: [{key: zone}]"), "spec.topology[0]"},
		{"a space in a topology key", driverSpec("topology: [{key: a b}]"), "spec.topology[0].key"},
		{"a gate of no kind", driverSpec("gates: [{name: a}]"), "spec.gates[0]"},
		{"a gate without a URL", driverSpec("gates: [{name: a, http: {url: ftp}}]"), "spec.gates[0].http.url"},
		{"a gate without a query", driverSpec("gates: [{name: a, prometheus: {url: 'http://127.0.0.1'}}]"), "spec.gates[0].prometheus.query"},
		{"a path for credentials", driverSpec("gates: [{name: a, http: {url: 'http://127.0.0.1', credentials: a/b}}]"), "spec.gates[0].http.credentials"},
		{"a gate on every pod", driverSpec("gates: [{name: a, pods: {namespace: a, selector: {}}}]"), "spec.gates[0].pods.selector"},
		{"a wave without a name", driverSpec("waves: [{size: 1}]"), "spec.waves"},
	} {
		t.Run(wrong.what, func(t *testing.T) {
			assert.ErrorContains(t, c.tryApplyRollout("wrong", wrong.spec), wrong.field)
			planned := c.cli("plan", "-f", writePlanFile(t, rolloutYAML("wrong", wrong.spec)))
			assert.Equal(t, 1, planned.Code)
			assert.Contains(t, planned.Stderr, wrong.field)
		})
	}
}

func TestTheAPIServerAndPlanSayWhatIsWrongWithAFieldThatProtectsWorkloads(t *testing.T) {
	c := newCluster(t)
	for _, wrong := range []struct{ spec, field, message string }{
		{driverSpec("prepare: {images: false}"), "spec.prepare", "needs images: true, or job"},
		{driverSpec("prepare: {images: true, timeout: 0s}"), "spec.prepare.timeout", "must be a duration above zero"},
		{driverSpec("mode: Observe, " + pullImages), "spec.prepare", "does not apply in mode Observe"},
		{"{nodeVersion: {" + toNewVersion + stepAgent + "}, " + pullImages + "}", "spec.prepare.images", "use prepare.job"},
		{driverSpec("workloads: {maxUnavailable: 0}"), "spec.workloads.maxUnavailable", "must be a number from 1"},
		{driverSpec("workloads: {maxUnavailable: 101%}"), "spec.workloads.maxUnavailable", "a percentage from 1% to 100%"},
		{driverSpec("workloads: {together: [job=train]}"), "spec.workloads.together[0]", "should match"},
		{driverSpec("workloads: {together: [job, job]}"), "spec.workloads.together", "(?i)duplicate"},
		{driverSpec("topology: [{key: rack, together: false}]"), "spec.topology[0]", "needs maxUnavailable, oneAtATime or together"},
		{driverSpec("drain: {delay: 1d}"), "spec.drain.delay", "must be a duration such as"},
		{driverSpec("drain: {rules: [{action: Force}]}"), "spec.drain.rules[0]", "needs namespaces or podSelector"},
		{driverSpec("drain: {rules: [{podSelector: {}}]}"), "spec.drain.rules[0].podSelector", "needs matchLabels or matchExpressions"},
		{driverSpec("drain: {rules: [{namespaces: [a], action: Delete}]}"), "spec.drain.rules[0].action", "Evict.*Force.*Await"},
		{driverSpec("drain: {rules: [{namespaces: [a], order: last}]}"), "spec.drain.rules[0].order", "int"},
		{driverSpec("waitFor: {timeout: 1h}"), "spec.waitFor", "needs podSelector or annotations"},
		{driverSpec("waitFor: {annotations: {}}"), "spec.waitFor.annotations", "at least 1"},
		{driverSpec("waitFor: {annotations: {busy: true}}"), "spec.waitFor.annotations.busy", "string"},
	} {
		planned := c.cli("plan", "-f", writePlanFile(t, rolloutYAML("wrong", wrong.spec)))
		assert.Equal(t, 1, planned.Code, wrong.spec)
		refusal := c.tryApplyRollout("wrong", wrong.spec)
		require.Error(t, refusal, wrong.spec)
		for _, said := range []string{refusal.Error(), planned.Stderr} {
			assert.Regexp(t, regexp.QuoteMeta(wrong.field)+".*"+wrong.message, said, wrong.spec)
		}
	}
}

func TestTheAPIServerFillsInEveryDefault(t *testing.T) {
	c := newCluster(t)
	c.applyDriverRollout("")

	stored, err := c.Dynamic.Resource(lab.NodeRollouts).Get(c.ctx, driver, metav1.GetOptions{})
	c.must(err)
	spec, err := json.Marshal(stored.Object["spec"])
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"daemonSets": [{"namespace": "gpu", "names": ["driver"], "ignoreLabels": ["helm.sh/chart"], "orphans": "OnRequest"}],
		"mode": "Drain", "paused": false, "cordonedNodes": "Defer",
		"maxParallel": 1, "maxUnavailable": "25%", "maxFailed": 0,
		"drain": {"deleteEmptyDirData": false, "force": false, "timeout": "10m", "onTimeout": "Release"},
		"workloads": {"maxUnavailable": "25%"},
		"readyTimeout": "30m", "minReady": "0s", "maxRestarts": 5
	}`, string(spec))
}
