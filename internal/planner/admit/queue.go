package admit

import "slices"

// Queue is a rollout's candidates. It is kept in order, because sorting
// 5,000 of them for each start would delay every other command. The zero Queue is empty.
type Queue struct {
	// candidates are in the order of [Compare].
	candidates []*Candidate
	byNode     map[string]*Candidate
	lanes      map[Lane]int
	// underBudget counts, for each NodeBudget, the candidates that both its limit and its freezes apply to.
	underBudget map[string]int
}

// Upsert puts the candidate in place of any other for its node.
func (q *Queue) Upsert(c Candidate) {
	if q.byNode == nil {
		q.byNode, q.lanes, q.underBudget = map[string]*Candidate{}, map[Lane]int{}, map[string]int{}
	}
	lane := c.Key.withoutBudgets().Lane()
	if _, numbered := q.lanes[lane]; !numbered {
		q.lanes[lane] = len(q.lanes)
	}
	c.lane = q.lanes[lane]
	q.countBudgets(&c.Key, 1)
	if old := q.byNode[c.Node.Name]; old != nil && Compare(old, &c) == 0 {
		q.countBudgets(&old.Key, -1)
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
		q.countBudgets(&old.Key, -1)
	}
}

func (q *Queue) countBudgets(k *Key, by int) {
	for _, scope := range k.Budgets {
		if scope.Key == "" && !k.OutOfService && !k.Repair {
			q.underBudget[scope.Budget] += by
		}
	}
}

// blockingBudget returns a NodeBudget that by itself keeps every candidate from starting, or nothing.
// With many rollouts that is the usual case, and saves a walk through each queue after every fact.
func (q *Queue) blockingBudget(c *Checker) string {
	if len(q.candidates) == 0 {
		return ""
	}
	scopes := q.candidates[0].Key.Budgets
	for i, scope := range scopes {
		if scope.Key == "" && q.underBudget[scope.Budget] == len(q.candidates) && !c.budgetsAllow(&Key{Budgets: scopes[i : i+1]}) {
			return scope.Budget
		}
	}
	return ""
}
