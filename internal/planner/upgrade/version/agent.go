package version

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

func byAgent(step *event.Step) bool { return step.Task.Template == "" }

// answerTo returns the agent's answer to the step, or AgentInProgress if it has given none.
// All rollouts share the agent's annotations, so an answer on the node may be to another instruction.
func answerTo(v *node.View, step *event.Step) event.AgentStatus {
	switch agent := v.Node.Marks.Agent; {
	case isSuperseded(v, step) || agent.Status == "" || agent.To != "" && agent.To != step.Version:
	case agent.Status == event.AgentDone && agent.Release != "":
		if matches(agent.Release, step.Version) {
			return event.AgentDone
		}
	case !step.Overlaps:
		return agent.Status
	}
	return event.AgentInProgress
}

// needsNewInstruction reports whether an agent that has not answered the step will never start on it. Either someone
// has removed the instruction, or the agent's late answer to an earlier one makes it look finished.
func needsNewInstruction(v *node.View, step *event.Step) bool {
	agent := v.Node.Marks.Agent
	answered := agent.Status == event.AgentDone || agent.Status == event.AgentFailed
	return answerTo(v, step) == event.AgentInProgress && (agent.To != step.Version || step.Overlaps && answered)
}

// agentIsBusy reports whether the step is the agent's latest, and the agent's last status was "in-progress".
func agentIsBusy(v *node.View, step *event.Step) bool {
	status := v.Node.Marks.Agent.Status
	return byAgent(step) && !isSuperseded(v, step) && (status == event.AgentInProgress || status == "" && step.AgentBusy)
}

// noteBusyAgent records in a new step what the agent is still working on, because the new instruction clears its status.
func noteBusyAgent(v *node.View, step *event.Step) {
	step.AgentBusy = v.Node.Marks.Agent.Status == event.AgentInProgress
	for _, h := range v.Node.Marks.Claim.AllHolders() {
		step.AgentBusy = step.AgentBusy || h.Step != nil && agentIsBusy(v, h.Step)
	}
	last := lastStep(v)
	sameWork := last != nil && agentIsBusy(v, last) && !last.Overlaps && last.Version == step.Version
	step.Overlaps = step.AgentBusy && !sameWork
}
