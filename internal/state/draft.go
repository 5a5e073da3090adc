package state

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Build returns the state that fold writes. It is for replaying many events that nobody reads
// in between, and puts off all sorting, indexing and copying. fold must not call Freeze or PodsOn.
func Build(fold func(*State) error) (*State, error) {
	s := New()
	s.building = true
	s.Nodes.draft, s.Pods.draft, s.Progress.draft, s.orders.draft = new(draft), new(draft), new(draft), new(draft)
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
	return s, nil
}

// draft is the writes to a table that its tree has not had. Most rows are written
// several times or deleted again, and hashing a key is far quicker than searching for it.
type draft struct {
	// rows are in the order of their first write. A deleted one has no value.
	rows []row
	at   map[key]int
	// greatest is the last key in order that was ever written.
	greatest key
}

func (d *draft) get(k key) (r row, written bool) {
	if d == nil {
		return r, false
	}
	at, written := d.at[k]
	if written {
		r = d.rows[at]
	}
	return r, written
}

func (d *draft) set(r row) {
	if at, written := d.at[r.key]; written {
		d.rows[at] = r
		return
	}
	if d.at == nil {
		d.at = map[key]int{}
	}
	d.at[r.key], d.rows = len(d.rows), append(d.rows, r)
}

// settle brings the tree up to date.
func (t *Table[T]) settle() {
	if t.draft == nil {
		return
	}
	for _, r := range t.draft.rows {
		t.store(r)
	}
	t.draft.rows, t.draft.at = nil, nil
}

func (t *Table[T]) finish() {
	t.settle()
	t.draft = nil
}
