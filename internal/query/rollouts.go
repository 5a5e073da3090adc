package query

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
)

// nodesListed is how many nodes each list of a rollout holds.
const nodesListed = 10

// NodePhases lists every node phase, in the order that people read them.
var NodePhases = [...]event.NodePhase{
	event.Current, event.Releasing, event.Verifying, event.Upgrading, event.Draining,
	event.Waiting, event.Cordoning, event.Pending, event.Deferred, event.Failed,
}

// viewOf says which state s is, and whether it can be behind the cluster.
func viewOf(s *state.State) client.View {
	return client.View{Sequence: s.Sequence, Time: timeOf(s.Time), Synced: s.Synced(), Warning: unsynced(s)}
}

func unsynced(s *state.State) string {
	if s.Synced() {
		return ""
	}
	const behind = "This may be behind the cluster: "
	if !s.Leading {
		return behind + "rollbook is starting, has stopped, or does not hold the Lease."
	}
	var kinds []string
	var detail string
	for _, kind := range event.Kinds[:event.RequiredKinds] {
		switch view := s.View(kind); {
		case view.Forbidden:
			return behind + MissingPermission(s.Process.User, event.ListAndWatch(kind))
		case !view.Synced:
			kinds, detail = append(kinds, string(kind)), cmp.Or(detail, view.Detail)
		}
	}
	return Plain(behind + "rollbook has no current view of " + firstOf(kinds, event.RequiredKinds) + after(": ", quoted(detail)) + ".")
}

func listRollouts(s *state.State, page Page) (*client.List[client.Rollout], error) {
	names, next, err := cut(page, rolloutNames(s), func(name string) string { return name })
	if err != nil {
		return nil, err
	}
	list := &client.List[client.Rollout]{View: viewOf(s), Items: make([]client.Rollout, len(names)), Continue: next}
	for i, name := range names {
		list.Items[i] = summarize(s, name)
	}
	return list, nil
}

// Rollout returns where one rollout stands.
func Rollout(s *state.State, name string) (client.Rollout, error) {
	if err := known(s, name); err != nil {
		return client.Rollout{}, err
	}
	return summarize(s, name), nil
}

// rolloutNames includes a rollout that is gone from the cluster and still releases its nodes.
func rolloutNames(s *state.State) []string {
	var names []string
	for r := range s.Rollouts.All() {
		names = append(names, r.Name)
	}
	for standing := range s.RolloutStatuses.All() {
		names = append(names, standing.Rollout)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func known(s *state.State, name string) error {
	if s.Rollout(name) != nil || s.RolloutStatus(name) != nil {
		return nil
	}
	return Problem(http.StatusNotFound, NoSuchRollout(name, rolloutNames(s))+after(". ", unsynced(s)))
}

// NoSuchRollout says that no rollout has this name, which there are, and which of them is nearest.
func NoSuchRollout(name string, others []string) string {
	return Plain(fmt.Sprintf("there is no rollout %q", Clip(name, detailLength)) + after("; there "+byNumber(len(others), "is ", "are "), Names(others)) +
		when(len(others) > 1, "; the nearest name is "+nearest(name, slices.Values(others))))
}

// Standing returns the decision on the rollout that now has this name, or nil if there is none yet.
func Standing(s *state.State, name string) *event.RolloutStatus {
	standing, r := s.RolloutStatus(name), s.Rollout(name)
	if standing != nil && r != nil && standing.UID != r.UID {
		return nil
	}
	return standing
}

func summarize(s *state.State, name string) client.Rollout {
	r := client.Rollout{Name: name, Counts: make(map[string]int, len(NodePhases))}
	for _, phase := range NodePhases {
		r.Counts[string(phase)] = 0
	}
	standing := Standing(s, name)
	if standing == nil {
		r.Phase, r.Reason = string(event.Progressing), string(event.NotSynced)
		r.Message = situation{Reason: event.Reason{Code: event.NotSynced}}.message()
		return r
	}
	explainer := planner.Explain(s, name)
	why := explained(s, name, explainer.Rollout())
	r.Phase, r.Reason, r.Message = string(standing.Phase), string(why.Code), why.message()
	r.Since, r.Run, r.Target = timeOf(standing.Since), standing.Run, standing.Target.Name
	if waves := why.spec().Waves; standing.Waves.Passed < len(waves) && standing.Phase != event.Complete {
		r.Wave = waves[standing.Waves.Passed].Name
	}
	if controls := s.Controls.Get("", name); len(controls) > 0 && controls[len(controls)-1].UID == standing.UID {
		r.LastControl = new(describeControl(controls[len(controls)-1]))
	}
	r.DaemonSets = describeTarget(standing.Target)

	plain := s.RoutineCounts(name)
	r.Nodes, r.Counts[string(event.Current)], r.Counts[string(event.Pending)] = plain.Current+plain.Queued, plain.Current, plain.Queued
	var failed, holding, blocked, deferred, moving []*event.Progress
	for p := range s.Notable(name) {
		r.Nodes++
		r.Counts[string(p.Phase)]++
		switch {
		case p.Phase == event.Failed:
			failed = append(failed, p)
		case p.Phase == event.Deferred:
			deferred = append(deferred, p)
		case p.Blocked() && p.Phase.InFlight():
			holding = append(holding, p)
		case p.Blocked():
			blocked = append(blocked, p)
		case p.Phase.InFlight():
			moving = append(moving, p)
		}
	}
	list := func(all []*event.Progress) (nodes []client.Node) {
		for _, p := range all[:min(len(all), nodesListed)] {
			nodes = append(nodes, describeNode(s, explainer, p))
		}
		r.Unlisted += len(all) - len(nodes)
		return nodes
	}
	r.Failed = list(failed)
	// Nodes that hold the run up must not be crowded out by those that do not.
	r.Blocked = list(slices.Concat(holding, blocked, deferred))
	r.InFlight = list(moving)
	return r
}

func explained(s *state.State, rollout string, e planner.Explanation) situation {
	return situation{Reason: e.Reason, pods: e.Pods, nodes: e.Nodes, rollout: rollout, state: s}
}
