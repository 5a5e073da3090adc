package admit

import "slices"

// Queue is a rollout's candidates. It is kept in order, because sorting
// 5,000 of them for each start would delay every other command. The zero Queue is empty.
type Queue struct {
	// candidates are in the order of [Compare].
	candidates []*Candidate
	byNode     map[string]*Candidate
	lanes      map[Lane]int
}

// Upsert puts the candidate in place of any other for its node.
func (q *Queue) Upsert(c Candidate) {
	if q.byNode == nil {
		q.byNode, q.lanes = map[string]*Candidate{}, map[Lane]int{}
	}
	lane := c.Key.withoutBudgets().Lane()
	if _, numbered := q.lanes[lane]; !numbered {
		q.lanes[lane] = len(q.lanes)
	}
	c.lane = q.lanes[lane]
	if old := q.byNode[c.Node.Name]; old != nil && Compare(old, &c) == 0 {
		*old = c
		return
	}
	q.Remove(c.Node.Name)
	added := new(c)
	at, _ := slices.BinarySearchFunc(q.candidates, added, Compare)
	q.candidates, q.byNode[c.Node.Name] = slices.Insert(q.candidates, at, added), added
}

// Remove takes a node out of the queue, if it is there.
func (q *Queue) Remove(name string) {
	if old := q.byNode[name]; old != nil {
		at, _ := slices.BinarySearchFunc(q.candidates, old, Compare)
		q.candidates = slices.Delete(q.candidates, at, at+1)
		delete(q.byNode, name)
	}
}
