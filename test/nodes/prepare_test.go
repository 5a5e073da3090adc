//go:build nodes

package nodes_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/nodes/images"
)

const (
	privateDaemonSets = "--filename=test/nodes/testdata/private.yaml"
	newSetup          = images.Host + "/private/storage/setup:v2"
	newPlugin         = images.Host + "/private/storage/plugin:v2"
	newExporter       = images.Host + "/private/metrics/exporter:v2"

	privateRollout = `
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: private}
spec:
  daemonSets: [{namespace: gpu-operator, names: [storage, metrics]}]
  prepare: {images: true}
  maxParallel: 3
  maxUnavailable: 3
  drain: {only: {podSelector: {matchLabels: {app: filler}}}, force: true}
`
)

func privateImagesArePulledFirst(c *cluster) {
	c.kubectl("apply", privateDaemonSets)
	for _, name := range []string{"storage", "metrics"} {
		c.kubectl("--namespace", gpuNamespace, "wait", "daemonset/"+name, fmt.Sprint("--for=jsonpath={.status.numberReady}=", len(c.Nodes)), "--timeout=3m")
	}
	c.requestAllCPU("w1")
	pullPods := watchVersions[*corev1.Pod](c, c.Client.CoreV1().Pods(gpuNamespace).Watch, v1alpha1.RolloutLabel)
	nodeVersions := watchVersions[*corev1.Node](c, c.Client.CoreV1().Nodes().Watch, "")
	defer func() {
		data, err := json.Marshal(pullPods())
		c.must(err)
		c.save("pull-pods.json", data)
	}()
	_, err := c.Node("w1").Run(c.ctx(), "ctr --namespace=k8s.io images pull --hosts-dir=/etc/containerd/certs.d "+newPlugin)
	require.ErrorContains(c.t, err, "401 Unauthorized", "the image is private")

	mistyped := newPlugin + "x"
	c.kubectl("--namespace", gpuNamespace, "set", "image", "daemonset/storage", "setup="+newSetup, "plugin="+mistyped)
	c.kubectl("--namespace", gpuNamespace, "set", "image", "daemonset/metrics", "exporter="+newExporter)
	c.must(c.Apply(c.ctx(), privateRollout))
	stalled := c.waitStatus("private", "Stalled")
	assert.Equal(c.t, "PrepareFailed", stalled.Reason)
	assert.Contains(c.t, stalled.Message, mistyped+": not found")
	assert.False(c.t, slices.ContainsFunc(nodeVersions(), func(n *corev1.Node) bool { return n.Spec.Unschedulable }), "a node was cordoned")
	assert.Empty(c.t, c.witnessReport().Evicted)

	c.kubectl("--namespace", gpuNamespace, "set", "image", "daemonset/storage", "plugin="+newPlugin)
	c.waitStatus("private", "Complete")
	assert.Equal(c.t, map[string]int{"w1": 1}, c.witnessReport().Evicted, "the filler")
	c.eventually(func(ctx context.Context) error {
		left, err := c.Kubectl(ctx, "get", "pods", "--all-namespaces", "--output=name")
		if strings.Contains(left, event.PullPodPrefix) {
			return errors.New("a pull pod is left: " + left)
		}
		return err
	})
	c.assertPulledBeforeCordon(pullPods(), nodeVersions(), newSetup, newPlugin, newExporter)
	c.assertNothingRan(pullPods())

	_, err = c.Kubectl(c.ctx(), "--as=system:serviceaccount:rollbook:rollbook", "--namespace", gpuNamespace, "run", "other", "--image=busybox:1.37")
	assert.ErrorContains(c.t, err, "ValidatingAdmissionPolicy 'rollbook-pull-rollbook'")

	c.kubectl("delete", "noderollout/private")
	c.kubectl("delete", privateDaemonSets)
}

// requestAllCPU runs the pod filler, after which the node's kubelet rejects any pod that requests CPU.
func (c *cluster) requestAllCPU(name string) {
	c.t.Helper()
	node, err := c.Client.CoreV1().Nodes().Get(c.ctx(), name, metav1.GetOptions{})
	c.must(err)
	pods, err := c.Client.CoreV1().Pods("").List(c.ctx(), metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + name})
	c.must(err)
	free := node.Status.Allocatable.Cpu()
	for _, pod := range pods.Items {
		for _, container := range pod.Spec.Containers {
			free.Sub(*container.Resources.Requests.Cpu())
		}
	}
	_, err = c.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(c.ctx(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "filler", Labels: map[string]string{"app": "filler"}},
		Spec: corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{
			Name: "filler", Image: images.Host + "/pause:v1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: *free}},
		}}},
	}, metav1.CreateOptions{})
	c.must(err)
	c.kubectl("wait", "pod/filler", "--for=condition=Ready", "--timeout=3m")
}

// assertPulledBeforeCordon checks that each kubelet had reported the images before its node was first cordoned,
// and that it had none to pull for the DaemonSets' new pods.
func (c *cluster) assertPulledBeforeCordon(pullPods []*corev1.Pod, nodeVersions []*corev1.Node, want ...string) {
	c.t.Helper()
	for _, n := range c.Nodes {
		cordon := slices.IndexFunc(nodeVersions, func(node *corev1.Node) bool { return node.Name == n.Name && node.Spec.Unschedulable })
		require.NotEqual(c.t, -1, cordon, "%s was never cordoned", n.Name)
		var pulled []string
		for _, pod := range pullPods {
			for _, container := range pod.Status.ContainerStatuses {
				if pod.Spec.NodeName == n.Name && container.ImageID != "" && c.revision(pod) < c.revision(nodeVersions[cordon]) {
					pulled = append(pulled, container.Image)
				}
			}
		}
		assert.Subset(c.t, pulled, want, n.Name)
	}

	events, err := c.Client.CoreV1().Events(gpuNamespace).List(c.ctx(), metav1.ListOptions{FieldSelector: "reason=Pulling"})
	c.must(err)
	for _, image := range want {
		var pullers []string
		for _, e := range events.Items {
			if strings.Contains(e.Message, `"`+image+`"`) {
				pullers = append(pullers, e.InvolvedObject.Name)
				assert.Contains(c.t, e.InvolvedObject.Name, event.PullPodPrefix, image)
			}
		}
		assert.Len(c.t, pullers, len(c.Nodes), image)
	}
}

// assertNothingRan checks that every container of a pull pod that the runtime created failed to start.
func (c *cluster) assertNothingRan(pullPods []*corev1.Pod) {
	c.t.Helper()
	created := 0
	for _, pod := range pullPods {
		for _, container := range pod.Status.ContainerStatuses {
			assert.Nil(c.t, container.State.Running, pod.Name)
			if ended := container.State.Terminated; ended != nil && container.ContainerID != "" {
				created++
				assert.Equal(c.t, "StartError", ended.Reason, pod.Name)
				assert.Contains(c.t, ended.Message, pod.Spec.Containers[0].Command[0]+": no such file or directory")
			}
		}
	}
	assert.Positive(c.t, created, "no pull pod was seen with a container")
}
