package witness

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Cost is what rollbook's evictions and cordons cost in a history.
type Cost struct {
	// Workloads are those that lost a pod, by "Kind namespace/name".
	Workloads map[string]WorkloadCost
	// Cordoned is summed over the nodes, and Devices over each of their extended resources.
	Cordoned time.Duration
	Devices  map[string]time.Duration
}

// WorkloadCost is one workload's part of a Cost.
type WorkloadCost struct {
	Evictions int
	// Short is the time in which it had fewer Ready replicas than before its first eviction.
	Short       time.Duration
	FewestReady int
}

// Cost counts Ready pods, and does not ask which pod replaces which. So it is right only if
// nothing but rollbook changes a workload, and every replica and node is back by the history's end.
func (h History) Cost() Cost {
	cost := Cost{Workloads: h.workloadCosts(), Devices: map[string]time.Duration{}}
	for _, versions := range timelines(h.Nodes, (*corev1.Node).GetName) {
		var cordon *Version[*corev1.Node]
		for i, v := range versions {
			switch cordoned := !v.Gone && v.Object.Spec.Unschedulable; {
			case cordoned && v.byRollbook() && i > 0 && !versions[i-1].Object.Spec.Unschedulable:
				cordon = &v
			case !cordoned && cordon != nil:
				cost.addCordon(cordon.Object, v.Seen.Sub(cordon.Seen))
				cordon = nil
			}
		}
	}
	return cost
}

func (c *Cost) addCordon(n *corev1.Node, length time.Duration) {
	c.Cordoned += length
	for resource, amount := range n.Status.Allocatable {
		if strings.Contains(string(resource), "/") && !amount.IsZero() {
			c.Devices[string(resource)] += length * time.Duration(amount.Value())
		}
	}
}

// replicaCount follows one workload's Ready pods.
type replicaCount struct {
	WorkloadCost
	// strength is ready as it was before the first eviction.
	ready, strength int
	changed         time.Time
}

func (h History) workloadCosts() map[string]WorkloadCost {
	toEvict, served := map[types.UID]bool{}, map[types.UID]bool{}
	for _, r := range h.Removals {
		toEvict[r.Pod] = toEvict[r.Pod] || r.Evicted
	}
	counts := map[workload]*replicaCount{}
	for _, v := range h.Pods {
		p := v.Object
		of := cmp.Or(workloadOf(p), workload{p.Namespace, "Pod", p.Name})
		c := cmp.Or(counts[of], &replicaCount{})
		if counts[of] = c; c.ready < c.strength {
			c.Short += v.Seen.Sub(c.changed)
		}
		if toEvict[p.UID] && (v.Gone || p.DeletionTimestamp != nil) {
			if toEvict[p.UID], c.Evictions = false, c.Evictions+1; c.Evictions == 1 {
				c.strength, c.FewestReady = c.ready, c.ready
			}
		}
		if served[p.UID] {
			c.ready--
		}
		if served[p.UID] = !v.Gone && serving(p); served[p.UID] {
			c.ready++
		}
		c.changed, c.FewestReady = v.Seen, min(c.FewestReady, c.ready)
	}
	costs := map[string]WorkloadCost{}
	for of, c := range counts {
		if c.Evictions > 0 {
			costs[of.kind+" "+of.namespace+"/"+of.name] = c.WorkloadCost
		}
	}
	return costs
}
