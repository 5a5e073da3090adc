package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rollbook/rollbook/test/lab"
)

type printedPlan struct {
	Outdated, Deferred, Evictions int
	Nodes                         []struct{ Name string }
	Findings                      []struct {
		Effect, Reason, Message, Fix string
		Nodes, Pods                  []string
	}
}

func writePlanFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func rolloutYAML(name, spec string) string {
	return fmt.Sprintf("apiVersion: rollbook.dev/v1alpha1\nkind: NodeRollout\nmetadata: {name: %s}\nspec: %s\n", name, spec)
}

// runPlan runs "rollbook plan" on the YAML text, requires the exit code, and returns the first rollout's plan.
func (c *cluster) runPlan(text string, code int, flags ...string) printedPlan {
	c.t.Helper()
	c.must(c.WaitDaemonSetsObserved(c.ctx))
	result := c.cli(append([]string{"plan", "-f", writePlanFile(c.t, text), "-o", "json"}, flags...)...)
	require.Equal(c.t, code, result.Code, "%s%s", result.Stdout, result.Stderr)
	var printed struct{ Items []printedPlan }
	require.NoError(c.t, json.Unmarshal([]byte(result.Stdout), &printed), result.Stderr)
	return printed.Items[0]
}

// findings returns each finding as "EFFECT REASON NODE...".
func (p printedPlan) findings() (all []string) {
	for _, f := range p.Findings {
		all = append(all, strings.Join(append([]string{f.Effect, f.Reason}, f.Nodes...), " "))
	}
	return all
}

func TestPlanNamesEachBlockerAndOnlyReads(t *testing.T) {
	c := newCluster(t)
	c.addDriver(4)
	c.addDeployment(lab.Workload{Name: "db", NodeSelector: pinnedTo("node-01")})
	c.addDeployment(lab.Workload{Name: "cache", NodeSelector: pinnedTo("node-02"), EmptyDir: true})
	c.must(c.AddPod(c.ctx, lab.Workload{Name: "bare", Node: "node-03"}))
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: "default", App: "db", MaxUnavailable: "0"}))
	c.must(c.Cordon(c.ctx, "node-04"))
	c.addDeployment(lab.Workload{Name: "store", NodeSelector: pinnedTo("node-03")})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: "default", App: "store", MaxUnavailable: "0", Owned: true}))

	c.must(c.WaitDaemonSetsObserved(c.ctx))
	unchanged := c.mustRun("plan", "-f", writePlanFile(t, rolloutYAML(driver, driverSpec("maxUnavailable: 2")))).Stdout
	assert.Regexp(t, "(?s)0 outdated.*Would block the next change:.*budget db .*EmptyDir on node-02.*NoController on node-03.*blocked on 3 of 4 nodes", unchanged)
	assert.NotRegexp(t, "Nothing would block|budget store", unchanged)
	t.Log(unchanged)

	live, err := c.Kubectl(c.ctx, "-n", gpu, "get", "daemonset", driver, "-o", "yaml")
	c.must(err)
	changed := strings.NewReplacer("driver:v1", "driver:v2", "OnDelete", "RollingUpdate").Replace(live)
	text := rolloutYAML(driver, driverSpec(`maxUnavailable: 2, gates: [{name: freeze, http: {url: "`+c.Config(lab.Alice).Host+`/healthz"}}]`)) + "---\n" + changed
	alice := []string{"--kubeconfig", c.Kubeconfig(lab.Alice)}

	refused := c.cli(append([]string{"plan", "-f", writePlanFile(t, text)}, alice...)...)
	assert.Contains(t, refused.Stderr, "which you lack for nodes, pods, daemonsets.apps")

	c.must(c.Grant(c.ctx, lab.Alice, rbacv1.PolicyRule{
		Verbs: []string{"list", "watch"}, APIGroups: []string{"", "apps", "policy"},
		Resources: []string{"nodes", "pods", "daemonsets", "controllerrevisions", "poddisruptionbudgets"},
	}))
	plan := c.runPlan(text, 1, alice...)
	assert.Equal(t, []string{
		"Blocks RollingUpdate", "Blocks DisruptionBudget node-01", "Blocks EmptyDir node-02", "Blocks NoController node-03",
		"Defers Cordoned node-04", "Waits DisruptionBudget node-03", "Waits CheckingGates",
	}, plan.findings())
	assert.Equal(t, []int{3, 1, 4}, []int{plan.Outdated, plan.Deferred, plan.Evictions})
	assert.Contains(t, plan.Findings[2].Fix, "spec.drain.deleteEmptyDirData")
	assert.NotContains(t, plan.Findings[5].Fix, "loosen", "the budget is an operator's")
	shown := c.cli("plan", "-f", writePlanFile(t, text))
	assert.Contains(t, shown.Stdout, "4 nodes selected: 3 outdated, 0 current, 1 deferred. 3 batches would evict 4 pods.")
	t.Log(shown.Stderr, shown.Stdout)

	requests, err := c.Requests(c.ctx, lab.Alice)
	c.must(err)
	assert.NotEmpty(t, requests)
	assert.Empty(t, requests.Where(func(r lab.Request) bool { return r.Writes() }))

	c.applyDriverRollout("")
	assert.Equal(t, []string{"Blocks Conflict node-01 node-02 node-03 node-04"}, c.runPlan(rolloutYAML("second", driverSpec("")), 1).findings())
}

func TestPlanNamesThePodsThatADrainWouldHarmOrLeaveOnADevice(t *testing.T) {
	c := newCluster(t)
	c.addDriverWithGPUs(3, 8)
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "exporter", GPUs: 1, NodeSelector: pinnedTo("node-01")}, 1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "notebook", GPUs: 1, NodeSelector: pinnedTo("node-02"), Edit: annotated(doNotDisrupt, "true")})
	c.addJob(lab.Workload{Namespace: apps, Name: "train", GPUs: 1, NodeSelector: pinnedTo("node-03"), Edit: mountSharedMemory})
	c.setDriverImage("driver:v2")
	const onlyGPUs = "only: {resources: [nvidia.com/gpu]}"

	plan := c.runPlan(rolloutYAML(driver, driverSpec("drain: {"+onlyGPUs+"}")), 1)
	require.Equal(t, []string{"Blocks EmptyDir node-03", "Warns DaemonHoldsDevice node-01", "Warns AsksNotToBeMoved node-02"}, plan.findings())
	for i, app := range []string{"train", "exporter", "notebook"} {
		assert.Contains(t, plan.Findings[i].Message, "apps/"+c.onlyPod(app).Name)
	}
	const force, wait = "{namespaces: [apps], action: Force}", "{" + doNotDisrupt + `: "true"}`
	assert.Regexp(t, "spec.waitFor.*"+regexp.QuoteMeta(force)+".*deleteEmptyDirData", plan.Findings[0].Fix, "the narrow choices come first")
	assert.Contains(t, plan.Findings[1].Message, "nvidia.com/gpu")
	assert.Contains(t, plan.Findings[1].Fix, "Await")
	assert.Contains(t, plan.Findings[2].Fix, "spec.waitFor.annotations: "+wait)

	const await = "{podSelector: {matchLabels: {app: exporter}}, action: Await}"
	advised := driverSpec("waitFor: {annotations: " + wait + "}, drain: {" + onlyGPUs + ", rules: [" + force + ", " + await + "]}")
	assert.ElementsMatch(t, []string{"Waits PodMustLeave node-01", "Waits WaitingForPods node-02"}, c.runPlan(rolloutYAML(driver, advised), 0).findings())
}

func TestPlanPredictsTheControllersNodeOrder(t *testing.T) {
	c := newCluster(t)
	for i, name := range nodeNames(5) {
		c.must(c.AddNodes(c.ctx, lab.Node{Name: name, Labels: map[string]string{"zone": []string{"a", "b"}[i%2]}}))
	}
	const daemonSet = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {namespace: gpu, name: driver}
spec:
  selector: {matchLabels: {app: driver}}
  updateStrategy: {type: OnDelete}
  template:
    metadata: {labels: {app: driver}}
    spec:
      volumes: [{name: host, hostPath: {path: /}}, {name: conf, configMap: {name: conf}}]
      containers:
      - name: driver
        image: driver:v1
        args: [--verbose]
        ports: [{containerPort: 80}]
        resources: {requests: {cpu: 0.1}}
        readinessProbe: {httpGet: {port: 80}}
        env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
`
	c.must(c.AddNamespace(c.ctx, gpu))
	c.must(c.Apply(c.ctx, []byte(daemonSet)))
	c.must(c.WaitReady(c.ctx, gpu, driver, 5))
	c.addDeployment(lab.Workload{Name: "web", NodeSelector: pinnedTo("node-01")})
	const fields = "waves: [{name: canary, size: 1, nodeSelector: {matchLabels: {zone: b}}}], topology: [{key: zone, oneAtATime: true}]"
	text := rolloutYAML(driver, driverSpec(fields)) + "---" + daemonSet

	assert.Zero(t, c.runPlan(text, 0).Outdated, "the API server's defaults do not count as a change")
	assert.Equal(t, 5, c.runPlan(strings.Replace(text, "        args: [--verbose]\n", "", 1), 0).Outdated, "a removed field counts as a change")
	var planned []string
	for _, n := range c.runPlan(strings.Replace(text, "driver:v1", "driver:v2", 1), 0).Nodes {
		planned = append(planned, n.Name)
	}
	assert.Equal(t, []string{"node-02", "node-04", "node-03", "node-05", "node-01"}, planned)

	nodeOf := map[string]string{}
	for _, node := range planned {
		nodeOf[c.driverPod(node).Name] = node
	}
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	c.applyDriverRollout(fields).waitUpgraded(planned...)
	var taken []string
	for _, r := range c.requests(func(r lab.Request) bool { return r.DeletesPod() }) {
		if node := nodeOf[r.Name]; !slices.Contains(taken, node) {
			taken = append(taken, node)
		}
	}
	assert.Equal(t, planned, taken)
}

func TestImportPrintsWhatTheAPIServerAccepts(t *testing.T) {
	c := newCluster(t)
	for _, format := range []string{"yaml", "json"} {
		result := c.mustRun("import", "-f", "../../internal/compat/testdata/policies.yaml", "-o", format)
		assert.Contains(t, result.Stderr, "warning: NicClusterPolicy nic-cluster-policy: spec.ofedDriver.upgradePolicy.safeLoad")
		c.must(c.Apply(c.ctx, []byte(result.Stdout)))
	}
	names, err := c.Kubectl(c.ctx, "get", "noderollouts", "-o", "jsonpath={.items[*].metadata.name}")
	c.must(err)
	assert.Equal(t, []string{"agents", "gpu-driver", "ofed-driver", "packages"}, strings.Fields(names))
}
