package audit

import "github.com/rollbook/rollbook/internal/event"

// pdbIndex has the PodDisruptionBudgets by namespace and name.
type pdbIndex map[string]map[string]*event.Budget

func (x pdbIndex) put(pdb *event.Budget) {
	if x[pdb.Namespace] == nil {
		x[pdb.Namespace] = map[string]*event.Budget{}
	}
	x[pdb.Namespace][pdb.Name] = pdb
}

func (x pdbIndex) remove(ref event.Ref) {
	if pdb := x[ref.Namespace][ref.Name]; pdb != nil && pdb.UID == ref.UID {
		delete(x[ref.Namespace], ref.Name)
	}
}

func (x pdbIndex) selecting(p *event.Pod) (pdbs []*event.Budget) {
	for _, pdb := range x[p.Namespace] {
		if pdb.Selector.Matches(p.Labels) {
			pdbs = append(pdbs, pdb)
		}
	}
	return pdbs
}

// refuses reports whether the Eviction API would refuse to evict the pod.
func (x pdbIndex) refuses(p *event.Pod) bool {
	pdbs := x.selecting(p)
	if p.Pending || len(pdbs) == 0 {
		return false
	}
	only := pdbs[0]
	return len(pdbs) > 1 || (p.Ready || !only.AllowsUnready) && (only.Allowed <= 0 || only.NeverAllows)
}
