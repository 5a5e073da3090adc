package check

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// history is what has happened to a node that its marks do not show.
type history struct {
	// theirs is set while the cordon is one that someone set outside a cordon of rollbook's.
	theirs bool
	// cordonedAt is when rollbook last cordoned, and meddledAt when anyone else last set or lifted the cordon.
	cordonedAt, meddledAt time.Duration
	lifts                 int
	// era is that of the last patch to land.
	era int
	// shields are those that the node had before its claim.
	shields      event.ScaleDownGuards
	shieldValues event.ScaleDownValues
	// deleted are the pods whose deletion has been sent under the present claim.
	deleted []deletion
	// vouched holds the ReadyAt of each validator that was Ready before the last of them.
	vouched map[event.UID]int64

	// tries are the steps that were written into the claim, and steps those that ran.
	tries []*try
	steps []*model.Step
	// validated holds, by rollout, the last run of a validation Job since the node was changed.
	validated map[string]*model.Step
	// before holds, by rollout, what was healthy before each step under the present claim.
	before map[event.UID][]*healthBeforeStep
	// confirmations holds each rollout's last live read.
	confirmations map[event.UID]event.ID
	// instructed is set from an instruction until the agent takes it up.
	instructed bool
	// unforeseen is set if the claim was a lost journal's, and landed after that. takenBack is set if it ended, on a node in service, during a step.
	unforeseen, takenBack bool
}

func (c *Checker) history(node event.UID) *history {
	if c.nodes[node] == nil {
		c.nodes[node] = &history{
			meddledAt: -time.Hour, cordonedAt: -time.Hour,
			validated: map[string]*model.Step{}, confirmations: map[event.UID]event.ID{}, before: map[event.UID][]*healthBeforeStep{},
		}
	}
	return c.nodes[node]
}
