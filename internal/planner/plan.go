package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// plan is what is left to do to a node.
type plan struct {
	// due are pods to be replaced that the claim does not list yet.
	due []member
	// blocked is why pods that are due may not be deleted.
	blocked event.Reason
	// urgent is set if the node needs its drain though no pod is due.
	urgent event.Reason
	// marks is set if the claim must be marked before anything is deleted.
	marks bool
	// next are the pods to delete now: those of the first group that has any left, once the groups before it are Ready.
	next []member
	// starts is the Job to resume now, in a rollout of the node's version.
	starts *event.Job
}

func (p plan) acts() bool { return p.marks || len(p.next) > 0 || p.starts != nil }

// objects returns what the destructive step is done to.
func (p plan) objects() (action event.Action, objects []event.Ref) {
	if p.starts != nil {
		return event.ResumeJob, []event.Ref{p.starts.Ref}
	}
	for _, m := range p.next {
		objects = append(objects, m.Ref)
	}
	return event.DeletePod, objects
}

func (v *visit) plan() plan {
	if v.sc.Spec.Version != nil {
		return v.planVersion()
	}
	var p plan
	requested := v.requested()
	p.due, p.blocked = v.due(requested)
	if p.blocked == none {
		if v.nvidia(func(m event.NvidiaMarks) bool { return m.SafeLoad }) {
			p.urgent = because(event.SafeLoad)
		} else if len(p.due) == 0 && !requested && v.behind() {
			if lack := v.lackAny(); lack != none {
				p.urgent = about(event.ReplacedOutOfTurn, lack.Object)
			}
		}
		if p.urgent != none && len(p.due) == 0 {
			p.due = v.pick(func(m member) bool { return v.crashing(m) && !m.doomed && v.successor(m) != nil })
		}
		p.marks = len(p.due) > 0 || requested || p.urgent != none
	}
	going := append(v.pick(func(m member) bool { return m.doomed }), p.due...)
	if len(going) == 0 {
		return p
	}
	first := slices.MinFunc(going, func(a, b member) int { return cmp.Compare(a.group, b.group) }).group
	if v.lack(first) == none {
		p.next = slices.DeleteFunc(going, func(m member) bool { return m.group != first || m.Terminating || v.successor(m) == nil })
	}
	return p
}

// behind reports whether the node was short of this target and has not been healthy on it since.
func (v *visit) behind() bool { return v.row.Behind != "" && v.row.Behind == v.sc.digest }

// due returns the pods that are outdated or asked for, and those that go with
// them: the rest of their group and every later group.
func (v *visit) due(requested bool) ([]member, event.Reason) {
	groups := v.sc.Spec.Groups
	staying := v.pick(func(m member) bool { return !m.Terminating && !m.doomed })
	barred := func(m member) event.Reason {
		if m.owner == nil && !requested && !groups[m.group].ReplaceOrphans {
			return about(event.Orphaned, m.Ref)
		} else if v.successor(m) == nil {
			return v.noSuccessor(m)
		}
		return none
	}
	// A changed node only goes forward, so a pod that may not go must not keep the others from their repair.
	if v.holder != nil && len(v.holder.Replacing) > 0 {
		staying = slices.DeleteFunc(staying, func(m member) bool { return barred(m) != none })
	}
	wanted := func(m member) bool {
		if m.owner == nil {
			return true
		}
		// On a node with orphans, a request is about them.
		return m.outdated || requested && !m.Unbound && !slices.ContainsFunc(staying, func(o member) bool { return o.owner == nil })
	}
	// from is the first group that goes whole. An orphan takes only later groups with it: its successor is new.
	from, found := len(groups), false
	for _, m := range staying {
		switch {
		case !wanted(m):
			continue
		case barred(m) != none:
			return nil, barred(m)
		case m.owner == nil:
			from = min(from, m.group+1)
		case v.policy.awaitsDrain():
			from = 0
		default:
			from = min(from, m.group)
		}
		found = true
	}
	if !found {
		return nil, none
	}
	return slices.DeleteFunc(slices.Clone(staying), func(m member) bool {
		return !wanted(m) && (v.successor(m) == nil || (m.group < from || m.Unbound) && !v.crashing(m))
	}), none
}

// successor returns the DaemonSet that would put a pod in this one's place, or
// nil. The taints of a node that is down say nothing of what it will be like
// when it is back, and no pod is deleted before then.
func (v *visit) successor(m member) *set {
	for _, set := range v.sc.sets {
		if (set == m.owner || m.owner == nil && set.group == m.group) &&
			(set.Places(v.node) || !v.node.Ready && set.Placement.Selects(v.node)) {
			return set
		}
	}
	return nil
}

func (v *visit) noSuccessor(m member) event.Reason {
	why := about(event.NoSuccessor, m.Ref)
	for _, set := range v.sc.sets {
		if (set == m.owner || m.owner == nil && set.group == m.group) && set.Placement.Selects(v.node) {
			taint, _ := set.Placement.Untolerated(v.node)
			why.Via = taint.Key
		}
	}
	return why
}

func (v *visit) pick(keep func(member) bool) []member {
	var picked []member
	for _, m := range v.members {
		if keep(m) {
			picked = append(picked, m)
		}
	}
	return picked
}

func (v *visit) requested() bool {
	return v.node.Marks.Requested.Includes(v.sc.Name) || v.nvidia(func(m event.NvidiaMarks) bool { return m.Requested })
}

func (v *visit) skipped() bool {
	return v.node.Marks.Skip || v.nvidia(func(m event.NvidiaMarks) bool { return m.Skip })
}

// nvidia reports whether a mark is set for any driver that the rollout honours.
func (v *visit) nvidia(isSet func(event.NvidiaMarks) bool) bool {
	return slices.ContainsFunc(v.sc.Spec.Nvidia, func(d event.NvidiaDriver) bool { return isSet(v.node.Marks.Nvidia[d]) })
}
