package impact

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func assertNodeSeconds(t *testing.T, want float64, impact *client.Impact) {
	t.Helper()
	assert.InDelta(t, want, impact.NodeSeconds, 0)
	assert.InDelta(t, 8*want, impact.DeviceSeconds[gpuResource], 0)
}

func TestOnlyRollbooksOwnCordonCountsAsNodeTime(t *testing.T) {
	for name, c := range map[string]struct {
		tell func(*story)
		want float64
	}{
		"released":           {func(s *story) { s.cordon("n1", event.CordonOurs, "gpu").wait(10).uncordon("n1") }, 10},
		"up to now":          {func(s *story) { s.cordon("n1", event.CordonOurs, "gpu").wait(10).cordon("n2", event.CordonOurs, "gpu") }, 210},
		"cordoned before":    {func(s *story) { s.cordon("n1", event.CordonTheirs, "gpu") }, 0},
		"never cordoned":     {func(s *story) { s.cordon("n1", event.CordonNone, "gpu") }, 0},
		"another rollout's":  {func(s *story) { s.begin("os").cordon("n1", event.CordonOurs, "os") }, 0},
		"left without a run": {func(s *story) { s.cordon("n1", event.CordonOurs, "gpu").wait(10).cordon("n1", event.CordonOurs) }, 10},
		"the node is deleted": {func(s *story) {
			s.cordon("n1", event.CordonOurs, "gpu").wait(10).add(&event.Gone{Kind: event.Nodes, Ref: querytest.Node("n1").Ref})
		}, 10},
		"rollbook is down": {func(s *story) {
			s.cordon("n1", event.CordonOurs, "gpu").wait(50).restart(func() {}).uncordon("n1")
		}, 50},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			c.tell(s)
			assertNodeSeconds(t, c.want, s.wait(100).impactOf("gpu", 1))
		})
	}
}

func TestTheNextRunPaysForANodeFromWhenItTakesOver(t *testing.T) {
	s := newStory(t).cordon("n1", event.CordonOurs, "gpu").evict("web-1").create("web-4", web).wait(10)
	s.end("gpu", event.RunSuperseded).begin("gpu").wait(5).edit("web-4", ready).wait(15).uncordon("n1").end("gpu", event.RunComplete).wait(100)

	first, second := s.impactOf("gpu", 1), s.impactOf("gpu", 2)
	assertNodeSeconds(t, 10, first)
	assertNodeSeconds(t, 20, second)
	assert.Equal(t, []string{"Deployment/web: 1 evicted, 15s short, 2 Ready, 0 not back"}, workloadsOf(first))
	assert.Empty(t, second.Workloads)
	assertNodeSeconds(t, 30, s.total("gpu", ""))
	assert.Equal(t, second, s.total("gpu", "110s"))
}

func TestASharedDrainCountsOnceOverSeveralRuns(t *testing.T) {
	s := newStory(t).begin("os").begin("nic").cordon("n1", event.CordonOurs, "gpu").evict("web-1").replace("web-4", web, 10)
	s.cordon("n1", event.CordonOurs, "gpu", "os").wait(20).cordon("n1", event.CordonOurs, "gpu", "os", "nic").wait(40).cordon("n1", event.CordonOurs, "os").wait(80).uncordon("n1")

	gpu, os, nic := s.impactOf("gpu", 1), s.impactOf("os", 1), s.impactOf("nic", 1)
	assertNodeSeconds(t, 70, gpu)
	assertNodeSeconds(t, 140, os)
	assertNodeSeconds(t, 40, nic)
	all := s.total("", "")
	assertNodeSeconds(t, 150, all)
	assert.Equal(t, workloadsOf(gpu), workloadsOf(all))

	// Impacts that were worked out one at a time add up to the same, in any order.
	assert.Equal(t, all, sum([]*client.Impact{gpu, os, nic}))
	assert.Equal(t, all, sum([]*client.Impact{nic, sum([]*client.Impact{os, gpu})}))
	assertNodeSeconds(t, 70, sum([]*client.Impact{nic, gpu}))
}
