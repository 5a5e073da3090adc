package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/lab"
)

// startLibrary runs NVIDIA's k8s-operator-libs in requestor mode on gpu/driver, and waits until it has found every node up to date.
func (c *cluster) startLibrary() *lab.Process {
	c.t.Helper()
	// In a fixed place, go can skip the link when nothing has changed.
	binary, err := filepath.Abs("../../bin/bench-peer")
	c.must(err)
	_, err = host.Output(c.ctx, host.GoCommand("../bench/peer", "build", "-o", binary, "."))
	c.must(err)
	library, err := c.StartProcess(exec.Command(binary, "-kubeconfig", c.Kubeconfig(lab.Admin), "-namespace", gpu, "-app", driver, "-requestor", "nvidia.network.operator"))
	c.must(err)
	c.waitLogged(library, "settled")
	return library
}

// runningSteps returns the nodes on which the Job of a step is running.
func (c *cluster) runningSteps(ctx context.Context) (nodes []string, err error) {
	pods, err := c.Client.CoreV1().Pods(ownNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if isJobPod(&pod) && lab.IsReady(&pod) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return nodes, nil
}

func TestNVIDIAsLibraryUpgradesTwelveNodesBesideARebootRolloutUnderOneBudget(t *testing.T) {
	const nodes, budget = 12, 3
	c := newVersionCluster(t, 0, nodes)
	c.enableRequests()
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, nodes)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: nodes})
	c.setNodeBudget("fleet", fmt.Sprint("maxUnavailable: ", budget))
	c.rollbook.start()
	library := c.startLibrary()
	// Only the budget keeps the library from having all nodes at once.
	requests := c.applyRollout("requests", "{"+servesRequests+"maxParallel: 100%, maxUnavailable: 100%}")
	reboots := c.applyRollout("reboots", "{nodeVersion: {"+whenRebootRequired+stepJob+"}, maxParallel: 2, maxUnavailable: 100%}")

	toReboot := []string{"app-02", "app-04", "app-06", "app-08", "app-10", "app-12"}
	c.askForReboot(toReboot...)
	c.waitStarts(2)
	c.setDriverImage("driver:v2")
	// While two reboots take their time, the library goes on with the one node that the budget has left.
	c.eventually(func(context.Context) error {
		if granted := c.witnessReport().HandedOver; len(granted) < 2 {
			return fmt.Errorf("the library has had only %v", granted)
		}
		return nil
	})
	for range toReboot {
		var running []string
		c.eventually(func(ctx context.Context) (err error) {
			if running, err = c.runningSteps(ctx); err == nil && len(running) == 0 {
				return fmt.Errorf("no reboot is under way; %v have started", jobRunner{c}.startedSteps())
			}
			return err
		})
		c.rebootByJob(running[0])
	}
	c.must(library.WaitUntil(c.ctx, func(ctx context.Context) error {
		left, err := c.maintenances().List(ctx, metav1.ListOptions{})
		if err == nil && (len(left.Items) > 0 || strings.Count(library.Log(), "settled") < 2) {
			return fmt.Errorf("the library has not finished, and has %d requests", len(left.Items))
		}
		return err
	}))
	requests.waitComplete()
	reboots.waitCleanedUp()

	report, history := c.witnessReport(), c.witnessHistory()
	var all []string
	for _, node := range lab.Nodes(nodes, lab.Node{Name: "app"}) {
		all = append(all, node.Name)
		assert.Equal(t, "driver:v2", c.driverPod(node.Name).Spec.Containers[0].Image, node.Name)
		assert.Equal(t, "upgrade-done", c.node(node.Name).Labels["nvidia.com/gpu-driver-upgrade-state"], node.Name)
	}
	assert.Equal(t, budget, report.MostOut["fleet"], "the budget is reached, and never passed")
	assert.ElementsMatch(t, all, report.HandedOver)
	assert.ElementsMatch(t, toReboot, jobRunner{c}.startedSteps())
	assert.Empty(t, report.Deleted, "the library replaces the driver, not rollbook")
	assert.NotEmpty(t, report.Evicted)

	replaced := map[string]bool{}
	for _, pod := range history.Pods {
		name := pod.Object.Spec.NodeName
		if pod.Object.Labels["app"] != driver || pod.Object.DeletionTimestamp == nil || replaced[name] {
			continue
		}
		replaced[name] = true
		var then *corev1.Node
		for _, node := range history.Nodes {
			if node.Object.Name == name && node.Revision < pod.Revision {
				then = node.Object
			}
		}
		require.NotNil(t, then)
		assert.Equal(t, "held", then.Labels[v1alpha1.State], "the state of %s when its driver was deleted", name)
	}
	assert.Len(t, replaced, nodes)
}
