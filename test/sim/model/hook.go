package model

import (
	"fmt"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// HookFault is what goes wrong with one try of a hook.
type HookFault string

// The kinds of HookFault. A busy server answers 503 for a while, and a busy Job is slow.
const (
	HookFails  HookFault = "hook fails"
	HookHangs  HookFault = "hook hangs"
	HookIsSlow HookFault = "hook is slow"
	HookIsBusy HookFault = "hook is busy"
)

// Hooks configures what the hooks' servers and Jobs do.
type Hooks struct {
	// FaultProbability is the probability that a try has a HookFault.
	FaultProbability float64
	// Broken gives every try of a stage the same fault.
	Broken map[event.HookStage]HookFault
	// JobBegan is called as a hook's pod begins its work.
	JobBegan func(*Step)

	// work holds what the servers have been asked for, by the request's ID.
	work map[event.UID]hookWork
}

type hookWork struct {
	fault  HookFault
	doneAt time.Duration
}

func (c *Cluster) chooseHookWork(stage event.HookStage) (fault HookFault, takes time.Duration) {
	if fault = c.Hooks.Broken[stage]; fault == "" && c.random.Chance(c.Hooks.FaultProbability) {
		fault = Pick(c.random, HookFails, HookFails, HookHangs, HookIsSlow, HookIsBusy)
	}
	if fault != "" {
		c.EdgeCaseCounts[EdgeCase(fault)]++
	}
	if fault == HookIsSlow || fault == HookIsBusy {
		return fault, c.random.Between(10*time.Second, 2*time.Minute)
	}
	return fault, Pick(c.random, 0, c.random.Between(200*ms, 4*time.Second))
}

// AnswerHook is a hook's server. It does the work for each ID once, and begins again only after a failure.
func (c *Cluster) AnswerHook(id event.UID, stage event.HookStage) guard.HookReply {
	work, known := c.Hooks.work[id]
	if !known {
		fault, takes := c.chooseHookWork(stage)
		work = hookWork{fault, c.clock.Now() + takes}
		c.Hooks.work[id] = work
	}
	status := http.StatusOK
	switch working := c.clock.Now() < work.doneAt; {
	case working && work.fault == HookIsBusy:
		status = http.StatusServiceUnavailable
	case working || work.fault == HookHangs:
		status = http.StatusAccepted
	case work.fault == HookFails:
		status = http.StatusInternalServerError
		delete(c.Hooks.work, id)
	}
	return HookReply(status)
}

// HookReply returns the reply with this status.
func HookReply(status int) guard.HookReply {
	return guard.HookReply{Status: status, Message: fmt.Sprint("it answered HTTP ", status)}
}

// FixHooks lets every later try work, and ends the work that hangs.
func (c *Cluster) FixHooks() {
	c.Hooks.FaultProbability, c.Hooks.Broken = 0, nil
	for id, work := range c.Hooks.work {
		if work.fault == HookHangs {
			c.Hooks.work[id] = hookWork{fault: HookFails}
		}
	}
	for _, s := range c.Steps.running {
		if s.hung && s.Job.ForHook {
			c.endStep(s, false)
		}
	}
}

// beginHookJob runs the Job's pod on n, which need not be the node that the Job is for.
func (c *Cluster) beginHookJob(j *NodeJob, n *Node) {
	s := &Step{Node: n.Ref, Job: j.Job, Hook: j.request.Hook, Validation: true, pod: j.pod}
	j.step, c.Steps.running = s, append(c.Steps.running, s)
	c.Hooks.JobBegan(s)
	fault, takes := c.chooseHookWork(s.Hook.Stage)
	if s.hung = fault == HookHangs; !s.hung {
		c.whileStepRuns(s, takes, func() { c.endStep(s, fault != HookFails) })
	}
}
