package page

import (
	"context"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

const gpuDriver = `
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: gpu-driver}
spec:
  daemonSets: [{namespace: gpu, names: [driver]}]
  maxParallel: 4`

// populate adds 20 nodes in three zones. gpu-13 is cordoned by hand, and an operator's PodDisruptionBudget blocks the
// eviction of a pod on gpu-07.
func populate(t *testing.T, l *lab.Lab) {
	ctx := t.Context()
	nodes := lab.Nodes(20, lab.Node{Name: "gpu", GPUs: 2})
	for i := range nodes {
		nodes[i].Labels = map[string]string{corev1.LabelTopologyZone: "eu-west-1" + string(rune('a'+i/7))}
	}
	require.NoError(t, l.AddNodes(ctx, nodes...))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver", StartDelay: time.Second}))
	require.NoError(t, l.AddDeployment(ctx, lab.Workload{Namespace: "ml", Name: "inference", Replicas: 20, GPUs: 1, StopDelay: time.Second}))
	require.NoError(t, l.AddDeployment(ctx, lab.Workload{Namespace: "ml", Name: "trainer", NodeSelector: map[string]string{corev1.LabelHostname: "gpu-07"}}))
	require.NoError(t, l.WaitReady(ctx, "gpu", "driver", 20))
	require.NoError(t, l.WaitReady(ctx, "ml", "inference", 20))
	require.NoError(t, l.WaitReady(ctx, "ml", "trainer", 1))
	require.NoError(t, l.SetPDB(ctx, lab.PDB{Namespace: "ml", App: "trainer", MaxUnavailable: "0", Owned: true}))
	require.NoError(t, l.Cordon(ctx, "gpu-13"))
}

func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
}

func TestARealRunIsFollowedAndReplayed(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	b := newBrowser(t)
	// In this window nothing is cut off in the screenshot "20-blocked", which is the manual's.
	b.do(chromedp.EmulateViewport(1360, 1000))
	populate(t, l)
	journal := filepath.Join(t.TempDir(), "journal")
	address, err := lab.FreeAddress()
	require.NoError(t, err)
	start := func(args ...string) *lab.Process {
		process, err := l.StartRollbook(ctx, append(args, address, "--journal", journal)...)
		require.NoError(t, err)
		require.NoError(t, process.WaitUntil(ctx, answers("http://"+address)))
		return process
	}
	rollbook := start("run", "--listen")
	b.open("http://" + address)
	b.waitText("#mode", "^Live$")
	b.waitText("#summary", "^No rollouts")
	b.checkAppearance("empty")

	require.NoError(t, l.SetImage(ctx, "gpu", "driver", "driver:v2"))
	require.NoError(t, l.Apply(ctx, []byte(gpuDriver)))
	b.waitText(".zone-name b", "^eu-west-1a eu-west-1b eu-west-1c$")
	b.waitText("#summary", "Current 18 of 20")
	b.waitText(`.cells [data-node="gpu-13"]`, "Deferred · Cordoned")
	b.waitText(`.cells [data-node="gpu-07"]`, "Draining · DisruptionBudget")
	b.click(`.cells [data-node="gpu-07"]`)
	b.waitText("#why .blockers", "ml/trainer")
	b.waitCount("button.row", 19)
	b.waitText("#message .cause", "trainer")
	b.waitText("#message .remedy", "kubectl -n ml describe pdb trainer")
	b.waitText("#impact", `^Impact of run 1 so far .*Deployment ml/inference .* PodDisruptionBudget ml/trainer`)
	b.checkAppearance("20-blocked")

	rollbook.Kill()
	b.waitText("#mode", "^Disconnected$")
	rollbook = start("run", "--listen")
	b.waitText("#mode", "^Live$")
	require.NoError(t, l.SetPDB(ctx, lab.PDB{Namespace: "ml", App: "trainer", MaxUnavailable: "1", Owned: true}))
	b.waitText("#summary", "Complete.* Current 19 of 20")
	b.waitText("#why .badge", "^Current$")

	_, err = rollbook.Terminate(ctx)
	require.NoError(t, err)
	start("replay", "--serve")
	b.do(chromedp.Reload())
	b.waitText("#mode", "^Recording$")
	b.waitText("#why h2", "^gpu-07$")
	b.waitText("#impact dl", `^Evictions [1-9]\d Node-hours 0\.\d+ .* GPU-hours \(nvidia.com/gpu\) 0\.\d+ `)
	b.waitText("#impact tbody tr", `Deployment ml/trainer (1 not back )?1 \S+ 0`)
	b.focus("#slider")
	b.press(kb.Home)
	b.waitText("#summary", "Progressing.* Current 0 of 20")
	b.waitText("#why .badge", "^Pending$")
	b.click("#latest")
	b.waitText("#why .badge", "^Current$")
	b.click(`#why .steps button:has([data-phase="Cordoning"])`)
	b.waitText("#why .badge", "^Cordoning$")
	b.waitText("#mode", "^Past$")
	b.checkAppearance("20-past")
	b.click("#latest")
	b.waitText("#summary", "Complete.* Current 19 of 20")
}
