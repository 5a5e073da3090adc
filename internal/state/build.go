package state

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Build returns the state that fold writes. It is for replaying many events that nobody reads
// in between, and puts off all sorting, indexing and copying. fold must not freeze
// the state or read its indexes: PodsOn, JobsOn, ControlPlane, Plain, Notable and Cohorts.
func Build(fold func(*State) error) (*State, error) {
	s := New()
	s.building = true
	s.Nodes.draft, s.Pods.draft, s.Progress.draft, s.orders.draft = newDraft(), newDraft(), newDraft(), newDraft()
	if err := fold(s); err != nil {
		return nil, err
	}
	s.building = false
	s.Nodes.finish()
	s.Pods.finish()
	s.Progress.finish()
	s.orders.finish()
	byNode := map[string][]*event.Pod{}
	for pod := range s.Pods.All() {
		byNode[pod.Node] = append(byNode[pod.Node], pod)
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		s.podsByNode.Set("", node, byNode[node])
	}
	for node := range s.Nodes.All() {
		if node.ControlPlane {
			s.controlPlane.Set("", node.Name, node)
		}
	}
	for job := range s.Jobs.All() {
		s.reindexJob(nil, job)
	}
	for p := range s.Progress.All() {
		s.reindex(p.Rollout, p.Node, nil, p)
	}
	return s, nil
}

// draft is the writes to a table that its tree has not had. Most rows are written
// several times or deleted again, and hashing a key is far quicker than searching for it.
type draft struct {
	// values has nil for a row that was deleted.
	values map[key]any
	// greatest is the last key in order that was ever written.
	greatest key
}

func newDraft() *draft { return &draft{values: map[key]any{}} }

// settle brings the tree up to date. The order does not matter, since no key comes twice.
func (t *Table[T]) settle() {
	if t.draft == nil {
		return
	}
	for k, value := range t.draft.values {
		t.store(row{k, value})
	}
	clear(t.draft.values)
}

func (t *Table[T]) finish() {
	t.settle()
	t.draft = nil
}
