package audit

import "github.com/rollbook/rollbook/internal/event"

// workloadIndex has the pods of each owner, except those that have finished.
type workloadIndex map[event.Workload]map[*pod]struct{}

func (x workloadIndex) add(p *pod) {
	if p.Owner == "" || p.Finished {
		return
	}
	if x[p.Workload()] == nil {
		x[p.Workload()] = map[*pod]struct{}{}
	}
	x[p.Workload()][p] = struct{}{}
}

func (x workloadIndex) remove(p *pod) {
	if delete(x[p.Workload()], p); len(x[p.Workload()]) == 0 {
		delete(x, p.Workload())
	}
}

func (x workloadIndex) allServing(w event.Workload) bool {
	for p := range x[w] {
		if !p.Serving() {
			return false
		}
	}
	return true
}
