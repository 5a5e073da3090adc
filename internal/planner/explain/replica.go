package explain

import (
	"iter"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// replicaSet names the pods of a workload or, if pdb is set, those that a PodDisruptionBudget protects beside them.
type replicaSet struct {
	workload event.Workload
	pdb      *event.Budget
}

// shortage is why a PodDisruptionBudget or a workload has no room.
type shortage struct {
	// pod is the replica that is furthest from serving, or nil.
	pod *event.Pod
	// nodes are in progress, and have replicas that are about to be evicted.
	nodes []string
}

// missingReplica returns the pod that a PodDisruptionBudget or a workload waits for, or else the node that has taken its room.
func (e *Explainer) missingReplica(c Chain) step {
	why := c.Root().Reason
	var set replicaSet
	if why.Code == event.WorkloadLimit || why.Code == event.ReplicasNotBack {
		set.workload = why.Workload()
	} else if set.pdb = e.s.Budgets.Get(why.Object.Namespace, why.Via); set.pdb == nil || set.pdb.NeverAllows {
		return step{}
	} else if why.Code == event.DrainTimeout && set.pdb.Allowed > 0 {
		return step{}
	} else if pod := e.s.Pods.Get(why.Object.Namespace, why.Object.Name); pod != nil {
		set.workload = pod.Workload()
	}
	short := e.shortageOf(set)
	if short.pod == nil {
		// A claimed node does not wait for other drains, but only for the budget.
		if c.Root().Phase.InFlight() || why.Code == event.DrainTimeout {
			return step{}
		}
		return e.choose(c, e.outOfService(short.nodes))
	}
	next := step{Link: Link{Explanation: Explanation{Reason: whyNotServing(short.pod)}, Rollout: e.name, Replica: true}}
	if next.Reason.Code == event.Unschedulable {
		next.Nodes = e.ownCordons()
	} else if why.Code.AwaitsReplicas() {
		// Between the nodes of a healthy run, some replica is always starting.
		next.underWay = slices.ContainsFunc(e.candidates(Link{Explanation: Explanation{Reason: event.InProgress.Reason()}}),
			func(c candidate) bool { return e.goesWell(e.lastRow(c.row)) })
	}
	return next
}

func (e *Explainer) shortageOf(set replicaSet) shortage {
	short, known := e.shortages[set]
	if known {
		return short
	}
	short = e.findShortage(set, node.PodsOf(e.s, set.workload), e.s.Unscheduled(set.workload.Namespace))
	if set.pdb != nil && short.pod == nil && len(short.nodes) == 0 {
		// A budget seldom covers several workloads, and a namespace can have a hundred thousand pods.
		short = e.findShortage(set, e.s.Pods.In(set.pdb.Namespace))
	}
	e.shortages[set] = short
	return short
}

func (e *Explainer) findShortage(set replicaSet, among ...iter.Seq[*event.Pod]) (short shortage) {
	for _, pods := range among {
		for pod := range pods {
			switch {
			case pod.Finished || set.pdb == nil && pod.Workload() != set.workload || set.pdb != nil && !set.pdb.Selector.Matches(pod.Labels):
				continue
			case !pod.Serving() && (short.pod == nil || isFurtherFromServing(pod, short.pod)):
				short.pod = pod
			}
			if n := e.s.Node(pod.Node); e.s.IsOut(pod.Node) && (n.Marks.Claim != nil || e.s.IsInProgress(pod.Node)) {
				short.nodes = append(short.nodes, pod.Node)
			}
		}
	}
	slices.Sort(short.nodes)
	short.nodes = slices.Compact(short.nodes)
	return short
}

// isFurtherFromServing prefers the older of two pods that are alike, because a young one may just be starting.
func isFurtherFromServing(a, b *event.Pod) bool {
	switch {
	case a.CannotBeScheduled() != b.CannotBeScheduled():
		return a.CannotBeScheduled()
	case a.Terminating != b.Terminating:
		return b.Terminating
	}
	return a.Created < b.Created
}

// nodeOfReplica goes on from a replica to its node, if that is down.
func (e *Explainer) nodeOfReplica(c Chain) step {
	ref := c.Root().Reason.Object
	if n := e.s.Node(e.s.Pods.Get(ref.Namespace, ref.Name).Node); n != nil && !n.Ready {
		return e.choose(c, e.outOfService([]string{n.Name}))
	}
	return step{}
}

// ownCordons returns the nodes that rollbook has cordoned, in any rollout.
func (e *Explainer) ownCordons() []string {
	if e.cordons == nil {
		e.cordons = []string{}
		for n := range e.s.Nodes.All() {
			if n.Marks.Cordoned && !node.CordonedByOther(n) {
				e.cordons = append(e.cordons, n.Name)
			}
		}
	}
	return e.cordons
}
