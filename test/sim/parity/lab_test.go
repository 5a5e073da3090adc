package parity

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
	"github.com/rollbook/rollbook/test/witness"
)

const manifest = `
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: driver}
spec:
  daemonSets: [{namespace: gpu, names: [driver]}]
  mode: %s
  cordonedNodes: %s
  maxParallel: %d
  maxUnavailable: 100%%
  maxRestarts: 1
  drain: {timeout: %s}
`

// onLab runs the scenario until it has the modelled outcome. If it never does, it returns the last that it had.
func (s scenario) onLab(t *testing.T, modelled outcome) outcome {
	t.Helper()
	l, ctx := labtest.New(t), t.Context()
	w := labtest.Witness(t, l, witness.Options{})
	s.buildLab(t, l)
	listen, err := lab.FreeAddress()
	require.NoError(t, err)
	rollbook, err := l.StartRollbook(ctx, "run", "--journal", t.TempDir(), "--kubeconfig", l.Kubeconfig(lab.Rollbook), "--listen", listen)
	require.NoError(t, err)
	defer rollbook.Kill()

	var last outcome
	err = rollbook.WaitUntil(ctx, func(ctx context.Context) error {
		now, err := observe(ctx, l, w)
		if err != nil {
			return err
		}
		if last = now; !reflect.DeepEqual(now, modelled) {
			return fmt.Errorf("the lab has %+v", now)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	return last
}

func (s scenario) buildLab(t *testing.T, l *lab.Lab) {
	t.Helper()
	ctx := t.Context()
	for i := range s.nodes {
		name := nodeName(i)
		require.NoError(t, l.AddNodes(ctx, lab.Node{Name: name, ControlPlane: i < s.controlPlanes, Cordoned: s.busy != "" && name != s.busy}))
	}
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver"}))
	require.NoError(t, l.WaitReady(ctx, "gpu", "driver", s.nodes))
	if s.busy != "" {
		require.NoError(t, l.AddDeployment(ctx, lab.Workload{Namespace: "apps", Name: "web"}))
		require.NoError(t, l.WaitReady(ctx, "apps", "web", 1))
	}
	if s.protected {
		require.NoError(t, l.SetPDB(ctx, lab.PDB{Namespace: "apps", App: "web", MaxUnavailable: "0"}))
	}
	for i := range s.nodes {
		if name := nodeName(i); name == s.cordoned {
			require.NoError(t, l.Cordon(ctx, name))
		} else {
			require.NoError(t, l.Uncordon(ctx, name))
		}
	}
	require.NoError(t, l.SetImage(ctx, "gpu", "driver", "driver:"+s.image))
	cordonedNodes := "Defer"
	if s.upgradeCordoned {
		cordonedNodes = "Upgrade"
	}
	require.NoError(t, l.Apply(ctx, fmt.Appendf(nil, manifest, s.mode, cordonedNodes, s.maxParallel, s.drainTimeout())))
}

func observe(ctx context.Context, l *lab.Lab, w *witness.Witness) (outcome, error) {
	o := outcome{Counts: map[string]int{}, Deleted: map[string]int{}, Evicted: map[string]int{}}
	object, err := l.Dynamic.Resource(lab.NodeRollouts).Get(ctx, "driver", metav1.GetOptions{})
	if err != nil {
		return o, err
	}
	var rollout v1alpha1.NodeRollout
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &rollout); err != nil {
		return o, err
	}
	o.Phase, o.Reason = rollout.Status.Phase, rollout.Status.Reason
	for phase, count := range rollout.Status.Counts {
		if count > 0 {
			o.Counts[phase] = int(count)
		}
	}
	nodes, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return o, err
	}
	for _, n := range nodes.Items {
		if n.Spec.Unschedulable {
			o.Cordoned = append(o.Cordoned, n.Name)
		}
		if _, claimed := n.Annotations[v1alpha1.Claim]; claimed {
			o.Claimed = append(o.Claimed, n.Name)
		}
	}
	report, err := w.Report(ctx)
	maps.Copy(o.Deleted, report.Deleted)
	maps.Copy(o.Evicted, report.Evicted)
	o.Peak = report.Peak["driver"]
	return o, err
}
