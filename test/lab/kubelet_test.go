package lab_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/kubelet"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

type kwokNodes struct{ *lab.Lab }

func (kwokNodes) Container(kind kubelet.Pod) corev1.Container {
	images := map[kubelet.Pod]string{
		kubelet.Healthy: "app:v1", kubelet.ExitsZero: "app:exit0", kubelet.Crashing: "app:crash", kubelet.MissingImage: "app:unpullable",
	}
	return corev1.Container{Image: images[kind]}
}

func (k kwokNodes) HardReboot(ctx context.Context, node string) error { return k.Reboot(ctx, node) }
func (k kwokNodes) PowerOn(ctx context.Context, node string) error    { return k.Reboot(ctx, node) }

func TestKwokNodesMatchKubeletScenarios(t *testing.T) {
	for _, scenario := range kubelet.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			l := labtest.New(t)
			require.NoError(t, l.AddNodes(t.Context(), lab.Node{Name: "a"}))
			l.ReportVolumes()
			require.NoError(t, kubelet.Run(t.Context(), l.Client, kwokNodes{l}, "a", scenario))
		})
	}
}
