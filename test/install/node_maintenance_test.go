package install

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

const requestUnderABudget = `apiVersion: rollbook.dev/v1alpha1
kind: NodeBudget
metadata: {name: fleet}
spec: {maxUnavailable: 1}
---
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: requests}
spec: {maintenance: {nodeMaintenance: true}}
---
apiVersion: maintenance.nvidia.com/v1alpha1
kind: NodeMaintenance
metadata: {name: firmware, namespace: default}
spec: {requestorID: nic.example.com, nodeName: node-01, drainSpec: {}}
`

// testRequestWithChart checks that the chart's CRDs and rights serve a request under a budget, and that each of those rights is used.
func testRequestWithChart(t *testing.T, l *lab.Lab) {
	ctx := t.Context()
	text, manifest := render(t, "--set", "nodeMaintenance.enabled=true")
	require.NoError(t, l.Apply(ctx, text))
	require.NoError(t, l.AddNodes(ctx, lab.Nodes(2, lab.Node{})...))
	require.NoError(t, l.Apply(ctx, []byte(requestUnderABudget)))
	assert.JSONEq(t, `{"requestorID": "nic.example.com", "nodeName": "node-01", "cordon": true, "drainSpec": {"force": false, "deleteEmptyDir": false, "timeoutSeconds": 300}}`,
		kubectl(t, l, "get", "nodemaintenance/firmware", "-o", "jsonpath={.spec}"))
	_, err := l.Kubectl(ctx, "patch", "nodemaintenance/firmware", "--type=merge", "--patch", `{"spec": {"nodeName": "node-02"}}`)
	assert.ErrorContains(t, err, "spec.nodeName")
	binary, err := l.RollbookBinary(ctx)
	require.NoError(t, err)
	process, _ := startAsPod(t, l, manifest, binary, map[string]string{})

	kubectl(t, l, "wait", "nodemaintenance/firmware", "--for=condition=Ready", "--timeout=1m")
	kubectl(t, l, "wait", "nodebudget/fleet", "--for=jsonpath={.status.unavailable}=1", "--timeout=1m")
	kubectl(t, l, "delete", "nodemaintenance/firmware")
	assert.Empty(t, kubectl(t, l, "get", "node/node-01", "-o", "jsonpath={.spec.unschedulable}"))

	_, err = process.Terminate(ctx)
	require.NoError(t, err)
	requests, err := l.Requests(ctx, lab.Rollbook)
	require.NoError(t, err)
	for _, right := range manifest.Rights() {
		if isForBudgetsOrRequests(right.Resource) {
			assert.NotEmpty(t, requests.Where(func(r lab.Request) bool { return right.Allows(r.Call) }), "%+v is granted and never used", right)
		}
	}
	assert.Empty(t, requests.Where(func(r lab.Request) bool { return r.Code == http.StatusForbidden && isForBudgetsOrRequests(r.Resource) }))
}

func isForBudgetsOrRequests(resource string) bool {
	return strings.HasPrefix(resource, "nodebudgets") || strings.HasPrefix(resource, "nodemaintenances")
}

func TestAnInstallWithOnlyANewImageGoesOnAsBeforeAndLogsNoWarning(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	text, manifest := render(t)
	require.NoError(t, l.Apply(ctx, text))
	kubectl(t, l, "delete", "--ignore-not-found", "crd/nodebudgets.rollbook.dev", "crd/nodemaintenances.maintenance.nvidia.com")
	role, err := l.Client.RbacV1().ClusterRoles().Get(ctx, "rollbook", metav1.GetOptions{})
	require.NoError(t, err)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.ContainsFunc(rule.Resources, isForBudgetsOrRequests) })
	_, err = l.Client.RbacV1().ClusterRoles().Update(ctx, role, metav1.UpdateOptions{})
	require.NoError(t, err)
	require.NoError(t, l.AddNodes(ctx, lab.Nodes(2, lab.Node{})...))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver"}))
	require.NoError(t, l.WaitReady(ctx, "gpu", "driver", 2))
	require.NoError(t, l.SetImage(ctx, "gpu", "driver", "driver:v2"))
	require.NoError(t, l.Apply(ctx, []byte(driverRollout)))
	binary, err := l.RollbookBinary(ctx)
	require.NoError(t, err)
	process, _ := startAsPod(t, l, manifest, binary, map[string]string{})

	waited, err := l.RunRollbook(ctx, "wait", "driver", "--timeout", "2m")
	require.NoError(t, err)
	assert.Contains(t, waited.Stdout, "All 2 nodes are on the target", waited.Stderr)
	require.NoError(t, lab.Wait(ctx, func(ctx context.Context) error {
		requests, err := l.Requests(ctx, lab.Rollbook)
		for _, resource := range []string{"nodebudgets", "nodemaintenances"} {
			if err == nil && len(requests.Where(func(r lab.Request) bool { return r.Resource == resource && r.Code == http.StatusForbidden })) == 0 {
				return fmt.Errorf("rollbook has not been refused %s", resource)
			}
		}
		return err
	}))
	assert.Contains(t, process.Log(), "INFO")
	assert.NotRegexp(t, "WARN|ERROR", process.Log())
}
