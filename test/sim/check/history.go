package check

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// nodeHistory is what has happened to a node that its marks do not show.
type nodeHistory struct {
	// foreignCordon is set while the node has a cordon that someone else set, and that no claim calls rollbook's.
	foreignCordon bool
	// cordonedAt is when rollbook last cordoned the node. foreignCordonChangeAt is when anyone else last cordoned or uncordoned it.
	cordonedAt, foreignCordonChangeAt time.Duration
	uncordons                         int
	// alteredBy is the write of an open patch that admission has rewritten.
	alteredBy *Request
	// cordonInJournal is set while only that patch says that the cordon is rollbook's. It then stands in for the claim.
	cordonInJournal bool
	// keptByRequest is set if the node has been marked keep-cordoned since rollbook cordoned it.
	keptByRequest bool
	// journalEpoch is the epoch of the last patch that landed.
	journalEpoch int
	// scaleDownGuards and scaleDownValues are the autoscalers' annotations as they were before the claim.
	scaleDownGuards event.ScaleDownGuards
	scaleDownValues event.ScaleDownValues
	// deleted are the pods whose deletion has been sent under the present claim.
	deleted []deletion
	// readyValidators holds the ReadyAt of each validator that was Ready before the last of those deletions.
	readyValidators map[event.UID]int64

	// attempts are the steps that were written into the claim, and steps are those that ran.
	attempts []*stepAttempt
	steps    []*model.Step
	// validated holds, by rollout, the last run of a validation Job since the node was changed.
	validated map[string]*model.Step
	// healthBefore holds, by rollout, what was healthy before each step under the present claim.
	healthBefore map[event.UID][]*healthBeforeStep
	// beforeHold is what was healthy before each hand-over under the present claim, whichever rollout has it now. heldFor made the last one.
	beforeHold []*healthBeforeStep
	heldFor    event.UID
	// confirmations holds each rollout's last live read.
	confirmations map[event.UID]event.ID
	// instruction is the last attempt that was for the agent.
	instruction *stepAttempt
	// fromLostJournal is set if the claim's patch landed after its journal was lost. takenBack is set if the claim ended during a
	// step, on a node that was already in service.
	fromLostJournal, takenBack bool

	// claimTampered is set once admission or a person has changed the node's claim.
	claimTampered bool
	// hookGivenUp is set once rollbook may have stopped waiting for a before to end.
	hookGivenUp bool
	keys        keyHistory
}

func (c *Checker) history(node event.UID) *nodeHistory {
	if c.nodes[node] == nil {
		c.nodes[node] = &nodeHistory{
			foreignCordonChangeAt: -time.Hour, cordonedAt: -time.Hour,
			validated: map[string]*model.Step{}, confirmations: map[event.UID]event.ID{}, healthBefore: map[event.UID][]*healthBeforeStep{},
		}
	}
	return c.nodes[node]
}
