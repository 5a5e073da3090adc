package check

import (
	"fmt"
	"time"
)

// Promise names what a violation broke.
type Promise string

// The promises that rollbook makes.
const (
	WriteAhead   Promise = "WriteAhead"
	Once         Promise = "Once"
	Budget       Promise = "Budget"
	Quorum       Promise = "Quorum"
	DrainedFirst Promise = "DrainedFirst"
	Prepared     Promise = "Prepared"
	Together     Promise = "Together"
	Patience     Promise = "Patience"
	Successor    Promise = "Successor"
	HealthyFirst Promise = "HealthyFirst"
	OwnCordon    Promise = "OwnCordon"
	Undone       Promise = "Undone"
	Held         Promise = "Held"
	Explained    Promise = "Explained"
	Replay       Promise = "Replay"
	Progress     Promise = "Progress"
	NoWriteLoop  Promise = "NoWriteLoop"
)

// The properties that the promises rest on.
const (
	// Permitted: rollbook does only what the rollout's mode, pause and drain rules, and a node's marks, allow.
	Permitted Promise = "Permitted"
	// FairClock: no outage and no jump of the clock uses up a node's time.
	FairClock Promise = "FairClock"
	// FairTurn: a rollout that could start a node but for a NodeBudget is not passed over again and again.
	FairTurn Promise = "FairTurn"
	// TrueView: rollbook believes what it lists, and sends nothing while its view may be out of date.
	TrueView Promise = "TrueView"
	// Snapshot: a snapshot and the events after it give the same state as all the events.
	Snapshot Promise = "Snapshot"
	// Incremental: a pass over everything finds nothing that the incremental planner missed.
	Incremental Promise = "Incremental"
	// Reproducible: the same seed gives the same journal.
	Reproducible Promise = "Reproducible"
	// Audit: `rollbook audit` finds nothing in a journal that breaks no promise.
	Audit Promise = "Audit"
	// NoPanic: neither rollbook nor the simulator panics.
	NoPanic Promise = "NoPanic"
)

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	At      time.Duration
	Detail  string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("%s is broken at %v: %s", v.Promise, v.At.Round(time.Millisecond), v.Detail)
}

// Situation is a case in which a check had something to decide. A check that meets none proves nothing.
type Situation string

// The situations that a checker notes.
const (
	pulledFirst    Situation = "start after a pull"
	ranJobFirst    Situation = "start after a prepare Job"
	startedAsGang  Situation = "start with a gang"
	evictedAsGang  Situation = "eviction after a gang's cordons"
	besideReplicas Situation = "start while replicas are out"
	triedAgain     Situation = "start of a node that was set aside"
	evictedLate    Situation = "eviction of a later order"
	domainKept     Situation = "claimed node without its label"

	drainedAfterBefore Situation = "drain or upgrade after a before"
	undoneInReverse    Situation = "after of an earlier hook"
	debtAdopted        Situation = "owed after adopted"
	valuePutBack       Situation = "value of whileClaimed put back"
	theirValueKept     Situation = "changed key of whileClaimed kept"
	daemonSentAway     Situation = "DaemonSet sent away by whileClaimed"
	heldByFor          Situation = "start after a gate's for"
	askedAgain         Situation = "reboot of a node that asks again"
	newNodeSkipped     Situation = "new node without the version"

	sharedBudget        Situation = "start beside a node that its budget counts"
	outAlready          Situation = "start of an unavailable node in a full budget"
	waitedForTurn       Situation = "start while another rollout waits for the room"
	handedOverDown      Situation = "hand-over of a NotReady node"
	handedOverAgain     Situation = "hand-over of a node that has been held"
	handedOverToSecond  Situation = "hand-over of a node that is held"
	handedOverFailed    Situation = "hand-over of another rollout's failed node"
	handedOverAsItIs    Situation = "hand-over without a cordon"
	holdRevoked         Situation = "patch of a held node that was uncordoned"
	holdOutlastsRollout Situation = "patch of a held node whose rollout is deleted"
	holdAdopted         Situation = "held node adopted"
	verifiedAfterHold   Situation = "release after a hold"
)

// Situations lists them all.
var Situations = []Situation{
	pulledFirst, ranJobFirst, startedAsGang, evictedAsGang, besideReplicas, triedAgain, evictedLate, domainKept,
	drainedAfterBefore, undoneInReverse, debtAdopted, valuePutBack, theirValueKept, daemonSentAway, heldByFor, askedAgain, newNodeSkipped,
	sharedBudget, outAlready, waitedForTurn, handedOverDown, handedOverAgain, handedOverToSecond, handedOverFailed, handedOverAsItIs,
	holdRevoked, holdOutlastsRollout, holdAdopted, verifiedAfterHold,
}
