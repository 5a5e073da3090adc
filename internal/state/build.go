package state

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Build returns the state that fold writes. It is for replaying a journal, when nobody reads the
// state between events, and it delays all sorting, indexing and copying until the end. fold must not
// freeze the state or read its indexes: PodsOn, Unscheduled, JobsOn, ControlPlane, RoutineCounts, Notable, Cohorts,
// GangMembers, RowsOn, RequestsFor, and those of the NodeBudgets.
//
// A restart with 150,000 pods takes 40% longer without it, and misses its target of 2 s.
func Build(fold func(*State) error) (*State, error) {
	s := New()
	s.building = true
	s.Nodes.buffer, s.Pods.buffer, s.Progress.buffer, s.commands.buffer = newWriteBuffer(), newWriteBuffer(), newWriteBuffer(), newWriteBuffer()
	if err := fold(s); err != nil {
		return nil, err
	}
	s.building = false
	s.Nodes.finish()
	s.Pods.finish()
	s.Progress.finish()
	s.commands.finish()
	byNode := map[string][]*event.Pod{}
	for pod := range s.Pods.All() {
		byNode[pod.Node] = append(byNode[pod.Node], pod)
	}
	for _, pod := range byNode[""] {
		s.unscheduled.Set(pod.Namespace, pod.Name, pod)
	}
	delete(byNode, "")
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		s.podsByNode.Set("", node, byNode[node])
	}
	for node := range s.Nodes.All() {
		if node.ControlPlane {
			s.controlPlane.Set("", node.Name, node)
		}
		s.recountNode(node.Name, nil, node)
	}
	for job := range s.Jobs.All() {
		s.reindexJob(nil, job)
	}
	for request := range s.NodeMaintenances.All() {
		s.reindexRequest(nil, request)
	}
	for p := range s.Progress.All() {
		s.reindex(p.Rollout, p.Node, nil, p)
	}
	return s, nil
}

// writeBuffer buffers the writes to a table during Build. Most rows are written several times
// or deleted again, and a map is much faster for that than the tree.
type writeBuffer struct {
	// values has nil for a row that was deleted.
	values map[key]any
	// greatest is the greatest key that was ever written.
	greatest key
}

func newWriteBuffer() *writeBuffer { return &writeBuffer{values: map[key]any{}} }

// flush moves the buffered writes into the tree. Their order does not matter, because each key occurs once.
func (t *Table[T]) flush() {
	if t.buffer == nil {
		return
	}
	for k, value := range t.buffer.values {
		t.store(row{k, value})
	}
	clear(t.buffer.values)
}

func (t *Table[T]) finish() {
	t.flush()
	t.buffer = nil
}
