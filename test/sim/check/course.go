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

// course is how far a rollout has got towards its target. The target and the
// present wave are those that rollbook publishes, and each move of the wave is judged.
type course struct {
	// sets are the DaemonSets as they were when the target was last known.
	sets    []event.TargetSet
	rollout *event.Rollout
	digest  string
	passed  int
	// members are the nodes that were started in their turn and still count, each with its wave.
	// started also has those that may have ceased to.
	members, started map[event.UID]int
	// calmSince is the stopwatch's reading when the wave began or last had a node in flight, as it has while busy.
	calmSince time.Duration
	busy      bool

	promote, abort request

	// round is the last in which all gates passed, as rollbook was told at roundAt.
	round   []event.Gate
	roundAt time.Duration
	// uncleared are the nodes whose waitFor has held them since the windows and gates last let nodes go.
	uncleared map[event.UID]bool
}

// request follows a promote or an abort. Where rollbook's view of the target is
// in doubt, one perhaps counts and does not surely.
type request struct {
	stamp           string
	surely, perhaps bool
	// weighed is set once it has been held against a target that is known.
	weighed bool
	// An abort that is first weighed against another target is early, and is weighed again against the next.
	mayBeEarly, perhapsEarly, surelyEarly bool
}

func (c *Checker) course(rollout event.UID) *course {
	if c.courses[rollout] == nil {
		c.courses[rollout] = &course{members: map[event.UID]int{}, started: map[event.UID]int{}, uncleared: map[event.UID]bool{}}
	}
	return c.courses[rollout]
}

// followCourses takes in what a batch has made of each rollout, before its commands are judged.
func (c *Checker) followCourses(view *state.State) {
	if !view.Synced() {
		return
	}
	for _, r := range c.told.rollouts {
		standing, k := view.RolloutStatus(r.Name), c.course(r.UID)
		if standing == nil || standing.UID != r.UID || standing.Digest == "" {
			continue
		}
		retargeted := standing.Digest != k.digest
		if retargeted && len(k.sets) > 0 && slices.EqualFunc(k.sets, standing.Target.DaemonSets, func(a, b event.TargetSet) bool { return a.UID == b.UID && a.Generation == b.Generation }) {
			c.Brokef(Once, "%s begins again with a new target, though nobody has edited its DaemonSets", r.Name)
		}
		if retargeted || targetKnown(standing) {
			k.sets = standing.Target.DaemonSets
		}
		if retargeted {
			k.digest, k.passed, k.calmSince = standing.Digest, 0, c.stopwatch.total
		}
		if retargeted {
			k.forgetMembers()
		} else if k.rollout != r && !samePace(k.rollout, r) {
			// A node that has started keeps its place, whatever the edited wave selects.
			clear(k.members)
			k.busy = false
		}
		k.rollout = r
		k.promote.follow(r.Controls.Promote, standing, retargeted)
		k.abort.follow(r.Controls.Abort, standing, retargeted)
		if standing.Phase == event.Aborted && !k.abort.perhaps {
			c.Brokef(Explained, "%s is Aborted, and nobody has asked that for %s", r.Name, standing.Target.Name)
		}
		c.followWaves(k, standing, view)
		c.waveIsNamed(r, standing, view)
		if len(k.uncleared) > 0 && c.barrier(r) == "" {
			clear(k.uncleared)
		}
	}
}

func samePace(a, b *event.Rollout) bool {
	return a != nil && reflect.DeepEqual(a.Spec.Waves, b.Spec.Waves) && reflect.DeepEqual(a.Spec.Topology, b.Spec.Topology)
}

func (k *course) forgetMembers() {
	clear(k.members)
	clear(k.started)
	k.busy = false
}

func (q *request) follow(ask event.ControlRequest, standing *event.RolloutStatus, retargeted bool) {
	exactly := ask.Target != "" && ask.Target == standing.Target.Name
	fresh := ask.Stamp != q.stamp
	if fresh {
		*q = request{stamp: ask.Stamp, surely: exactly, perhaps: ask.Stamp != "", mayBeEarly: ask.Verb == event.Abort}
	} else if retargeted {
		q.surely, q.perhaps = q.surelyEarly && exactly, q.perhaps || q.perhapsEarly
		q.weighed, q.surelyEarly = false, false
	}
	if q.perhaps && !q.weighed && targetKnown(standing) {
		// A chart bump renames the target and leaves it the same. So does a new default, for a journal that began after it.
		asked, _, _ := strings.Cut(ask.Target, "+")
		present, _, _ := strings.Cut(standing.Target.Name, "+")
		q.perhaps, q.weighed = strings.TrimRight(asked, model.NewDefault) == strings.TrimRight(present, model.NewDefault), true
		q.perhapsEarly, q.mayBeEarly = q.mayBeEarly && !q.perhaps, false
		q.surelyEarly = q.perhapsEarly && fresh
	}
}

// restoreCourses goes back to what an older journal knows, or to nothing. Which requests are spent is forgotten with the rest.
func (c *Checker) restoreCourses(older *state.State) {
	for _, r := range c.told.rollouts {
		k := c.course(r.UID)
		k.digest, k.sets, k.passed, k.calmSince = "", nil, 0, 0
		if standing := older.RolloutStatus(r.Name); standing != nil && standing.UID == r.UID {
			k.digest, k.passed = standing.Digest, standing.Waves.Passed
		}
		k.forgetMembers()
		clear(k.uncleared)
		k.promote.perhaps, k.promote.weighed = k.promote.stamp != "", false
		k.abort.perhaps, k.abort.weighed = k.abort.stamp != "", false
		k.abort.mayBeEarly, k.abort.surelyEarly = true, false
	}
}
