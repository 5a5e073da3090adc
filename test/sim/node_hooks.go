package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file has what a seed with hasHooks adds: hooks, whileClaimed, credentials and a gate's for, and what happens to those.

// The keys of whileClaimed, besides model.ManagedLabel. Rollouts agree on a label's value, or they would be in conflict.
const busyLabel, noteAnnotation = "busy", "note"

// monitorApp is a DaemonSet that model.ManagedLabel sends away.
const monitorApp = "monitor"

var hookNames = []string{"ceph", "lb", "slurm"}

func (s *scenario) chooseHooks(spec *event.Spec) {
	spec.Hooks = nil
	for _, name := range hookNames {
		if s.random.Chance(0.5) {
			spec.Hooks = append(spec.Hooks, s.randomHook(name))
		}
	}
	s.chooseReferences(spec)
	s.chooseWhileClaimed(spec)
}

func (s *scenario) randomHook(name string) event.Hook {
	action := func() event.HookAction {
		return model.Pick(s.random, event.HookAction{Host: name}, event.HookAction{Job: name + s.nextSerial()})
	}
	// A Job that the scheduler places finds no node if all are cordoned.
	h := event.Hook{Name: name, Before: action(), After: action(), OnNode: s.healthy || s.random.Chance(0.5), Timeout: 10 * time.Minute}
	switch s.random.IntN(8) {
	case 0:
		h.Before = event.HookAction{}
	case 1:
		h.After = event.HookAction{}
	}
	if !s.healthy {
		h.Timeout = model.Pick(s.random, 20*time.Second, time.Minute, 3*time.Minute)
	}
	return h
}

func (s *scenario) chooseReferences(spec *event.Spec) {
	spec.References = model.Pick(s.random, "", "credentials"+s.nextSerial())
}

func (s *scenario) chooseWhileClaimed(spec *event.Spec) {
	some := func(all ...event.Label) event.Labels {
		return model.Where(all, func(event.Label) bool { return s.random.Chance(0.5) })
	}
	spec.WhileClaimed = &event.WhileClaimed{
		Labels:      some(event.Label{Key: busyLabel, Value: "yes"}, event.Label{Key: model.ManagedLabel, Value: "false"}),
		Annotations: some(event.Label{Key: noteAnnotation, Value: model.Pick(s.random, "upgrading", "draining")}),
	}
	if spec.WhileClaimed.Equal(&event.WhileClaimed{}) {
		spec.WhileClaimed = nil
	}
}

// setOldValues gives a new node values that whileClaimed has to put back. Some are the very ones that it sets.
func (s *scenario) setOldValues(n *model.Node) {
	n.SetLabel(model.ManagedLabel, "true")
	n.SetLabel(busyLabel, model.Pick(s.random, "", "", "no", "yes"))
	n.SetAnnotation(noteAnnotation, model.Pick(s.random, "", "old", "upgrading"))
}

func (s *scenario) addMonitor() {
	if s.random.Chance(0.5) {
		s.Cluster.AddDaemonSet(monitorApp, monitorApp, monitorApp, model.Template{Image: model.FirstImage, Chart: "c1", OnlyManaged: true}, true)
	}
}

// editHooks returns an action that edits a copy of a rollout's hooks, because earlier events share the original.
func editHooks(change func(s *scenario, hooks []event.Hook, at int) []event.Hook) func(*scenario, *model.Node) {
	return onRollout(func(s *scenario, r *model.Rollout) {
		name := model.Pick(s.random, hookNames...)
		s.Cluster.EditRollout(r, func(spec *event.Spec) {
			hooks := slices.Clone(spec.Hooks)
			if at := slices.IndexFunc(hooks, func(h event.Hook) bool { return h.Name == name }); at >= 0 {
				spec.Hooks = change(s, hooks, at)
			} else {
				spec.Hooks = slices.Insert(hooks, s.random.IntN(len(hooks)+1), s.randomHook(name))
			}
		})
	})
}

var hookActions = []action{
	{name: "hook added or edited", do: editHooks(func(s *scenario, hooks []event.Hook, at int) []event.Hook {
		hooks[at] = s.randomHook(hooks[at].Name)
		return hooks
	})},
	{name: "hook added or removed", do: editHooks(func(_ *scenario, hooks []event.Hook, at int) []event.Hook { return slices.Delete(hooks, at, at+1) })},
	{name: "hooks broken", do: func(s *scenario, _ *model.Node) {
		s.Cluster.Hooks.Broken = map[event.HookStage]model.HookFault{model.Pick(s.random, event.Before, event.After): model.Pick(s.random, model.HookFails, model.HookHangs)}
		s.later(10*time.Second, 5*time.Minute, func() { s.Cluster.Hooks.Broken = nil })
	}},
	{name: "hook's Jobs removed", do: func(s *scenario, n *model.Node) {
		for _, j := range model.Where(s.Cluster.Jobs, func(j *model.NodeJob) bool { return j.ForHook && j.Node == n.Ref }) {
			s.Cluster.RemoveJob(j)
		}
	}},
	{name: "rollout with hooks deleted at once", do: func(s *scenario, n *model.Node) {
		for _, h := range n.Marks.Claim.AllHolders() {
			if r := s.Cluster.Rollout(h.Rollout); r != nil && h.Hooks != nil {
				s.deleteRollout(r, true)
			}
		}
	}},
	{"rollout retried", onRollout(func(s *scenario, r *model.Rollout) { s.Retry(r) }), true},
	{"rollout aborted", onRollout((*scenario).abortForAWhile), true},
	{"whileClaimed edited", onRollout(func(s *scenario, r *model.Rollout) { s.Cluster.EditRollout(r, s.chooseWhileClaimed) }), true},
	{"key of whileClaimed changed", func(s *scenario, n *model.Node) {
		set := model.Pick(s.random, func(value string) { n.SetLabel(busyLabel, value) }, func(value string) { n.SetAnnotation(noteAnnotation, value) })
		s.Cluster.EditNode(n, func() { set(model.Pick(s.random, "", "theirs"+s.nextSerial())) })
	}, true},
	{"credentials missing", onRollout(func(s *scenario, r *model.Rollout) {
		s.MissingCredentials = true
		s.Cluster.EditRollout(r, s.chooseReferences)
		s.later(time.Second, 2*time.Minute, func() { s.MissingCredentials = false })
	}), true},
}

// Retry is rollbook retry for a whole rollout.
func (w *World) Retry(r *model.Rollout) {
	w.Cluster.Annotate(r, func(controls *event.ControlRequests, stamp string) {
		controls.LastControl = event.ControlRequest{Verb: event.Retry, Stamp: stamp}
	})
}

// unblockHooks puts the hooks' Jobs on the node if the scheduler finds them none, and retries a rollout that its before has stalled.
func (s *scenario) unblockHooks() bool {
	noRoom := slices.ContainsFunc(s.Cluster.Pods, func(p *model.Pod) bool { return p.IsScheduledHookPod() && p.Unbound })
	for _, r := range s.Cluster.Rollouts {
		status := s.View().RolloutStatus(r.Name)
		stalled := status != nil && status.Reason.Code == event.BeforeHookFailing
		switch scheduled := slices.ContainsFunc(r.Spec.Hooks, func(h event.Hook) bool { return !h.OnNode }); {
		case scheduled && (noRoom || stalled && status.Reason.Cause == event.BeforeHookTimeout):
			s.tracef("act", "a person puts the hooks of %s on the node", r.Name)
			s.Cluster.EditRollout(r, putHooksOnNode)
		case stalled:
			s.tracef("act", "a person retries %s", r.Name)
			s.Retry(r)
		default:
			continue
		}
		return true
	}
	return false
}

// runAndPlaceHooks is RunUntilIdle with a person at hand. A before whose Job finds no node is tried
// every hour, also for a repair, so rollbook would never be idle.
func (s *scenario) runAndPlaceHooks() {
	for s.Until(func() bool { return s.clock.Idle() || s.rolloutWithUnplacedHook() != nil }) && s.rolloutWithUnplacedHook() != nil {
		r := s.rolloutWithUnplacedHook()
		s.tracef("act", "a person puts the hooks of %s on the node", r.Name)
		s.Cluster.EditRollout(r, putHooksOnNode)
	}
	s.RunUntilIdle()
}

func (s *scenario) rolloutWithUnplacedHook() *model.Rollout {
	for _, r := range s.Cluster.Rollouts {
		if !slices.ContainsFunc(r.Spec.Hooks, func(h event.Hook) bool { return !h.OnNode }) {
			continue
		}
		for row := range s.View().Notable(r.Name) {
			waits := row.Phase == event.Pending || row.Phase == event.Failed
			if waits && row.Reason.Code == event.BeforeHookTimeout && strings.HasSuffix(row.Reason.Detail, "nodes are available") {
				return r
			}
		}
	}
	return nil
}

func putHooksOnNode(spec *event.Spec) {
	spec.Hooks = slices.Clone(spec.Hooks)
	for i := range spec.Hooks {
		spec.Hooks[i].OnNode = true
	}
}
