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
	// PVCsForbidden says that rollbook may not read PVCs. OwnVolumeMovable says that its own volume fits every node.
	PVCsForbidden, OwnVolumeMovable bool

	// Exercised holds the situations that the checks have met.
	Exercised map[Situation]bool

	now       func() time.Duration
	violation *Violation

	actual, observed store
	self             event.Ref
	// server is the API server's version, as rollbook observed it.
	server string
	// createdBy holds the DaemonSet that created each pod, and drivers the driver of each ResourceClaim.
	createdBy map[event.UID]event.UID
	mounts    map[mount]*event.Pod
	// crashed are the pods that have restarted in this simulation, beyond the count that they were given.
	crashed map[event.UID]bool
	drivers map[string]string
	nodes   map[event.UID]*nodeHistory
	readyAt map[readyPeriod]time.Duration
	// resumed are the Jobs that a command has let run, and versionSpecs what each rollout's last step was decided on.
	resumed      map[event.UID]bool
	versionSpecs map[event.UID]*event.VersionSpec
	// goneAt is when each Job went.
	goneAt map[event.UID]time.Duration

	// journalEpoch goes up each time that the journal is lost or restored from a backup.
	journalEpoch int
	// openPatches are the patches of this epoch that have no final result.
	openPatches []*event.Command
	commands    map[event.ID]*commandState
	stopwatch   stopwatch
	// clockSetAt is when rollbook's wall clock was last set.
	clockSetAt time.Duration
	// etcdRestored is set from the first restore of etcd.
	etcdRestored bool

	// wall is rollbook's clock at the present step, right or wrong.
	wall event.Time
	runs map[event.UID]*runState
	// relabelled are the nodes that may have been started in a wave which no longer selects them.
	relabelled map[event.UID]bool

	preparations preparations
	gangs        gangs
	replicas     replicas
	patience     patience
	turns        turns

	hookWork []*hookWork
	// seenBeforeAfter are the Jobs whose pod rollbook knew to be running when it let an after begin.
	seenBeforeAfter map[jobSeen]bool
	found           map[references]bool
	// versionSetAt is when each rollout first had each version.
	versionSetAt map[rolloutVersion]event.Time
	// releasedAt is when each rollout last left each node's claim.
	releasedAt map[rolloutNode]time.Duration
	// worded has the root causes whose message has been checked.
	worded map[worded]bool
}

// commandState is what has happened to a command so far.
type commandState struct {
	final bool
	// altered is set once admission has rewritten the patch, and reportedAltered once the executor has said so.
	altered, reportedAltered bool
	// unanswered is set once an attempt has got no clear answer, unless the executor had by then seen what admission does to the patch.
	unanswered bool
	sends      int
	// read is what a Confirm actually found, and journalledRead is what the journal says that it found.
	read           liveRead
	journalledRead *event.LiveRead
	// drain is set on a deletion in a mode that drains.
	drain *drainedRead
	// healthBefore is set on a command that lets a version step run, for the rollout stepOf.
	healthBefore *healthBeforeStep
	stepOf       event.UID
	// handsOver is set on a patch that adds someone to a hold. It has a healthBefore too.
	handsOver bool
	// gates are what a CheckGates asks, and askedAt is when its last round began.
	gates   []event.Gate
	askedAt time.Duration
}

// Request is one write on its way to the API server.
type Request struct {
	command      *event.Command
	state        *commandState
	journalEpoch int
}

// New returns a checker that has seen nothing.
func New(now func() time.Duration) *Checker {
	return &Checker{
		now:        now,
		Exercised:  map[Situation]bool{},
		clockSetAt: -time.Hour,
		actual:     newStore(),
		observed:   newStore(),
		createdBy:  map[event.UID]event.UID{},
		mounts:     map[mount]*event.Pod{},
		crashed:    map[event.UID]bool{},
		drivers:    map[string]string{},
		nodes:      map[event.UID]*nodeHistory{},
		readyAt:    map[readyPeriod]time.Duration{},
		commands:   map[event.ID]*commandState{},
		runs:       map[event.UID]*runState{},

		seenBeforeAfter: map[jobSeen]bool{},
		found:           map[references]bool{},
		versionSetAt:    map[rolloutVersion]event.Time{},
		releasedAt:      map[rolloutNode]time.Duration{},
		worded:          map[worded]bool{},

		goneAt:       map[event.UID]time.Duration{},
		relabelled:   map[event.UID]bool{},
		resumed:      map[event.UID]bool{},
		versionSpecs: map[event.UID]*event.VersionSpec{},
		preparations: preparations{pulled: map[pulledImage]bool{}, jobs: map[string]prepareJob{}, succeeded: map[prepareJob]bool{}},
		gangs:        gangs{starts: map[rolloutNode]*gangStart{}, domains: map[startedIn]string{}},
		replicas:     replicas{evictions: map[event.UID]*replicaEviction{}, byWorkload: map[event.Workload]*workloadState{}},
		patience: patience{
			setAside: map[rolloutNode]*setAside{}, tried: map[rolloutNode]string{},
			lastFailure: map[rolloutNode]event.Steady{}, drainsGivenUp: map[rolloutNode]*timedOutDrains{},
		},
		turns:     turns{passedOver: map[rivals]int{}},
		stopwatch: stopwatch{began: map[rowKey]time.Duration{}, firstReady: map[rowKey]*readySpan{}},
	}
}

// Violation returns the first promise that was broken, or nil.
func (c *Checker) Violation() *Violation { return c.violation }

// Failf records a violation, unless there is one already.
func (c *Checker) Failf(p Promise, format string, args ...any) {
	if c.violation == nil {
		c.violation = &Violation{Promise: p, At: c.now(), Detail: fmt.Sprintf(format, args...)}
	}
}

func (c *Checker) commandState(id event.ID) *commandState {
	if c.commands[id] == nil {
		c.commands[id] = &commandState{}
	}
	return c.commands[id]
}

// Changed records a change to the cluster. by is rollbook's request that made it, or nil if someone else did.
func (c *Checker) Changed(in event.Input, by *Request) {
	switch b := in.Body.(type) {
	case *event.Node:
		before := c.actual.nodes.get(b.UID)
		if before != nil && !slices.Equal(before.Labels, b.Labels) {
			c.relabelled[b.UID] = true
		}
		c.followHookWork(before, b, by != nil && !by.state.altered && by.command.Altered == nil)
		if by != nil {
			c.patchLands(by, before, b)
		} else if before != nil && before.Marks.Cordoned != b.Marks.Cordoned {
			c.noteForeignCordonChange(b)
		} else if before != nil && before.Marks.Claim != nil && b.Marks.Claim == nil {
			// Without the claim, rollbook may leave its cordon.
			c.history(b.UID).foreignCordonChangeAt = c.now()
		}
		c.history(b.UID).keptByRequest = c.history(b.UID).keptByRequest || b.Marks.KeepCordoned
		c.forgetReleased(b)
	case *event.Pod:
		if b.DaemonSet != "" && c.createdBy[b.UID] == "" {
			c.createdBy[b.UID] = b.DaemonSet
		}
		c.noteVolumes(b)
		c.noteRestarts(b)
		c.notePull(b)
		if began := (readyPeriod{b.UID, b.ReadyAt}); b.Ready && c.readyAt[began] == 0 {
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
	case *event.Rollout:
		c.noteVersionSet(b)
	case *event.Job:
		c.jobChanges(by, b)
		c.notePrepareJob(b)
	case *event.ResourceClaim:
		c.drivers[b.Name] = b.Drivers[0]
	}
	c.actual.apply(in)
}

func (c *Checker) patchLands(by *Request, before, after *event.Node) {
	if by.state.altered || by.command.Altered != nil {
		c.alteredPatchLands(by, before, after)
	} else {
		c.patchLandsOnce(by, before, after)
		c.cordonStaysOwn(before, after)
		c.deletedPodsAreGone(before, after)
		c.stepsHaveCauses(by, before, after)
		c.noStepOutlivesItsClaim(before, after)
	}
	c.noteReleases(before, after)
	c.cordonKeepsQuorum(by, before, after)
	c.nodeIsStillDrained(by)
	// A patch that expires lands as a fence, which lets no step run.
	if !before.Marks.Claim.Equal(after.Marks.Claim) {
		c.stepLands(by, after)
	}
	h := c.history(after.UID)
	h.journalEpoch, h.fromLostJournal = by.journalEpoch, after.Marks.Claim != nil && (h.fromLostJournal || by.journalEpoch != c.journalEpoch)
}

func (c *Checker) removalLands(by *Request, pod event.Ref) {
	if by.command.Action == event.CreatePullPod {
		return
	}
	c.evictionLands(by.command)
	if pod.UID != by.command.Object.UID {
		c.Failf(Once, "%s of %s (%s) hit its successor %s", by.command.Action, pod, by.command.Object.UID, pod.UID)
	}
	c.nodeIsStillDrained(by)
}

// Observed records the inputs of one engine step, before any hook has changed them, and the wall clock that the step reads.
func (c *Checker) Observed(inputs []event.Input, wall event.Time) {
	c.wall = wall
	for _, in := range inputs {
		c.observed.apply(in)
		if answer, ok := in.Body.(*event.GateAnswer); ok {
			c.followGateAnswer(answer)
		}
		if server, ok := in.Body.(*event.Server); ok {
			c.server = server.Version
		}
		if result, ok := in.Body.(*event.Result); ok && result.Action == event.CheckGates {
			c.gatesPassed(result)
		} else if ok && result.Altered != nil {
			c.noteAlteration(result)
		} else if ok && result.Action == event.CheckClaim && result.Outcome.Final() {
			c.forgetRefusedClaims(result.Node)
		} else if ok && result.Outcome == event.Unknown {
			command := c.commandState(result.Command)
			command.unanswered = command.unanswered || !command.reportedAltered
		}
	}
	c.followHookSpecs()
}

// Decided checks a batch that the engine has written to the journal, and the state after it.
func (c *Checker) Decided(batch []event.Event, view *state.State) {
	c.stopwatch.set(c.now(), view.Synced())
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Started:
			c.self = b.Self
		case *event.RolloutLeft:
			c.forgetRun(b)
		case *event.EtcdRestored:
			c.recordedRestoreIsReal()
		case *event.Result:
			if b.Outcome.Final() {
				c.commandState(b.Command).final, c.commandState(b.Command).journalledRead = true, b.LiveRead
				c.closePatch(b.Command)
				c.alterationIsUndone(b)
			}
		}
	}
	c.listIsBelieved(view)
	c.followRuns(view)
	c.followGangs(view)
	c.followReplicas()
	c.followSetAside(batch, view)
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Withdrawn:
			c.closePatch(b.Command)
			c.evictionIsWithdrawn(b)
		case *event.LoopLimit:
			c.Failf(Progress, "the planner's %s loop did not settle", b.Loop)
		case *event.NodeLeft:
			c.downNodeStaysCounted(b)
		case *event.Progress:
			c.timeoutWasFair(b)
		case *event.Command:
			c.checkCommand(b, batch[0].Sequence, view)
		}
	}
	c.gangsStartAsOne(batch[0].Sequence)
	c.turnsAreFair(view)
	c.noteReadyWorkloads(view)
	c.noteWaits(view)
	c.everyWaitIsExplained(view)
}

func (c *Checker) closePatch(id event.ID) {
	c.openPatches = slices.DeleteFunc(c.openPatches, func(patch *event.Command) bool { return patch.ID == id })
}

func (c *Checker) checkCommand(command *event.Command, batch uint64, view *state.State) {
	if command.Action == event.CheckGates {
		c.commandState(command.ID).gates = command.Gates
	}
	if command.Node.UID == "" || command.Action == event.DeleteJob || command.Action == event.DeletePullPod {
		return
	}
	node := c.observed.nodes.get(command.Node.UID)
	if node == nil {
		c.Failf(Permitted, "%s is for node %s, which is known to be gone", command.Action, command.Node)
		return
	}
	c.afterIsDecided(command)
	c.commandLeavesHoldAlone(command, node)
	switch command.Action {
	case event.Evict:
		c.evictionIsPermitted(command, node)
		c.evictionIsInOrder(command, node)
		c.gangIsCordoned(command, node)
		c.noteEviction(command)
	case event.CreatePullPod, event.CreateJob:
		c.preparationBegins(command, node)
	case event.DeletePod:
		c.deletionIsDecidedOnARead(command, node)
		c.noteValidators(command)
		delete(c.history(node.UID).validated, command.Rollout)
	case event.Confirm:
		c.history(node.UID).confirmations[command.Holder] = command.ID
	case event.ResumeJob:
		c.resumeIsDecided(command, node)
	case event.PatchNode:
		c.checkPatch(command, node, batch, view)
	default:
	}
}

func (c *Checker) checkPatch(command *event.Command, node *event.Node, batch uint64, view *state.State) {
	c.noteDroppedAttempts(node)
	c.heldNodeStaysOut(node, command.Patch)
	c.taintRespectsFreeze(node, command.Patch)
	c.followAdoption(command)
	for _, h := range holders(command.Patch.To) {
		r := c.observed.rollouts.get(h.UID)
		if r == nil {
			c.Failf(Permitted, "the claim on %s keeps rollout %s, which is known to be gone", node.Name, h.Rollout)
			return
		}
		if adoptsHold(command.Patch, h) {
			c.Exercised[holdAdopted] = true
		} else if inProgress(command.Patch.To, h.UID) && !inProgress(command.Patch.From, h.UID) {
			s := nodeStart{rollout: r, node: node, holder: h, claim: command.Claim, batch: batch, view: view}
			c.noteGangStart(s)
			c.startLeavesHoldAlone(s)
			c.startIsPermitted(s)
			c.startHasItsReferences(s)
			c.startHasWhileClaimed(s)
			c.startIsPrepared(s)
			c.startLeavesReplicas(s)
			c.startIsNeeded(s)
			c.noPatchIsAltered(s)
			n := c.countNodes(s)
			c.startIsWithinLimits(s, n)
			c.startKeepsToTopology(s, n)
			c.startKeepsToBudgets(s)
			c.noteBudgetDomains(s)
			c.brokenNodeGoesLast(s, len(n.selected))
			c.startIsPatient(s, len(n.selected))
			c.startPassesWindowsAndGates(s)
			c.startIsInItsWave(s, len(n.selected))
			c.startKeepsQuorum(s)
			c.controlPlaneGoesFirst(s)
			c.serverGoesFirst(s)
		}
		c.upgradedOutcomeIsTrue(r, node, holder(command.Patch.From, h.UID), h)
		c.markIsNeeded(r, node, command.Patch)
		c.stepIsDecided(command, r, node, h)
		c.handOverIsDecided(command, r, node, h)
	}
	c.releaseIsVerified(node, command.Patch)
	c.openPatches = append(c.openPatches, command)
}

// rolloutNode is a node in one rollout.
type rolloutNode struct{ rollout, node event.UID }

// nodeStart is the decision to begin work on a node.
type nodeStart struct {
	rollout *event.Rollout
	node    *event.Node
	holder  event.Holder
	claim   event.ID
	// batch is the first sequence of the batch that it is in.
	batch uint64
	view  *state.State
}

func (s nodeStart) key() rolloutNode { return rolloutNode{s.rollout.UID, s.node.UID} }

// repairs reports whether the start is of a node that had failed.
func (s nodeStart) repairs() bool {
	row := s.view.Progress.Get(s.rollout.Name, s.node.Name)
	return s.holder.Repair && (hasFailed(s.node.Marks, s.rollout.UID) || row.From == event.Failed)
}

// Sent checks a write as it is sent. durable says whether its command is on disk.
func (c *Checker) Sent(command *event.Command, durable bool) *Request {
	r := &Request{command: command, state: c.commandState(command.ID), journalEpoch: c.journalEpoch}
	r.state.sends++
	if !durable {
		c.Failf(WriteAhead, "%s of %s was sent before event %d was on disk", command.Action, command.Object, command.Issued)
	}
	c.sendHasAView(command)
	if command.Action == event.ResumeJob {
		c.resumeIsSent(r)
	}
	if command.Action == event.DeletePod {
		if r.state.sends > 1 {
			c.Failf(Once, "the deletion of %s was sent twice on one confirmation", command.Object)
		}
		h := c.history(command.Node.UID)
		h.deleted = append(h.deleted, deletion{command.Holder, command.Object.UID})
	}
	return r
}

// Crashed says that the process has ended.
func (c *Checker) Crashed() {
	c.stopwatch.set(c.now(), false)
	c.endFreeze()
	for _, r := range c.observed.rollouts {
		c.runState(r.UID).passedGates = nil
	}
}

// JournalReplaced records that the journal was lost or replaced by an older one. restored is the state that it now gives.
func (c *Checker) JournalReplaced(restored *state.State) {
	c.journalEpoch++
	clear(c.turns.passedOver)
	c.openPatches, c.commands = nil, map[event.ID]*commandState{}
	c.stopwatch.restore(restored)
	c.restoreRuns(restored)
	c.forgetEvictions()
	c.restorePatience(restored)
	// Sequences are used again, so no later batch may be taken for one of the old journal.
	c.replicas.limited = nil
	for _, start := range c.gangs.starts {
		start.batch = 0
	}
}

// knownMarks returns each set of marks that rollbook must assume the node may have: those that it observed, those that its own
// patches left, and those that an open patch may leave.
func (c *Checker) knownMarks(node *event.Node) []event.Marks {
	marks := []event.Marks{node.Marks}
	if live := c.actual.nodes.get(node.UID); live != nil && c.history(node.UID).journalEpoch == c.journalEpoch {
		own := node.Marks
		own.Claim = live.Marks.Claim
		marks = append(marks, own)
	}
	for _, patch := range c.openPatches {
		if patch.Node.UID == node.UID {
			marks = append(marks, patch.Patch.To)
		}
	}
	return marks
}
