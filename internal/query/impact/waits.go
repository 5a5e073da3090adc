package impact

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// waiter is a node or, if it has only a rollout, the node that is next in that rollout's queue.
type waiter struct{ node, rollout string }

// wait is what a waiter has waited for since some time.
type wait struct {
	since    event.Time
	blockers []object
}

// waits adds up how long budgets and workloads hold nodes up.
type waits struct {
	*clock
	runs      *runs
	workloads *workloads
	waitFor   map[string]*event.WaitFor
	statuses  map[string]*event.RolloutStatus
	// rows are those whose reason blocks the node, by node and rollout.
	rows  map[string]map[string]*event.Progress
	open  map[waiter]wait
	ended map[object]event.Time
}

func newWaits(c *clock, r *runs, ws *workloads) *waits {
	return &waits{
		clock: c, runs: r, workloads: ws, waitFor: map[string]*event.WaitFor{}, statuses: map[string]*event.RolloutStatus{},
		rows: map[string]map[string]*event.Progress{}, open: map[waiter]wait{}, ended: map[object]event.Time{},
	}
}

func (ws *waits) putRow(row *event.Progress) {
	rows := ws.rows[row.Node]
	switch {
	case isBlocked(row):
		if rows == nil {
			rows = map[string]*event.Progress{}
			ws.rows[row.Node] = rows
		}
		rows[row.Rollout] = row
	case rows[row.Rollout] == nil:
		return
	default:
		if delete(rows, row.Rollout); len(rows) == 0 {
			delete(ws.rows, row.Node)
		}
	}
	ws.nodeChanged(row.Node)
}

func (ws *waits) putRollout(r *event.Rollout) {
	ws.waitFor[r.Name] = r.Spec.WaitFor
	ws.rolloutChanged(r.Name)
}

func (ws *waits) putStatus(status *event.RolloutStatus) {
	wasStopped := ws.isStopped(status.Rollout)
	if ws.statuses[status.Rollout] = status; wasStopped != ws.isStopped(status.Rollout) {
		ws.rolloutChanged(status.Rollout)
	}
	ws.queueChanged(status.Rollout)
}

// isStopped reports whether the rollout would start no node, whatever is in that node's way.
func (ws *waits) isStopped(rollout string) bool {
	status := ws.statuses[rollout]
	return status != nil && (status.Phase == event.Paused || status.Phase == event.Halted || status.Phase == event.Aborted)
}

func (ws *waits) podChanged(p *pod) {
	if ws.rows[p.node] != nil {
		ws.nodeChanged(p.node)
	}
}

func (ws *waits) rolloutChanged(rollout string) {
	for node, rows := range ws.rows {
		if rows[rollout] != nil {
			ws.nodeChanged(node)
		}
	}
	ws.queueChanged(rollout)
}

// queueChanged counts one node, because the journal has only the reason of the queue's first. The others wait for their turn.
func (ws *waits) queueChanged(rollout string) {
	var blockers []object
	if status := ws.statuses[rollout]; status != nil && ws.runs.isMeasuring(rollout) {
		blockers = ws.named(status.Reason)
	}
	ws.set(waiter{rollout: rollout}, blockers)
}

func (ws *waits) nodeChanged(node string) {
	var blockers []object
	for rollout, row := range ws.rows[node] {
		switch {
		case !ws.runs.isMeasuring(rollout) || ws.isStopped(rollout) && !row.Phase.InFlight():
		case row.Reason.Code == event.WaitingForPods:
			blockers = append(blockers, ws.awaited(row)...)
		default:
			blockers = append(blockers, ws.named(row.Reason)...)
		}
	}
	slices.SortFunc(blockers, compareObjects)
	ws.set(waiter{node: node}, slices.Compact(blockers))
}

// named returns the budgets or the workload that a reason names.
func (ws *waits) named(why event.Reason) (blockers []object) {
	code := why.Code
	if code == event.DrainTimeout {
		code = why.Cause
	}
	switch {
	case code.Subject() == event.AboutPDBs || code == event.Unschedulable:
		for _, name := range why.PDBNames() {
			blockers = append(blockers, object{"PodDisruptionBudget", why.Object.Namespace, name})
		}
	case code.Subject() == event.AboutNodeBudget:
		blockers = append(blockers, object{kind: "NodeBudget", name: why.Object.Name})
	case code == event.WorkloadLimit || code == event.ReplicasNotBack:
		kind, name := why.Workload().Owner.Split()
		blockers = append(blockers, object{kind, why.Object.Namespace, name})
	case code == event.EmptyDir || code == event.NoController || code == event.PodMustLeave || code == event.PodReturns:
		if p := ws.workloads.pods[keyOf(why.Object)]; p != nil {
			blockers = append(blockers, p.workload.object)
		}
	}
	return blockers
}

// awaited returns the workloads of the pods that waitFor, or a request, leaves to finish on the row's node.
func (ws *waits) awaited(row *event.Progress) (blockers []object) {
	for _, p := range ws.workloads.podsOn[row.Node] {
		if !p.finished && isAwaited(ws.waitFor[row.Rollout], row, &event.Pod{Labels: p.labels, Annotations: p.annotations}) {
			blockers = append(blockers, p.workload.object)
		}
	}
	return blockers
}

func isAwaited(waitFor *event.WaitFor, row *event.Progress, pod *event.Pod) bool {
	requested := row.Drain != nil && slices.ContainsFunc(row.Drain.Requests, func(r event.DrainRequest) bool { return r.WaitFor.Matches(pod) })
	return pod.DaemonSet == "" && !pod.Mirror && (requested || waitFor.Matches(pod))
}

func isBlocked(row *event.Progress) bool {
	return row.Reason.Blocks() || row.Reason.Code == event.PodMustLeave
}

func (ws *waits) set(who waiter, blockers []object) {
	ws.open[who].addTo(ws.ended, ws.now)
	if delete(ws.open, who); len(blockers) > 0 {
		ws.open[who] = wait{ws.now, blockers}
	}
}

func (w wait) addTo(lengths map[object]event.Time, until event.Time) {
	for _, blocker := range w.blockers {
		if until > w.since {
			lengths[blocker] += until - w.since
		}
	}
}

// lengths returns how long each blocker has held nodes up, until a time.
func (ws *waits) lengths(until event.Time) map[object]event.Time {
	all := maps.Clone(ws.ended)
	for _, w := range ws.open {
		w.addTo(all, until)
	}
	return all
}

func compareObjects(a, b object) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind))
}
