package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

const rollout = "gpu-driver"

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

// largeRun builds a journal with the first 160 seconds of a run over 5,000 nodes, in which 20 start each second. A
// few nodes are deferred, a few are stuck draining and a few fail.
func largeRun(t *testing.T) *querytest.Fixture {
	const nodes, seconds, perSecond = 5000, 160, 20
	batches := make([][]event.Body, seconds)
	last := make([]event.NodePhase, nodes)
	move := func(second, i int, phase event.NodePhase, reason event.Reason) {
		if second < seconds {
			p := querytest.Progress(rollout, nodeName(i), phase, reason)
			// The journal's initial events take up its first second.
			p.From, p.Since, last[i] = last[i], event.TimeOf(querytest.Start.Add(time.Duration(second+1)*time.Second)), phase
			batches[second] = append(batches[second], p)
		}
	}
	spec := querytest.Rollout(rollout)
	spec.Spec.MaxParallel.Value, spec.Spec.MaxFailed = 250, 10
	batches[0] = []event.Body{
		spec, &event.Run{Rollout: rollout, Number: 1, Target: querytest.Target, Started: event.TimeOf(querytest.Start.Add(time.Second))},
		querytest.RolloutStatus(rollout, event.Progressing, event.Reason{Code: event.InProgress}),
	}
	for i := range nodes {
		node := querytest.Node(nodeName(i))
		node.Labels = event.Labels{{Key: corev1.LabelTopologyZone, Value: "us-east-1" + string(rune('a'+i%4))}}
		batches[0] = append(batches[0], node)
		if i%313 == 100 {
			move(0, i, event.Deferred, event.Reason{Code: event.Cordoned})
			continue
		}
		move(0, i, event.Pending, event.Reason{Code: event.Queued})
		start := 1 + i/perSecond
		move(start, i, event.Cordoning, event.Reason{Code: event.Claiming})
		if i%701 == 50 {
			move(start+1, i, event.Draining, event.Reason{Code: event.DisruptionBudget, Object: event.Ref{Namespace: "shop", Name: "web-1"}, Via: "web"})
			continue
		}
		drained := start + 2 + i%5
		move(start+1, i, event.Draining, event.Reason{Code: event.Evicting})
		move(drained, i, event.Upgrading, event.Reason{Code: event.Replacing})
		move(drained+1, i, event.Verifying, event.Reason{Code: event.AwaitingPod})
		verified := drained + 3 + i%3
		if i%997 == 7 {
			move(verified, i, event.Failed, querytest.CrashLoop)
			continue
		}
		move(verified, i, event.Releasing, event.Reason{Code: event.Verified})
		move(verified+1, i, event.Current, event.Reason{})
	}
	fixture := querytest.New(t)
	for _, batch := range batches {
		fixture.Append(batch...)
	}
	return fixture
}

func TestFiveThousandNodes(t *testing.T) {
	startAgo(t, 3*time.Minute)
	fixture := largeRun(t)
	b := newBrowser(t)
	b.open(serve(t, fixture) + "/#at=" + second(160).Format(time.RFC3339))
	b.waitCount(".cells > *", 5000)
	counts := map[event.NodePhase]int{}
	for p := range fixture.View().Progress.In(rollout) {
		counts[p.Phase]++
	}
	for phase, count := range counts {
		b.waitCount(fmt.Sprintf(".cells > [data-phase=%s]", phase), count)
	}
	b.waitText("#rows-shown", "of 3,170$")

	t.Log("The arrows move through the grid, and from one zone to the next.")
	b.focus("#grid")
	b.press(kb.Home + kb.ArrowRight)
	b.waitText("#why h2", "^node-0004$")
	b.waitText(`.row[aria-current="true"]`, "^node-0004")
	b.press(kb.End)
	b.waitText("#why", "^node-0007 .*us-east-1d.*Failed.*CrashLoopBackOff")
	b.click(`.cells [data-node="node-0001"]`)
	b.press(kb.ArrowUp)
	b.waitText("#why", "us-east-1a.*Pending")
	b.press(kb.ArrowDown)
	b.waitText("#why", "^node-0001 .*us-east-1b")
	b.press(kb.Escape)
	b.waitText("#why", "^$")

	t.Log("A phase narrows the fleet to named tiles.")
	b.click(`[data-filter="Failed"]`)
	b.waitText(".cells b", "^node-1004 node-2001 node-2998 node-0007$")
	b.click(`[data-filter="Failed"]`)
	b.click(`#attention [data-node="node-2854"]`)
	b.waitText("#why", "^node-2854 .*Draining")
	b.waitText(`.row[aria-current="true"]`, "^node-2854")
	b.checkAppearance("5000")

	t.Log("The slider goes to any moment, and one outside the journal is refused with the range.")
	b.focus("#slider")
	b.press(kb.Home)
	b.waitText("#summary", "Current 0 of 5,000")
	b.waitCount(".cells > [data-phase=Pending]", 5000-counts[event.Deferred])
	b.enter("#moment", stamp(second(2)))
	b.waitCount(".cells > [data-phase=Cordoning]", 20)
	b.enter("#moment", "2020-01-01")
	b.waitText("#error", "outside the journal.*"+querytest.Start.Format(time.RFC3339))
	b.waitMatch("document.getElementById('moment').value", "^"+stamp(second(2))+"$")
	b.focus("#slider")
	b.press(kb.End)
	b.waitText("#mode", "^Live$")
	b.waitText("#error", "^$")

	b.do(chromedp.EmulateViewport(390, 844))
	b.waitCount(".chart.stacked", 1)
	assert.Less(t, evaluate[float64](b, "document.getElementById('timeline-title').offsetHeight"), 30.0, "the heading takes one line beside its buttons")
	b.checkAppearance("5000-narrow")
	assert.Empty(t, evaluate[[]string](b, "performance.getEntriesByType('resource').map(r => r.name).filter(url => !url.startsWith(location.origin))"))
}
