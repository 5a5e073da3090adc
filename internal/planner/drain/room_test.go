package drain_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func TestRoomIsWhatOtherNodesInServiceHaveFree(t *testing.T) {
	gpus := func(count int64) []event.Device { return []event.Device{{Resource: "nvidia.com/gpu", Count: count}} }
	for name, test := range map[string]struct {
		edit     func(other *event.Node, there *event.Pod)
		unplaced string
	}{
		"both fit":             {edit: func(*event.Node, *event.Pod) {}},
		"one GPU too few":      {func(_ *event.Node, there *event.Pod) { there.Devices = gpus(3) }, "second"},
		"too little CPU":       {func(_ *event.Node, there *event.Pod) { there.Compute.MilliCPU = 3500 }, "first"},
		"too little memory":    {func(n *event.Node, _ *event.Pod) { n.Compute.MemoryMiB = 150 }, "second"},
		"a finished pod":       {edit: func(_ *event.Node, there *event.Pod) { there.Devices, there.Finished = gpus(4), true }},
		"no such device":       {func(n *event.Node, _ *event.Pod) { n.Devices = nil }, "first"},
		"cordoned":             {func(n *event.Node, _ *event.Pod) { n.Marks.Cordoned = true }, "first"},
		"another taint":        {func(n *event.Node, _ *event.Pod) { n.Taints = []event.Taint{{Key: "reserved", Effect: "NoSchedule"}} }, "first"},
		"its own node's taint": {edit: func(n *event.Node, _ *event.Pod) { n.Taints = []event.Taint{{Key: "gpu", Effect: "NoSchedule"}} }},
	} {
		c := plannertest.New(t)
		from, pods := c.Node, []*event.Pod{c.AddPod("first"), c.AddPod("second")}
		from.Taints, from.Devices = []event.Taint{{Key: "gpu", Effect: "NoSchedule"}}, gpus(8)
		for _, pod := range pods {
			pod.Compute, pod.Devices = event.Compute{MilliCPU: 1000, MemoryMiB: 100}, gpus(1)
		}
		c.Node = c.AddNode("other")
		c.Node.Compute, c.Node.Devices = event.Compute{MilliCPU: 4000, MemoryMiB: 1000}, gpus(4)
		test.edit(c.Node, c.AddPod("there"))

		room := drain.NewRoom(c.State)
		// Asking uses no room up.
		for range 3 {
			require.Equal(t, test.unplaced, cmp.Or(room.FirstUnplaced(from, pods), &event.Pod{}).Name, name)
		}
	}
}
