package workload

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Demand is the pods that a node's drain would take from one workload, or from one PodDisruptionBudget.
type Demand struct {
	// pod is the first of them.
	pod   *event.Pod
	count int
}

// account is what a pod counts against: its workload, or else its PodDisruptionBudget.
type account struct {
	workload event.Workload
	pdb      *event.Budget
}

func accountOf(s *state.State, pod *event.Pod) (a account, counts bool) {
	pdbs := drain.Covering(s, pod)
	if len(pdbs) == 0 {
		return account{workload: pod.Workload()}, pod.Serving() && pod.Owner.HasReplicas()
	}
	return account{pdb: pdbs[0]}, len(pdbs) == 1 && (pod.Ready || pod.Terminating || len(drain.PDBsOf(s, pod)) > 0)
}

// Demands returns what the node's drain would take.
func Demands(v *node.View) (demands []Demand) {
	var accounts []account
	for _, pod := range drain.ToEvict(v) {
		a, counts := accountOf(v.State, pod)
		if !counts {
			continue
		}
		at := slices.Index(accounts, a)
		if at < 0 {
			at, accounts, demands = len(accounts), append(accounts, a), append(demands, Demand{pod: pod})
		}
		if pod.Ready {
			demands[at].count++
		}
	}
	return demands
}

// Load is what the nodes in progress take from workloads and PodDisruptionBudgets. It is good for one state.
type Load struct {
	s       *state.State
	taken   map[account]Demand
	counted map[*event.Pod]bool
	// replicas keeps the counts of the workloads that have been asked about.
	replicas map[event.Workload]replicas
	// forecast is set if all pods that were evicted earlier are taken to be back.
	forecast bool
}

// NewLoad returns the load of the nodes that any rollout is draining.
func NewLoad(s *state.State, r *node.Rollout) *Load {
	l := NewForecast(s)
	l.forecast = false
	for _, rollout := range append([]*node.Rollout{r}, r.Others...) {
		for row := range s.Notable(rollout.Name) {
			if row.Slot && s.Node(row.Node) != nil {
				l.Add(node.FromRow(s, rollout, row))
			}
		}
	}
	return l
}

// NewForecast returns the load at a time when no node is in progress, and every evicted pod is back.
func NewForecast(s *state.State) *Load {
	return &Load{s: s, taken: map[account]Demand{}, counted: map[*event.Pod]bool{}, replicas: map[event.Workload]replicas{}, forecast: true}
}

// Add counts a node as being in progress. A terminating pod still counts against its
// PodDisruptionBudget, because the watch can show the pod's eviction before it shows what that has used up.
func (l *Load) Add(v *node.View) {
	if !v.Policy.Evicts {
		return
	}
	for _, pod := range drain.Leaving(v) {
		if a, counts := accountOf(l.s, pod); counts && !l.counted[pod] && !drain.GoesByItself(v, pod) {
			l.counted[pod], l.taken[a] = true, Demand{cmp.Or(l.taken[a].pod, pod), l.taken[a].count + 1}
		}
	}
}

// Limits says which limits apply to a node.
type Limits struct {
	// Workload is zero if workloads.maxUnavailable does not apply.
	Workload event.Amount
	PDBs     bool
}

// Check returns why a node that has this demand may not start now.
func (l *Load) Check(d Demand, limits Limits) event.Reason {
	switch a, counts := accountOf(l.s, d.pod); {
	case counts && a.pdb != nil && limits.PDBs:
		return l.checkPDB(d, a)
	case counts && a.pdb == nil && limits.Workload.Value > 0:
		return l.checkWorkload(d, a, limits.Workload)
	}
	return event.NoReason
}

// checkPDB keeps a node from being cordoned only to wait for a PodDisruptionBudget. An operator's may open only after the cordon.
func (l *Load) checkPDB(d Demand, a account) event.Reason {
	taken := l.taken[a].count
	hasRoom := taken+max(d.count, 1) <= a.pdb.Allowed
	if taken == 0 {
		hasRoom = a.pdb.Allowed > 0 || l.forecast || drain.PDBs{a.pdb}.MayBeOperatorManaged(d.pod)
	}
	return event.When(!hasRoom, event.Reason{Code: event.AwaitingBudget, Object: d.pod.Ref, Via: a.pdb.Name})
}

func (l *Load) checkWorkload(d Demand, a account, amount event.Amount) event.Reason {
	taken, disruption := l.taken[a], disruptionOf(l.s, a.workload)
	if l.forecast {
		disruption = nil
	}
	if taken.count == 0 && disruption == nil {
		return event.NoReason
	}
	now, known := l.replicas[a.workload]
	if !known {
		now = countReplicas(l.s, a.workload, disruption)
		l.replicas[a.workload] = now
	}
	missing := now.missing(disruption)
	limit, out := amount.Of(max(now.total, now.ready+missing)), taken.count+missing
	switch {
	case out == 0 || out+d.count <= limit:
		return event.NoReason
	case missing > 0 && now.unready != nil:
		return event.AtWorkloadLimit(now.unready, limit)
	}
	return event.AtWorkloadLimit(cmp.Or(taken.pod, d.pod), limit)
}
