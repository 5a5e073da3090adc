//go:build nodes

package nodes_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/kubelet"
	"github.com/rollbook/rollbook/test/nodes"
	"github.com/rollbook/rollbook/test/nodes/images"
)

// TestKubelet confirms on a real kubelet the scenarios that the lab and the simulator are tested against.
func TestKubelet(t *testing.T) {
	c := newCluster(t, nodes.ClusterSpec{Kubernetes: nodes.NewKubernetes, ControlPlanes: 1, Workers: 1})
	node := c.Node("w1")
	c.setShutdownGrace(30*time.Second, node)
	for _, scenario := range kubelet.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			if node.IsOff() {
				require.NoError(t, node.PowerOn(c.ctx()), "after a scenario that failed")
			}
			require.NoError(t, c.WaitReady(c.ctx()))
			require.NoError(t, kubelet.Run(c.ctx(), c.Client, realNodes{c.Cluster}, node.Name, scenario))
		})
	}
}

type realNodes struct{ *nodes.Cluster }

func (realNodes) Container(pod kubelet.Pod) corev1.Container {
	switch pod {
	case kubelet.Crashing:
		return corev1.Container{Image: "busybox:1.37", Command: []string{"false"}}
	case kubelet.MissingImage:
		return corev1.Container{Image: images.Host + "/missing:v1"}
	case kubelet.ExitsZero:
		return exitsWith("0")
	default:
		return exitsWith("143")
	}
}

// exitsWith is a container that runs until it is told to stop.
func exitsWith(code string) corev1.Container {
	return corev1.Container{Image: "busybox:1.37", Args: []string{"-c", "trap 'sleep 1; exit " + code + "' TERM; sleep 1000d & wait"}}
}

func (r realNodes) HardReboot(ctx context.Context, node string) error {
	return errors.Join(r.Node(node).CutPower(), r.PowerOn(ctx, node))
}

func (r realNodes) ShutDown(ctx context.Context, node string) error {
	if err := r.Node(node).PowerOff(ctx); err != nil {
		return err
	}
	return r.Node(node).WaitOff(ctx)
}

func (r realNodes) PowerOn(ctx context.Context, node string) error { return r.Node(node).PowerOn(ctx) }
