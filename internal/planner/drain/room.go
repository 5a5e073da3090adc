package drain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Room estimates whether evicted pods would find another node. It is no scheduler: it adds up CPU, memory and
// devices, and knows nothing of selectors, affinity or volumes. It decides no more than the order of nodes and when to try one again.
type Room struct {
	s *state.State
	// spaces are the nodes in service. They are listed at first use.
	spaces []space
}

// space is what is free on a node. That is added up only when a pod is tried there.
type space struct {
	node    *event.Node
	counted bool
	cpu     int64
	memory  int64
	devices []event.Device
}

// NewRoom returns the room that the cluster has now.
func NewRoom(s *state.State) *Room { return &Room{s: s} }

// NodeCount counts the nodes that take pods, or will when rollbook has released them.
func (r *Room) NodeCount() (count int) {
	for n := range r.s.Nodes.All() {
		if !n.Leaving && !node.CordonedByOther(n) && !n.Marks.Claim.Hold().Active() &&
			(n.Marks.Claim != nil || n.Ready && !slices.ContainsFunc(n.Taints, event.Taint.MeansNodeDown)) {
			count++
		}
	}
	return count
}

// FirstUnplaced returns the first of a node's pods that would find no room on the other nodes, or nil.
func (r *Room) FirstUnplaced(from *event.Node, pods []*event.Pod) *event.Pod {
	if r.spaces == nil {
		for n := range r.s.Nodes.All() {
			if n.Ready && !n.Leaving && !n.Marks.Cordoned {
				r.spaces = append(r.spaces, space{node: n})
			}
		}
	}
	placed := map[*event.Pod]*space{}
	defer func() {
		for pod, to := range placed {
			to.add(pod, 1)
		}
	}()
	for _, pod := range pods {
		if pod.Controller == "" {
			continue
		}
		to := r.find(from, pod)
		if to == nil {
			return pod
		}
		to.add(pod, -1)
		placed[pod] = to
	}
	return nil
}

func (r *Room) find(from *event.Node, pod *event.Pod) *space {
	for i := range r.spaces {
		to := &r.spaces[i]
		if to.node.UID == from.UID || !toleratesAsOn(from, to.node) {
			continue
		}
		if !to.counted {
			to.count(r.s.PodsOn(to.node.Name))
		}
		if to.fits(pod) {
			return to
		}
	}
	return nil
}

// toleratesAsOn assumes that a pod tolerates the taints of the node that it is on, and no others.
func toleratesAsOn(from, to *event.Node) bool {
	return !slices.ContainsFunc(to.Taints, func(t event.Taint) bool {
		return t.Effect != "PreferNoSchedule" && !slices.ContainsFunc(from.Taints, func(own event.Taint) bool { return own.Key == t.Key })
	})
}

func (s *space) count(pods []*event.Pod) {
	n := s.node
	s.counted, s.cpu, s.memory, s.devices = true, int64(n.Compute.MilliCPU), int64(n.Compute.MemoryMiB), slices.Clone(n.Devices)
	for _, pod := range pods {
		if !pod.Finished {
			s.add(pod, -1)
		}
	}
}

// add gives a pod's requests back or, with -1, takes them.
func (s *space) add(pod *event.Pod, sign int64) {
	s.cpu += sign * int64(pod.Compute.MilliCPU)
	s.memory += sign * int64(pod.Compute.MemoryMiB)
	for _, wanted := range pod.Devices {
		for i := range s.devices {
			if s.devices[i].Resource == wanted.Resource {
				s.devices[i].Count += sign * wanted.Count
			}
		}
	}
}

func (s *space) fits(pod *event.Pod) bool {
	if int64(pod.Compute.MilliCPU) > max(s.cpu, 0) || int64(pod.Compute.MemoryMiB) > max(s.memory, 0) {
		return false
	}
	return !slices.ContainsFunc(pod.Devices, func(wanted event.Device) bool {
		return !slices.ContainsFunc(s.devices, func(free event.Device) bool { return free.Resource == wanted.Resource && free.Count >= wanted.Count })
	})
}
