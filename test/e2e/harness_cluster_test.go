package e2e

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
	"github.com/rollbook/rollbook/test/witness"
)

// Most tests upgrade the DaemonSet gpu/driver, with a NodeRollout that is also named driver.
const (
	gpu    = "gpu"
	driver = "driver"
)

// cluster wraps the shared lab for one test. Its own methods fail the test on an error. The methods of the
// embedded Lab return errors; pass those to must.
type cluster struct {
	*lab.Lab
	t       *testing.T
	ctx     context.Context
	witness *witness.Witness
	// rollbook is the controller whose HTTP API the helpers query. A test must start it.
	rollbook *controller
	barriers int
}

// newCluster returns an empty cluster. A witness watches it, and fails the test if rollbook breaks a promise.
func newCluster(t *testing.T) *cluster { return newClusterWithWitness(t, witness.Options{}) }

func newClusterWithWitness(t *testing.T, options witness.Options) *cluster {
	t.Helper()
	l := labtest.New(t)
	c := &cluster{Lab: l, t: t, ctx: t.Context(), witness: labtest.Witness(t, l, options)}
	c.rollbook = c.newController()
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	require.NoError(c.t, err)
}

// addDriver adds the nodes node-01, node-02 and so on, each with a Ready pod of gpu/driver.
func (c *cluster) addDriver(nodes int) {
	c.t.Helper()
	c.addDriverWithGPUs(nodes, 0)
}

// addDriverWithGPUs is like addDriver, with that many GPUs in each node.
func (c *cluster) addDriverWithGPUs(nodes int, gpus int64) {
	c.t.Helper()
	c.must(c.AddNodes(c.ctx, lab.Nodes(nodes, lab.Node{GPUs: gpus})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, nodes)
}

// addDaemonSet adds an OnDelete DaemonSet and waits until the given number of its pods are Ready.
func (c *cluster) addDaemonSet(w lab.Workload, pods int) {
	c.t.Helper()
	c.must(c.AddDaemonSet(c.ctx, w))
	c.must(c.WaitReady(c.ctx, w.Namespace, w.Name, pods))
}

// addDeployment adds a Deployment and waits until its pods are Ready.
func (c *cluster) addDeployment(w lab.Workload) {
	c.t.Helper()
	c.must(c.AddDeployment(c.ctx, w))
	c.must(c.WaitReady(c.ctx, w.Namespace, w.Name, max(1, int(w.Replicas))))
}

// addJob adds a Job and waits until its pods are Ready.
func (c *cluster) addJob(w lab.Workload) {
	c.t.Helper()
	c.must(c.AddJob(c.ctx, w))
	c.must(c.WaitReady(c.ctx, w.Namespace, w.Name, max(1, int(w.Replicas))))
}

// setDriverImage changes the image of gpu/driver.
func (c *cluster) setDriverImage(image string) {
	c.t.Helper()
	c.must(c.SetImage(c.ctx, gpu, driver, image))
}

// driverPod waits until the node has exactly one pod of gpu/driver, and returns it.
func (c *cluster) driverPod(node string) *corev1.Pod {
	c.t.Helper()
	var pod *corev1.Pod
	c.must(lab.Wait(c.ctx, func(ctx context.Context) (err error) {
		pod, err = c.PodOn(ctx, gpu, driver, node)
		return err
	}))
	return pod
}

// node returns the node as it is now.
func (c *cluster) node(name string) *corev1.Node {
	c.t.Helper()
	node, err := c.Node(c.ctx, name)
	c.must(err)
	return node
}

func (c *cluster) annotate(node, key, value string) {
	c.t.Helper()
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) { n.Annotations[key] = value }))
}

// witnessReport returns what the witness has seen so far.
func (c *cluster) witnessReport() witness.Report {
	c.t.Helper()
	report, err := c.witness.Report(c.ctx)
	c.must(err)
	return report
}

func (c *cluster) setNodeLabel(node, key, value string) {
	c.t.Helper()
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) { n.Labels[key] = value }))
}

func (c *cluster) addTaint(node string, taint corev1.Taint) {
	c.t.Helper()
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, taint) }))
}

// useRollingUpdate switches gpu/driver to RollingUpdate.
func (c *cluster) useRollingUpdate(maxUnavailable string) {
	c.t.Helper()
	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) {
		set.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{
			Type:          appsv1.RollingUpdateDaemonSetStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.Parse(maxUnavailable))},
		}
	}))
}

// kubectlDrain drains the node with kubectl. It stands for the external tool that mode WhenDrained waits for.
func (c *cluster) kubectlDrain(node string) {
	c.t.Helper()
	_, err := c.Kubectl(c.ctx, "drain", node, "--ignore-daemonsets")
	c.must(err)
}

// nodeNames returns the names that addDriver gives.
func nodeNames(count int) []string {
	var names []string
	for _, node := range lab.Nodes(count, lab.Node{}) {
		names = append(names, node.Name)
	}
	return names
}

func isTaintedOutdated(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.Outdated })
}
