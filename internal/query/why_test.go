package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

const rolloutName = "gpu-driver"

func noPast(_, _ string) []Change { return nil }

func TestWhyNamesTheBlockers(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	fixture.Append(&event.Budget{Ref: event.Ref{Namespace: "shop", Name: "web"}})
	why := func(node string) client.NodeInRollout {
		detail, err := Node(fixture.View(), node, noPast)
		require.NoError(t, err)
		require.Len(t, detail.Rollouts, 1)
		return detail.Rollouts[0]
	}
	n2 := why("n2")
	assert.Equal(t, []client.Blocker{
		{Kind: "PodDisruptionBudget", Namespace: "shop", Name: "web", Detail: "allows 0 disruptions"}, {Kind: "Pod", Namespace: "shop", Name: "web-1"},
	}, n2.Blockers)
	assert.Equal(t, n2.Message, n2.Cause+" "+n2.Remedy)
	assert.Contains(t, n2.Remedy, "kubectl -n shop describe pdb web")

	assert.Equal(t, []client.Blocker{
		{Kind: "Limit", Name: "maxParallel", Detail: "1"},
		{Kind: "Node", Name: "n2", Detail: "Draining (DisruptionBudget): disruption budget web does not allow evicting pod shop/web-1"},
	}, why("n5").Blockers)
	assert.Empty(t, why("n1").Blockers)

	fixture.Append(querytest.Progress(rolloutName, "n4", event.Waiting, event.Reason{Code: event.GateClosed, Via: "alerts", Detail: "it answered\n\x1b[2J503"}))
	assert.Equal(t, []client.Blocker{{Kind: "Gate", Name: "alerts", Detail: `it answered \x1b[2J503`}}, why("n4").Blockers)
	fixture.Append(querytest.Progress(rolloutName, "n4", event.Waiting, event.Reason{Code: event.OutsideWindow, Until: event.TimeOf(querytest.Start.Add(2 * time.Hour))}))
	assert.Equal(t, []client.Blocker{{Kind: "Window", Name: "windows", Detail: "opens Sun 2026-02-01 00:00 UTC"}}, why("n4").Blockers)

	fixture.Append(querytest.Progress(rolloutName, "n4", event.Pending, event.Reason{Code: event.ControlPlaneBehind, Cause: event.Skipped, Object: event.Ref{Name: "n1"}}))
	assert.Equal(t, []client.Blocker{{Kind: "Node", Name: "n1", Detail: "Current"}}, why("n4").Blockers, "the node that is skipped is the other one")
}

func TestAnAdoptedFailureSaysWhatIsWrongNow(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1")
	why := func(bodies ...event.Body) client.NodeInRollout {
		fixture.Append(bodies...)
		detail, err := Node(fixture.View(), "n1", noPast)
		require.NoError(t, err)
		return detail.Rollouts[0]
	}
	const earlier = "The claim on the node records an earlier failure (CrashLoop)"
	adopted := querytest.Progress(rolloutName, "n1", event.Failed, event.Reason{Code: event.Adopted, Cause: event.CrashLoop})
	assert.Equal(t, earlier+".", why(adopted, &event.Pod{Ref: event.Ref{Namespace: "shop", Name: "web-1"}, Node: "n1"}).Cause)

	crashing := why(&event.Pod{Ref: querytest.CrashLoop.Object, Node: "n1", DaemonSet: querytest.DaemonSet.UID, Problem: "ImagePullBackOff"})
	assert.Equal(t, earlier+", and now pod gpu/driver-x7k2p is not Ready: ImagePullBackOff.", crashing.Cause)
	assert.Equal(t, []client.Blocker{{Kind: "Pod", Namespace: "gpu", Name: "driver-x7k2p", Detail: "ImagePullBackOff"}}, crashing.Blockers)
	assert.Contains(t, crashing.Remedy, "rollbook retry gpu-driver n1")

	assert.Equal(t, earlier+", and now the node is NotReady.", why(&event.Node{Ref: querytest.Node("n1").Ref}).Cause)
}
