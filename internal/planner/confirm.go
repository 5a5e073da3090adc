package planner

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// settleTime lets bindings land that the scheduler decided before it saw the cordon.
	settleTime = 500 * time.Millisecond
	// readingLife is how long a live read vouches for a node.
	readingLife = 5 * time.Second
	// rereadAfter and redeleteAfter space the attempts after a read that disagreed
	// with the view or a deletion without an answer, and after a refused deletion.
	rereadAfter   = time.Second
	redeleteAfter = 10 * time.Second
	// volumeRereadAfter is for a volume that stays in use because a pod that may stay has taken it up.
	volumeRereadAfter = 30 * time.Second
)

// confirm returns the live read that permits the step or, while there is none,
// what stands in its way.
func (v *visit) confirm(p plan) (event.ID, event.Reason) {
	why := because(event.Confirming)
	if v.was.Reason.Code == event.Confirming || v.was.Reason.Code == event.VolumeInUse && slices.Contains(v.node.VolumesInUse, v.was.Reason.Via) {
		why = v.was.Reason
	}
	if p.urgent.Code == event.StaleHold {
		why = p.urgent
	}
	ready := !v.policy.empties || v.elapsed(&v.row.Work.CordonAt, settleTime)
	action, objects := p.objects()
	for _, object := range objects {
		if order, open := v.order(action, object.UID); open {
			v.commands = append(v.commands, order.Command)
			pause := rereadAfter
			if refusal := refusalOf(order); refusal != none {
				why, pause = refusal, redeleteAfter
			}
			ready = v.since(order.Result, pause) && ready
		}
	}
	if order, asked := v.order(event.Confirm, v.sc.UID); asked {
		v.commands = append(v.commands, order.Command)
		if order.Open() {
			if refusal := refusalOf(order); refusal != none {
				why = refusal
			}
			return "", why
		}
		if doubt := v.doubt(p, order.Result.LiveRead); doubt != "" {
			if why.Code == event.Confirming {
				why.Detail = doubt
			}
			ready = v.since(order.Result, rereadAfter) && ready
		} else if volumes := order.Result.LiveRead.Volumes; len(volumes) > 0 && v.policy.empties && !v.oldClaim() {
			if at := slices.IndexFunc(volumes, func(name string) bool { return slices.Contains(v.node.VolumesInUse, name) }); at >= 0 {
				why = event.Reason{Code: event.VolumeInUse, Via: volumes[at]}
				ready = v.since(order.Result, volumeRereadAfter) && ready
			}
		} else if ready && v.s.Time-order.Result.At <= event.Time(readingLife.Milliseconds()) {
			return order.Command.ID, none
		}
	}
	if ready {
		command := v.command(event.Confirm, v.sc.Ref)
		for _, m := range p.next {
			if ref := v.successor(m).Ref; !slices.Contains(command.DaemonSets, ref) {
				command.DaemonSets = append(command.DaemonSets, ref)
			}
		}
	}
	return "", why
}

// since reports whether the pause has passed since a result.
func (v *visit) since(r *event.Result, pause time.Duration) bool {
	return v.reached(v.s.Steady.Add(pause - time.Duration(v.s.Time-r.At)*time.Millisecond))
}

// doubt returns where the live read fails to bear the view out.
func (v *visit) doubt(p plan, r *event.LiveRead) string {
	if v.policy.empties && !r.Cordoned {
		return "the node was not cordoned"
	}
	if v.policy.empties || p.starts != nil {
		// The view holds no pod that must leave, nor one of an earlier Job, so any that it does not know may be one.
		pods := v.s.PodsOn(v.node.Name)
		for _, uid := range slices.Concat(r.Running, r.Terminating) {
			if !slices.ContainsFunc(pods, func(pod *event.Pod) bool { return pod.UID == uid }) {
				return "the node had a pod that the watch has not shown yet"
			}
		}
	}
	for _, m := range p.next {
		if !m.Unbound && !slices.Contains(r.Running, m.UID) {
			return "pod " + m.String() + " was no longer running"
		}
		set := v.successor(m)
		if !slices.Contains(r.DaemonSets, event.LiveDaemonSet{UID: set.UID, Generation: set.Generation, Places: true}) {
			return "DaemonSet " + set.String() + " had changed, or would place no pod on the node"
		}
	}
	return ""
}
