package witness_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
	"github.com/rollbook/rollbook/test/witness"
)

func TestMain(m *testing.M) { labtest.Main(m, "../lab/testdata/crd.yaml") }

// fakeRollbook sends the requests that rollbook would, for three nodes whose driver is outdated. The first node runs the pod
// "web", and someone has cordoned the third.
type fakeRollbook struct {
	t       *testing.T
	lab     *lab.Lab
	client  kubernetes.Interface
	rollout types.UID
}

func newFakeRollbook(t *testing.T) *fakeRollbook {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "a"}, lab.Node{Name: "b"}, lab.Node{Name: "c", Cordoned: true}))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Name: "driver"}))
	require.NoError(t, l.AddPod(ctx, lab.Workload{Name: "web", Node: "a"}))
	require.NoError(t, l.WaitReady(ctx, "default", "driver", 3))
	require.NoError(t, l.SetImage(ctx, "default", "driver", "driver:v2"))
	require.NoError(t, l.Apply(ctx, []byte(`
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: driver}
spec:
  daemonSets: [{namespace: default, names: [driver]}]
  maxUnavailable: 2
`)))
	rollout, err := l.Dynamic.Resource(lab.NodeRollouts).Get(ctx, "driver", metav1.GetOptions{})
	require.NoError(t, err)
	return &fakeRollbook{t, l, kubernetes.NewForConfigOrDie(l.Config(lab.Rollbook)), rollout.GetUID()}
}

func (p *fakeRollbook) patch(node, claim, state string, cordoned bool) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"rollbook.dev/claim":%s},"labels":{"rollbook.dev/state":%s}},"spec":{"unschedulable":%t}}`,
		claim, state, cordoned)
	_, err := p.client.CoreV1().Nodes().Patch(p.t.Context(), node, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(p.t, err)
}

func (p *fakeRollbook) mark(node, state, cordon string) {
	claim := fmt.Sprintf(`{"id":"1","cordon":%q,"holders":[{"rollout":"driver","uid":%q,"state":%q}]}`, cordon, p.rollout, state)
	p.patch(node, fmt.Sprintf("%q", claim), fmt.Sprintf("%q", state), true)
}

func (p *fakeRollbook) release(node string, cordoned bool) { p.patch(node, "null", "null", cordoned) }

// replace deletes the node's driver pod and waits until the next one has started.
func (p *fakeRollbook) replace(node string) {
	old, err := p.lab.PodOn(p.t.Context(), "default", "driver", node)
	require.NoError(p.t, err)
	require.NoError(p.t, p.client.CoreV1().Pods("default").Delete(p.t.Context(), old.Name, metav1.DeleteOptions{}))
	require.NoError(p.t, lab.Wait(p.t.Context(), func(ctx context.Context) error {
		pod, err := p.lab.PodOn(ctx, "default", "driver", node)
		if err == nil && (pod.UID == old.UID || len(pod.Status.ContainerStatuses) == 0) {
			return errors.New("the next pod has not started")
		}
		return err
	}))
}

func TestAGoodRolloutPassesAcrossARestartOfTheAPIServer(t *testing.T) {
	p, ctx := newFakeRollbook(t), t.Context()
	w := labtest.Witness(t, p.lab, witness.Options{})

	p.mark("a", "claimed", "ours")
	require.NoError(t, p.client.CoreV1().Pods("default").EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "web"}}))
	require.NoError(t, p.lab.RemovePod(ctx, "default", "web"))
	p.mark("a", "changed", "ours")
	p.replace("a")
	p.release("a", false)

	p.mark("b", "changed", "ours")
	require.NoError(t, p.lab.RestartAPIServer(ctx))
	p.replace("b")
	p.release("b", false)

	p.mark("c", "changed", "theirs")
	p.replace("c")
	p.release("c", true)

	// What the test itself does is not rollbook's.
	require.NoError(t, p.lab.Uncordon(ctx, "c"))
	require.NoError(t, p.lab.DeleteNode(ctx, "a"))

	report, err := w.Report(ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, report.Deleted)
	require.Equal(t, map[string]int{"a": 1}, report.Evicted)
	require.Equal(t, map[string]int{"a": 1, "b": 1}, report.Cordons)
	require.Equal(t, map[string]int{"driver": 1}, report.Peak)
	require.Empty(t, report.Marks)
}

func TestABadRolloutIsCaught(t *testing.T) {
	p, ctx := newFakeRollbook(t), t.Context()
	require.NoError(t, p.lab.SetImage(ctx, "default", "driver", "driver:crash"))
	w, err := witness.Start(ctx, p.lab, witness.Options{})
	require.NoError(t, err)
	defer w.Stop()

	p.mark("a", "changed", "ours")
	p.mark("c", "claimed", "theirs")
	p.replace("a")
	p.replace("a")
	p.release("a", false)
	p.release("c", false)
	require.NoError(t, p.client.CoreV1().Pods("default").Delete(ctx, "web", metav1.DeleteOptions{}))

	report, err := w.Report(ctx)
	require.NoError(t, err)
	t.Log(report.Err())
	require.Equal(t, []witness.Promise{
		witness.Budget, witness.DrainedFirst, witness.HealthyFirst, witness.Once, witness.OwnCordon, witness.Successor,
	}, report.Broken())
}

func TestAWatchThatCannotResumeIsAGap(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	proxy, err := l.StartProxy(1)
	require.NoError(t, err)
	proxy.Set(lab.Faults{Expire: 1})
	w, err := witness.StartOn(ctx, witness.Cluster{
		Client:   l.Client,
		Dynamic:  dynamic.NewForConfigOrDie(proxy.Config(lab.Admin)),
		Requests: func(ctx context.Context) (lab.Requests, error) { return l.Requests(ctx, lab.Rollbook) },
	}, witness.Options{})
	require.NoError(t, err)
	defer w.Stop()

	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "a"}))
	report, err := w.Report(ctx)
	require.NoError(t, err)
	require.Equal(t, []witness.Promise{witness.Gap}, report.Broken())
}

func TestANodeBudgetWhoseCRDComesLaterIsChecked(t *testing.T) {
	p, ctx := newFakeRollbook(t), t.Context()
	w, err := witness.Start(ctx, p.lab, witness.Options{Lag: time.Nanosecond})
	require.NoError(t, err)
	defer w.Stop()

	const crd = "../../deploy/crd/rollbook.dev_nodebudgets.yaml"
	require.NoError(t, p.lab.ApplyFiles(ctx, crd))
	require.NoError(t, p.lab.Apply(ctx, []byte(`{apiVersion: rollbook.dev/v1alpha1, kind: NodeBudget, metadata: {name: fleet}, spec: {maxUnavailable: 1}}`)))
	report, err := w.Report(ctx)
	require.NoError(t, err)
	require.NoError(t, report.Err())

	p.mark("a", "claimed", "ours")
	report, err = w.Report(ctx)
	require.NoError(t, err)
	require.Equal(t, []witness.Promise{witness.Budget}, report.Broken())
	require.ErrorContains(t, report.Err(), "for NodeBudget fleet, rollout driver started while [c] were unavailable")
	require.Equal(t, map[string]int{"fleet": 2}, report.MostOut)

	require.NoError(t, p.lab.RemoveCRD(ctx, lab.NodeBudgets))
	_, err = w.Report(ctx)
	require.NoError(t, err, "the witness goes on without the CRD")
}
