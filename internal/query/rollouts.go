package query

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// nodesListed is the most nodes in each of a rollout's lists: failed, blocked and in flight.
const nodesListed = 10

// NodePhases lists every node phase, in the order in which they are shown.
var NodePhases = [...]event.NodePhase{
	event.Current, event.Releasing, event.Verifying, event.Held, event.Upgrading, event.Draining,
	event.Waiting, event.Cordoning, event.Pending, event.Deferred, event.Failed,
}

// View returns the state's sequence and time, and whether it may be behind the cluster.
func View(s *state.State) client.View {
	return client.View{Sequence: s.Sequence, Time: Timestamp(s.Time), Synced: s.Synced(), Warning: wording.NotSynced(s)}
}

// Rollouts returns a page of the rollouts.
func Rollouts(s *state.State, page Page) (*client.List[client.Rollout], error) {
	describe := func(name string) client.Rollout { return summarize(s, name) }
	return ListPage(View(s), page, RolloutNames(s), func(name string) string { return name }, describe)
}

// Rollout returns where one rollout stands.
func Rollout(s *state.State, name string) (client.Rollout, error) {
	if err := checkRolloutExists(s, name); err != nil {
		return client.Rollout{}, err
	}
	return summarize(s, name), nil
}

// RolloutNames returns the sorted names of the rollouts, including deleted ones that are still releasing their nodes.
func RolloutNames(s *state.State) []string {
	var names []string
	for r := range s.Rollouts.All() {
		names = append(names, r.Name)
	}
	for status := range s.RolloutStatuses.All() {
		names = append(names, status.Rollout)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func checkRolloutExists(s *state.State, name string) error {
	if s.Rollout(name) != nil || s.RolloutStatus(name) != nil {
		return nil
	}
	return Problem(http.StatusNotFound, wording.NoSuchRollout(name, RolloutNames(s))+wording.Prefixed(". ", wording.NotSynced(s)))
}

// RolloutStatus returns the status of the rollout with this name. It returns nil if there is
// none yet, or if the status belongs to an earlier rollout of the same name.
func RolloutStatus(s *state.State, name string) *event.RolloutStatus {
	status, r := s.RolloutStatus(name), s.Rollout(name)
	if status != nil && r != nil && status.UID != r.UID {
		return nil
	}
	return status
}

func summarize(s *state.State, name string) client.Rollout {
	r := client.Rollout{Name: name, Counts: make(map[string]int, len(NodePhases))}
	for _, phase := range NodePhases {
		r.Counts[string(phase)] = 0
	}
	status := RolloutStatus(s, name)
	if status == nil {
		r.Phase, r.Reason = string(event.Progressing), string(event.NotSynced)
		why := wording.Situation{Reason: event.NotSynced.Reason()}
		r.Message, r.Cause, r.Remedy = why.Message(), why.Sentence(), why.Remedy()
		return r
	}
	explainer := newExplainer(s, name)
	chain := explainer.reasons.RolloutChain()
	why := explainer.told(chain)
	r.Phase, r.Reason, r.Chain = string(status.Phase), string(why[0].Code), explainer.describeChain(chain)
	// The notes go before the remedy, so that a suggested command still comes last.
	r.Cause, r.Remedy = why.Cause()+wording.Prefixed(" ", strings.Join(explainer.revertedNotes(), " ")), why.Remedy()
	r.Message = r.Cause + wording.Prefixed(" ", r.Remedy)
	r.Since, r.Run, r.Target = Timestamp(status.Since), status.Run, status.Target.Name
	if waves := why[0].Spec().Waves; status.Waves.Passed < len(waves) && status.Phase != event.Complete {
		r.Wave = waves[status.Waves.Passed].Name
	}
	if controls := s.Controls.Get("", name); len(controls) > 0 && controls[len(controls)-1].UID == status.UID {
		r.LastControl = new(DescribeControl(controls[len(controls)-1]))
	}
	r.DaemonSets = describeTarget(status.Target)

	routine := s.RoutineCounts(name)
	r.Nodes, r.Counts[string(event.Current)], r.Counts[string(event.Pending)] = routine.Current+routine.Queued, routine.Current, routine.Queued
	var failed, blockedInFlight, blocked, held, deferred, inFlight []*event.Progress
	for p := range s.Notable(name) {
		r.Nodes++
		r.Counts[string(p.Phase)]++
		switch {
		case p.Phase == event.Failed:
			failed = append(failed, p)
		case p.Phase == event.Deferred:
			deferred = append(deferred, p)
		case p.Phase == event.Held && !p.Reason.Code.NeedsPerson():
			held = append(held, p)
		case p.Blocked() && p.Phase.InFlight():
			blockedInFlight = append(blockedInFlight, p)
		case p.Blocked():
			blocked = append(blocked, p)
		case p.Phase.InFlight():
			inFlight = append(inFlight, p)
		}
	}
	list := func(all []*event.Progress) (nodes []client.Node) {
		for _, p := range all[:min(len(all), nodesListed)] {
			nodes = append(nodes, explainer.describeNode(p))
		}
		r.Unlisted += len(all) - len(nodes)
		return nodes
	}
	r.Failed = list(failed)
	// The list is cut short, so the nodes that delay the run come first.
	r.Blocked = list(slices.Concat(blockedInFlight, blocked, held, deferred))
	r.InFlight = list(inFlight)
	return r
}

// DescribeControl returns a control in the form that the API gives it.
func DescribeControl(c *event.Control) client.Control {
	return client.Control{
		Action: string(c.Request.Verb), Target: c.Request.Target, Wave: c.Request.Wave, Ignored: c.Ignored,
		Manager: c.Request.Manager, ClaimedBy: c.Request.ClaimedBy, Reason: c.Request.Reason, Time: Timestamp(c.At),
	}
}

func describeTarget(t event.Target) (sets []client.DaemonSet) {
	for _, set := range t.DaemonSets {
		sets = append(sets, client.DaemonSet{
			Namespace: set.Namespace, Name: set.Name, UID: string(set.UID),
			Generation: set.Generation, Revision: set.Revision, Images: set.Images,
		})
	}
	return sets
}

// Images returns the images of the DaemonSets, sorted and without duplicates.
func Images(sets []client.DaemonSet) (images []string) {
	for _, set := range sets {
		images = append(images, set.Images...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// Timestamp converts a time for the API, in which an unset time is the zero time.Time.
func Timestamp(t event.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.UTC()
}
