package wording

import (
	"slices"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// unlessStepRuns returns next, which is advice to uncordon the node. While a Job or an agent is at work there, it advises waiting instead.
func (s Situation) unlessStepRuns(node, next string) string {
	const running = "A step is still running there, so leave the cordon until that ends. "
	jobs := s.known().JobsOn(node)
	for _, j := range jobs {
		if j.Active() && !j.Prepares && !j.Deleting {
			return running + "If it hangs, delete its Job. " + seeJobLogs(j.Ref)
		}
	}
	// A pod outlives its deleted Job.
	for _, pod := range s.known().PodsOn(node) {
		prepares := slices.ContainsFunc(jobs, func(j *event.Job) bool { return j.UID == pod.Job && j.Prepares })
		if pod.Job != "" && !pod.Finished && !prepares {
			return running + "See: " + kubectl("describe", "pod", pod.Ref)
		}
	}
	if n := s.known().Node(node); n != nil && agentIsAtWork(n.Marks) {
		return running + "If it hangs, set the node's " + v1alpha1.UpgradeStatus + " to failed."
	}
	return next
}

// agentIsAtWork is also true if a new instruction has cleared the status of an agent that was busy.
func agentIsAtWork(m event.Marks) bool {
	wasBusy := func(h event.Holder) bool { return h.Step != nil && !h.Step.Task.Done && h.Step.AgentBusy }
	return m.Agent.Status == event.AgentInProgress || m.Agent.Status == "" && slices.ContainsFunc(m.Claim.AllHolders(), wasBusy)
}
