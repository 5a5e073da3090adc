package check

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/model"
)

// runState is how far a rollout has got towards its target. The checker takes the target and the present wave from the status
// that rollbook publishes, and checks each move to the next wave.
type runState struct {
	// sets are the DaemonSets as they were when the target was last known.
	sets    []event.TargetSet
	rollout *event.Rollout
	digest  string
	// targetName is known even while a fault keeps the digest from being published.
	targetName string
	passed     int
	// members holds the wave of each node that was started in a wave and still counts towards it. started also has the nodes that
	// may no longer count.
	members, started map[event.UID]int
	// quietSince is the stopwatch's reading when the wave began, or when it last had a node in progress. busy is set while it has one.
	quietSince time.Duration
	busy       bool

	promote, abort controlState
	aborted        abortedTemplates
	// names are the DaemonSets that the rollout has ever had. With more than one, an abort can outlast its target, and a target its name.
	names []string

	// passedGates are the gates of the last check in which all passed. rollbook observed that at gatesPassedAt.
	passedGates   []event.Gate
	gatesPassedAt time.Duration
	// needsRecheck holds the nodes that have been in waitFor since the windows and gates were last open.
	needsRecheck map[event.UID]bool
}

// controlState tracks a promote or an abort. If it is unclear which target rollbook has seen, the request possibly applies but
// not certainly.
type controlState struct {
	stamp               string
	certainly, possibly bool
	// compared is set once the request has been compared with a known target.
	compared bool
	// An abort that names another target when it is first compared may have been seen early, so it is compared again with the next target.
	mayBeEarly, possiblyEarly, certainlyEarly bool
}

func (c *Checker) runState(rollout event.UID) *runState {
	if c.runs[rollout] == nil {
		c.runs[rollout] = &runState{members: map[event.UID]int{}, started: map[event.UID]int{}, needsRecheck: map[event.UID]bool{}}
	}
	return c.runs[rollout]
}

// followRuns updates each rollout's runState from a batch. It runs before the batch's commands are checked.
func (c *Checker) followRuns(view *state.State) {
	if !view.Synced() {
		return
	}
	for _, r := range c.observed.rollouts {
		status, run := view.RolloutStatus(r.Name), c.runState(r.UID)
		if status == nil || status.UID != r.UID {
			continue
		}
		if run.targetName = status.Target.Name; status.Digest == "" {
			continue
		}
		c.controlPlaneWaitIsTrue(status)
		targetChanged := status.Digest != run.digest
		if targetChanged && len(run.sets) > 0 && slices.EqualFunc(run.sets, status.Target.DaemonSets, func(a, b event.TargetSet) bool { return a.UID == b.UID && a.Generation == b.Generation }) {
			c.Failf(Once, "%s begins again with a new target, though nobody has edited its DaemonSets", r.Name)
		}
		if !slices.EqualFunc(run.sets, status.Target.DaemonSets, func(a, b event.TargetSet) bool { return sameName(a)(b) }) {
			// The DaemonSet with the aborted template may be the one that has left.
			run.abort.certainly = false
		}
		for _, set := range status.Target.DaemonSets {
			if !slices.Contains(run.names, set.String()) {
				run.names = append(run.names, set.String())
			}
		}
		if targetChanged || targetKnown(status) {
			run.sets = status.Target.DaemonSets
		}
		if targetChanged {
			run.digest, run.passed, run.quietSince = status.Digest, 0, c.stopwatch.total
		}
		if targetChanged {
			run.forgetMembers()
		} else if run.rollout != r && !sameWavesAndTopology(run.rollout, r) {
			// A node that has started keeps its place, whatever the edited wave selects.
			clear(run.members)
			run.busy = false
		}
		run.rollout = r
		run.promote.follow(r.Controls.Promote, status, targetChanged)
		if last := view.LastRun(r.Name); last != nil && r.Controls.Promote.Stamp != "" && last.Target.Name == r.Controls.Promote.Target && status.SetsDigest != "" {
			// A DaemonSet has joined or left, which has given the same target another name.
			run.promote.possibly = true
		}
		run.abort.follow(r.Controls.Abort, status, targetChanged)
		if isOnDemand(r) || holdsNodes(r) {
			run.abort.followOnDemand(r.Controls.Abort)
		}
		c.followAbortedTemplates(run, status)
		if status.Phase == event.Aborted && !run.abort.possibly && (len(run.names) < 2 || r.Controls.Abort.Stamp == "") {
			c.Failf(Explained, "%s is Aborted, and nobody has asked that for %s", r.Name, status.Target.Name)
		}
		c.followWaves(run, status, view)
		c.statusNamesFinishedWave(r, status, view)
		if len(run.needsRecheck) > 0 && c.windowOrGateProblem(r) == "" {
			clear(run.needsRecheck)
		}
	}
}

func sameWavesAndTopology(a, b *event.Rollout) bool {
	return a != nil && reflect.DeepEqual(a.Spec.Waves, b.Spec.Waves) && reflect.DeepEqual(a.Spec.Topology, b.Spec.Topology)
}

func (run *runState) forgetMembers() {
	clear(run.members)
	clear(run.started)
	run.busy = false
}

func (c *controlState) follow(request event.ControlRequest, status *event.RolloutStatus, targetChanged bool) {
	exactly := request.Target != "" && request.Target == status.Target.Name
	fresh := request.Stamp != c.stamp
	if fresh {
		*c = controlState{stamp: request.Stamp, certainly: exactly, possibly: request.Stamp != "", mayBeEarly: request.Verb == event.Abort}
	} else if targetChanged {
		c.certainly, c.possibly = c.certainlyEarly && exactly, c.possibly || c.possiblyEarly
		c.compared, c.certainlyEarly = false, false
	}
	if c.possibly && !c.compared && targetKnown(status) && status.Target.Name != "" {
		// A chart bump changes the target's name but not the target. So does a new API default, for a journal that began after it.
		asked, _, _ := strings.Cut(request.Target, "+")
		present, _, _ := strings.Cut(status.Target.Name, "+")
		c.possibly, c.compared = strings.TrimRight(asked, model.NewDefault) == strings.TrimRight(present, model.NewDefault), true
		c.possiblyEarly, c.mayBeEarly = c.mayBeEarly && !c.possibly, false
		c.certainlyEarly = c.possiblyEarly && fresh
	}
}

// restoreRuns resets each runState to what an older or empty journal knows. That includes forgetting which requests have expired.
func (c *Checker) restoreRuns(older *state.State) {
	for _, r := range c.observed.rollouts {
		run := c.runState(r.UID)
		run.digest, run.sets, run.passed, run.quietSince = "", nil, 0, 0
		if status := older.RolloutStatus(r.Name); status != nil && status.UID == r.UID {
			run.digest, run.passed = status.Digest, status.Waves.Passed
		}
		run.forgetMembers()
		clear(run.needsRecheck)
		// An older journal may know that the promote is for an earlier name of the same target.
		run.promote.possibly, run.promote.compared = run.promote.stamp != "", len(run.names) > 1
		// An abort that does not list its DaemonSets needs the journal to outlast its target's name.
		run.aborted = abortedTemplates{stamp: run.aborted.stamp}
		run.abort.possibly, run.abort.compared = run.abort.stamp != "", false
		run.abort.mayBeEarly, run.abort.certainlyEarly = true, false
	}
}
