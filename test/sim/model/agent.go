package model

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// AgentHabit is a way in which an agent's answers are harder to match to an instruction.
type AgentHabit string

const (
	// OmitsRelease never says which version it has installed.
	OmitsRelease AgentHabit = "omits the release"
	// AnswersLate answers an instruction even if that has been replaced by another.
	AnswersLate AgentHabit = "answers a replaced instruction"
)

// runAgents has each node's agent start on an instruction that has no status yet. An agent runs one step at a time, but
// abandons a step that hangs when it gets a new instruction.
func (c *Cluster) runAgents() {
	for _, n := range c.Nodes {
		if agent := n.Marks.Agent; agent.To == "" || agent.Status != "" || !n.Ready || !n.Up() {
			continue
		}
		if at := slices.IndexFunc(c.Steps.running, func(s *Step) bool { return s.pod == nil && s.Node == n.Ref }); at >= 0 {
			busy := c.Steps.running[at]
			if !busy.hung {
				continue
			}
			busy.Stopped, c.Steps.running = true, without(c.Steps.running, busy)
		}
		c.beginStep(&Step{Node: n.Ref, Version: n.Marks.Agent.To}, n)
		c.EditNode(n, func() { n.Marks.Agent.Status = event.AgentInProgress })
	}
}

// AgentIsIdle reports whether the node's agent runs no step, whatever its status says.
func (c *Cluster) AgentIsIdle(n *Node) bool {
	return !slices.ContainsFunc(c.Steps.running, func(s *Step) bool { return s.pod == nil && s.Node == n.Ref })
}

// writeAgentStatus writes a step's outcome on the node, unless the agent has been asked for another version since.
func (c *Cluster) writeAgentStatus(n *Node, s *Step) {
	if to := n.Marks.Agent.To; to != "" && to != s.Version && c.Steps.Agent != AnswersLate {
		return
	}
	c.EditNode(n, func() {
		switch agent := &n.Marks.Agent; {
		case !s.Succeeded:
			agent.Status = event.AgentFailed
		case c.Steps.Agent == OmitsRelease:
			agent.Status = event.AgentDone
		default:
			agent.Status, agent.Release = event.AgentDone, s.Version
		}
	})
}
