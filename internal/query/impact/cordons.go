package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

// cordon is a node that rollbook has cordoned.
type cordon struct {
	rollouts []string
	// since is when the cordon's runs last changed. measured is set if one of them is measured, and others are the rest.
	since    event.Time
	measured bool
	others   []client.RunID
}

// nodeTime is time that nodes were cordoned for measured runs, and for these others too.
type nodeTime struct {
	others  []client.RunID
	nodes   event.Time
	devices map[string]event.Time
}

// nodeTimes has a nodeTime for each set of other runs.
type nodeTimes map[string]*nodeTime

// cordons adds up the time that nodes spend under rollbook's cordon.
type cordons struct {
	*clock
	runs *runs
	// devices are those that each node had when it was last in service. It offers none while their driver is down.
	devices  map[string][]event.Device
	byNode   map[string]*cordon
	measured int
	ended    nodeTimes
}

func newCordons(c *clock, r *runs) *cordons {
	return &cordons{clock: c, runs: r, devices: map[string][]event.Device{}, byNode: map[string]*cordon{}, ended: nodeTimes{}}
}

func (cs *cordons) put(n *event.Node) {
	if len(n.Devices) > 0 && (cs.byNode[n.Name] == nil || cs.devices[n.Name] == nil) {
		cs.devices[n.Name] = n.Devices
	}
	var rollouts []string
	if claim := n.Marks.Claim; claim != nil && claim.Cordon == event.CordonOurs && n.Marks.Cordoned {
		for _, holder := range claim.Holders {
			rollouts = append(rollouts, holder.Rollout)
		}
	}
	if c := cs.byNode[n.Name]; c == nil || !slices.Equal(c.rollouts, rollouts) {
		cs.set(n.Name, rollouts)
	}
}

func (cs *cordons) remove(node string) {
	cs.set(node, nil)
	delete(cs.devices, node)
}

func (cs *cordons) runChanged() {
	for _, node := range slices.Collect(maps.Keys(cs.byNode)) {
		cs.set(node, cs.byNode[node].rollouts)
	}
}

// set ends the node's cordon, if it has one, and begins one for these rollouts, if there are any.
func (cs *cordons) set(node string, rollouts []string) {
	if c := cs.byNode[node]; c != nil && c.measured {
		cs.ended.add(c.others, cs.now-c.since, cs.devices[node])
		cs.measured--
	}
	if delete(cs.byNode, node); len(rollouts) == 0 {
		return
	}
	c := &cordon{rollouts: rollouts, since: cs.now}
	for _, rollout := range rollouts {
		if run, known := cs.runs.latest[rollout]; cs.runs.isMeasured(run) {
			cs.measured += toggle(&c.measured, true)
		} else if known {
			c.others = append(c.others, run)
		}
	}
	slices.SortFunc(c.others, compareRuns)
	cs.byNode[node] = c
}

func (ts nodeTimes) add(others []client.RunID, length event.Time, devices []event.Device) {
	key := fmt.Sprint(others)
	if ts[key] == nil {
		ts[key] = &nodeTime{others: others, devices: map[string]event.Time{}}
	}
	ts[key].nodes += length
	for _, d := range devices {
		ts[key].devices[d.Resource] += length * event.Time(d.Count)
	}
}

// report adds the nodes' time up to a moment to an impact.
func (cs *cordons) report(until event.Time, impact *client.Impact) {
	all := nodeTimes{}
	for key, t := range cs.ended {
		all[key] = &nodeTime{t.others, t.nodes, maps.Clone(t.devices)}
	}
	for node, c := range cs.byNode {
		if c.measured {
			all.add(c.others, until-c.since, cs.devices[node])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		part := client.SharedImpact{With: all[key].others, NodeSeconds: seconds(all[key].nodes), DeviceSeconds: map[string]float64{}}
		for resource, length := range all[key].devices {
			part.DeviceSeconds[resource] = seconds(length)
		}
		addNodeTime(impact, 1, part.NodeSeconds, part.DeviceSeconds)
		if len(part.With) > 0 && part.NodeSeconds > 0 {
			impact.Shared = append(impact.Shared, part)
		}
	}
}

func compareRuns(a, b client.RunID) int {
	return cmp.Or(cmp.Compare(a.Rollout, b.Rollout), cmp.Compare(a.Number, b.Number))
}
