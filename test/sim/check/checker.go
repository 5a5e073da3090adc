package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Checker follows one simulation, and keeps the first violation.
type Checker struct {
	// Healthy says that nothing is wrong with any node or pod, so that none may fail.
	Healthy bool
	// ClaimsForbidden says that rollbook may not read PersistentVolumeClaims, and Movable that its own volume fits every node.
	ClaimsForbidden, Movable bool

	now       func() time.Duration
	violation *Violation

	truth, told picture
	self        event.Ref
	// server is the API server's version, as rollbook was told.
	server string
	// makers holds the DaemonSet that made each pod, and drivers the driver of each device claim.
	makers map[event.UID]event.UID
	mounts map[mount]*event.Pod
	// crashed are the pods that have restarted in this simulation, beyond the count that they were given.
	crashed map[event.UID]bool
	drivers map[string]string
	nodes   map[event.UID]*history
	readyAt map[spell]time.Duration
	// resumed are the Jobs that a command has let run, and versionSpecs what each rollout's last step was decided on.
	resumed      map[event.UID]bool
	versionSpecs map[event.UID]*event.VersionSpec
	// goneAt is when each Job went.
	goneAt map[event.UID]time.Duration

	// era counts the journals: it moves on when one is lost or restored.
	era int
	// open are the patches of this era that have no final result.
	open      []*event.Command
	orders    map[event.ID]*order
	stopwatch stopwatch
	// clockSetAt is when rollbook's wall clock was last set.
	clockSetAt time.Duration

	// wall is rollbook's clock at the present step, right or wrong.
	wall    event.Time
	courses map[event.UID]*course
	// relabelled are the nodes that may have been started in a wave which no longer selects them.
	relabelled map[event.UID]bool
}

// order is what has become of a command.
type order struct {
	final bool
	sends int
	// look is what a Confirm really saw, and reading what the journal says of it.
	look    look
	reading *event.LiveRead
	// drained is set on a deletion in a mode that drains.
	drained *drained
	// before is set on a command that lets a version step run, for the rollout stepOf.
	before *healthBeforeStep
	stepOf event.UID
	// gates are what a CheckGates asks.
	gates []event.Gate
}

// Request is one write on its way to the API server.
type Request struct {
	command *event.Command
	order   *order
	era     int
}

// New returns a checker that has seen nothing.
func New(now func() time.Duration) *Checker {
	return &Checker{
		now:     now,
		truth:   picture{versions: map[event.UID]uint64{}},
		told:    picture{versions: map[event.UID]uint64{}},
		makers:  map[event.UID]event.UID{},
		mounts:  map[mount]*event.Pod{},
		crashed: map[event.UID]bool{},
		drivers: map[string]string{},
		nodes:   map[event.UID]*history{},
		readyAt: map[spell]time.Duration{},
		orders:  map[event.ID]*order{},
		courses: map[event.UID]*course{},

		goneAt:       map[event.UID]time.Duration{},
		relabelled:   map[event.UID]bool{},
		resumed:      map[event.UID]bool{},
		versionSpecs: map[event.UID]*event.VersionSpec{},
		stopwatch:    stopwatch{began: map[rowKey]time.Duration{}},
	}
}

// Violation returns the first promise that was broken, or nil.
func (c *Checker) Violation() *Violation { return c.violation }

// Brokef records a violation, unless there is one already.
func (c *Checker) Brokef(p Promise, format string, args ...any) {
	if c.violation == nil {
		c.violation = &Violation{Promise: p, At: c.now(), Detail: fmt.Sprintf(format, args...)}
	}
}

func (c *Checker) order(id event.ID) *order {
	if c.orders[id] == nil {
		c.orders[id] = &order{}
	}
	return c.orders[id]
}

// Changed takes a change to the cluster. by is the request that made it, or nil if it is not rollbook's.
func (c *Checker) Changed(in event.Input, by *Request) {
	switch b := in.Body.(type) {
	case *event.Node:
		before := c.truth.nodes.get(b.UID)
		if before != nil && !slices.Equal(before.Labels, b.Labels) {
			c.relabelled[b.UID] = true
		}
		if by != nil {
			c.patchLands(by, before, b)
		} else if before != nil && before.Marks.Cordoned != b.Marks.Cordoned {
			c.cordonMeddled(b)
		}
		c.forgetReleased(b)
	case *event.Pod:
		if b.DaemonSet != "" && c.makers[b.UID] == "" {
			c.makers[b.UID] = b.DaemonSet
		}
		c.noteVolumes(b)
		c.noteRestarts(b)
		if began := (spell{b.UID, b.ReadyAt}); b.Ready && c.readyAt[began] == 0 {
			c.readyAt[began] = c.now()
		}
		if by != nil {
			c.removalLands(by, b.Ref)
		}
	case *event.Gone:
		if by != nil && b.Kind == event.Pods {
			c.removalLands(by, b.Ref)
		} else if b.Kind == event.Jobs {
			c.goneAt[b.UID] = c.now()
		}
	case *event.Job:
		c.jobChanges(by, b)
	case *event.ResourceClaim:
		c.drivers[b.Name] = b.Drivers[0]
	}
	c.truth.take(in)
}

func (c *Checker) patchLands(by *Request, before, after *event.Node) {
	c.patchLandsOnce(by, before, after)
	c.cordonStaysOwn(before, after)
	c.quorumHolds(by, before, after)
	c.deletedPodsAreGone(before, after)
	c.stepsHaveCauses(by, before, after)
	c.noStepOutlivesItsClaim(before, after)
	c.nodeIsStillDrained(by)
	// A patch that expires lands as a fence, which lets no step run.
	if !before.Marks.Claim.Equal(after.Marks.Claim) {
		c.stepLands(by, after)
	}
	h := c.history(after.UID)
	h.era, h.unforeseen = by.era, after.Marks.Claim != nil && (h.unforeseen || by.era != c.era)
}

func (c *Checker) removalLands(by *Request, pod event.Ref) {
	if pod.UID != by.command.Object.UID {
		c.Brokef(Once, "%s of %s (%s) hit its successor %s", by.command.Action, pod, by.command.Object.UID, pod.UID)
	}
	c.nodeIsStillDrained(by)
}

// Told takes the inputs of one step, as the cluster and the executor gave them, and the wall clock that it reads.
func (c *Checker) Told(inputs []event.Input, wall event.Time) {
	c.wall = wall
	for _, in := range inputs {
		c.told.take(in)
		if server, ok := in.Body.(*event.Server); ok {
			c.server = server.Version
		}
		if result, ok := in.Body.(*event.Result); ok && result.Action == event.CheckGates {
			c.gatesPassed(result)
		}
	}
}

// Decided judges a batch that the engine has made durable, and the view after it.
func (c *Checker) Decided(batch []event.Event, view *state.State) {
	c.stopwatch.set(c.now(), view.Synced())
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Started:
			c.self = b.Self
		case *event.Result:
			if b.Outcome.Final() {
				c.order(b.Command).final, c.order(b.Command).reading = true, b.LiveRead
				c.close(b.Command)
			}
		}
	}
	c.followCourses(view)
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Withdrawn:
			c.close(b.Command)
		case *event.NodeLeft:
			c.downNodeStaysCounted(b)
		case *event.Progress:
			c.clockWasFair(b)
		case *event.Command:
			c.judge(b, batch[0].Sequence, view)
		}
	}
	c.noteWaits(view)
	c.everyWaitIsExplained(view)
}

func (c *Checker) close(id event.ID) {
	c.open = slices.DeleteFunc(c.open, func(patch *event.Command) bool { return patch.ID == id })
}

func (c *Checker) judge(command *event.Command, batch uint64, view *state.State) {
	if command.Action == event.CheckGates {
		c.order(command.ID).gates = command.Gates
	}
	if command.Node.UID == "" || command.Action == event.DeleteJob {
		return
	}
	node := c.told.nodes.get(command.Node.UID)
	if node == nil {
		c.Brokef(Permitted, "%s is for node %s, which is known to be gone", command.Action, command.Node)
		return
	}
	switch command.Action {
	case event.Evict:
		c.evictionIsPermitted(command, node)
	case event.DeletePod:
		c.deletionIsDecidedOnARead(command, node)
		c.noteValidators(command)
		delete(c.history(node.UID).validated, command.Rollout)
	case event.Confirm:
		c.history(node.UID).confirmations[command.Holder] = command.ID
	case event.ResumeJob:
		c.resumeIsDecided(command, node)
	case event.PatchNode:
		c.judgePatch(command, node, batch, view)
	default:
	}
}

func (c *Checker) judgePatch(command *event.Command, node *event.Node, batch uint64, view *state.State) {
	c.noteDroppedTries(node)
	for _, h := range holders(command.Patch.To) {
		r := c.told.rollouts.get(h.UID)
		if r == nil {
			c.Brokef(Permitted, "the claim on %s keeps rollout %s, which is known to be gone", node.Name, h.Rollout)
			return
		}
		if inProgress(command.Patch.To, h.UID) && !inProgress(command.Patch.From, h.UID) {
			s := start{rollout: r, node: node, holder: h, batch: batch, view: view}
			c.startIsPermitted(s)
			c.startIsNeeded(s)
			n := c.count(s)
			c.startIsWithinBudget(s, n)
			c.startKeepsToTopology(s, n)
			c.startIsCleared(s)
			c.startIsInItsWave(s, len(n.selected))
			c.startKeepsQuorum(s)
			c.controlPlaneGoesFirst(s)
			c.serverGoesFirst(s)
		}
		c.markIsNeeded(r, node, command.Patch)
		c.stepIsDecided(command, r, node, h)
	}
	c.releaseIsVerified(node, command.Patch)
	c.open = append(c.open, command)
}

// start is the decision to begin work on a node.
type start struct {
	rollout *event.Rollout
	node    *event.Node
	holder  event.Holder
	// batch is the first sequence of the batch that it is in.
	batch uint64
	view  *state.State
}

// repairs reports whether the start is of a node that had failed.
func (s start) repairs() bool {
	row := s.view.Progress.Get(s.rollout.Name, s.node.Name)
	return s.holder.Repair && (hasFailed(s.node.Marks, s.rollout.UID) || row.From == event.Failed)
}

// Sent judges a write as it leaves. durable says whether its command is on disk.
func (c *Checker) Sent(command *event.Command, durable bool) *Request {
	r := &Request{command: command, order: c.order(command.ID), era: c.era}
	r.order.sends++
	if !durable {
		c.Brokef(WriteAhead, "%s of %s was sent before event %d was on disk", command.Action, command.Object, command.Issued)
	}
	if command.Action == event.ResumeJob {
		c.resumeIsSent(r)
	}
	if command.Action == event.DeletePod {
		if r.order.sends > 1 {
			c.Brokef(Once, "the deletion of %s was sent twice on one confirmation", command.Object)
		}
		h := c.history(command.Node.UID)
		h.deleted = append(h.deleted, deletion{command.Holder, command.Object.UID})
	}
	return r
}

// Crashed says that the process has ended.
func (c *Checker) Crashed() {
	c.stopwatch.set(c.now(), false)
	for _, r := range c.told.rollouts {
		c.course(r.UID).round = nil
	}
}

// Forgot says that the journal was lost, or replaced by an older one whose fold is restored.
func (c *Checker) Forgot(restored *state.State) {
	c.era++
	c.open, c.orders = nil, map[event.ID]*order{}
	c.stopwatch.restore(restored)
	c.restoreCourses(restored)
}

// knownMarks returns each way in which rollbook must reckon with a node's marks:
// as it was told, as its own patches left them, and as an open patch may leave them.
func (c *Checker) knownMarks(node *event.Node) []event.Marks {
	marks := []event.Marks{node.Marks}
	if live := c.truth.nodes.get(node.UID); live != nil && c.history(node.UID).era == c.era {
		own := node.Marks
		own.Claim = live.Marks.Claim
		marks = append(marks, own)
	}
	for _, patch := range c.open {
		if patch.Node.UID == node.UID {
			marks = append(marks, patch.Patch.To)
		}
	}
	return marks
}
