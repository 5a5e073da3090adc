package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// FirstVersion is the kubelet's on a new node.
const FirstVersion = "v1.33.0"

// Step is one run of a Job's pod, or of the agent, on a node.
type Step struct {
	Node event.Ref
	// Job is empty for the agent.
	Job     event.Job
	Version string
	// Validation is set for a Job that changes nothing on the node: validation.job, prepare.job, or that of a Hook.
	Validation bool
	Hook       event.HookCall
	// ChangedNode is set once the step has changed the node, Succeeded once it has reported success, and Stopped once it has ended.
	ChangedNode, Succeeded, Stopped bool
	// Rebooting is set from when the step has had the node go down until that is back.
	Rebooting bool

	pod  *Pod
	hung bool
}

// Steps configures what steps do, and holds those that are running.
type Steps struct {
	// Verify is what a step changes: the kubelet, the boot, or nothing that shows.
	Verify event.Verify
	// VerifyByVersion overrides Verify for the versions of a second rollout.
	VerifyByVersion map[string]event.Verify
	// Agent is how the nodes' agents answer.
	Agent AgentHabit
	// FaultProbability is the probability that a step fails, hangs, is slow or does nothing, and that its reboot leaves a BootFailure.
	FaultProbability float64
	// Began is called as each step begins.
	Began func(*Step)

	running []*Step
}

// VerifyOf returns what the step changes.
func (all *Steps) VerifyOf(s *Step) event.Verify {
	return cmp.Or(all.VerifyByVersion[s.Version], all.Verify)
}

func (c *Cluster) beginStep(s *Step, n *Node) {
	c.Steps.running = append(c.Steps.running, s)
	c.Steps.Began(s)
	takes, then := c.random.Between(200*ms, 8*time.Second), func() { c.applyStep(s, n) }
	if c.random.Chance(c.Steps.FaultProbability) {
		switch c.random.IntN(6) {
		case 0:
			s.hung = true
			return
		case 1:
			takes = c.random.Between(30*time.Second, 5*time.Minute)
		case 2:
			if !s.Validation && c.Steps.VerifyOf(s) != event.ByStep {
				then = func() { c.endStep(s, true) }
			}
		default:
			then = func() { c.endStep(s, false) }
		}
	}
	c.whileStepRuns(s, takes, then)
}

// whileStepRuns has something happen after a while, unless the step has stopped by then.
func (c *Cluster) whileStepRuns(s *Step, wait time.Duration, do func()) {
	c.clock.After(wait, func() {
		if c.reconcileSteps(); !s.Stopped {
			do()
		}
	})
}

func (c *Cluster) applyStep(s *Step, n *Node) {
	switch verify := c.Steps.VerifyOf(s); {
	case s.Validation || verify == event.ByStep:
		s.ChangedNode = true
		c.endStep(s, true)
	case verify == event.ByReboot || c.random.Chance(0.3):
		c.reboot(s, n)
	default:
		s.ChangedNode = true
		versionChanges := n.Node.Version != s.Version
		c.EditNode(n, func() { n.Node.Version = s.Version })
		c.upgradeControlPlane(s, n)
		exitsAfter := c.random.Between(ms, 15*time.Second)
		// A Job outlasts its work only if the version changes. Otherwise it would look like a Job that hangs, and
		// Steps.FaultProbability already covers that case.
		if s.pod != nil && c.random.Chance(0.2) && versionChanges {
			c.EdgeCaseCounts[jobOutlastsWork]++
			exitsAfter = time.Hour
		}
		c.whileStepRuns(s, exitsAfter, func() { c.endStep(s, true) })
	}
}

// reboot takes the node down. A short one is over before anyone calls the node NotReady, unless its kubelet does.
func (c *Cluster) reboot(s *Step, n *Node) {
	s.Rebooting = true
	if s.pod != nil && c.random.Chance(0.3) {
		c.Fail(s.pod, "exit code 143")
	}
	c.powerCycle(n, c.random.Between(2*time.Second, 70*time.Second), func() {
		s.ChangedNode, s.Rebooting = true, false
		if c.Steps.VerifyOf(s) == event.ByKubelet {
			n.Node.Version = s.Version
		}
		if c.random.Chance(c.Steps.FaultProbability) {
			c.chooseBootFailure(n)
		}
		// A Job's pod looks as it did until the kubelet reports on it.
		c.stopStep(s, s.pod == nil)
		if s.pod == nil {
			c.clock.After(0, func() { c.writeAgentStatus(n, s) })
		}
	})
}

// interruptStep ends a step whose node someone else has taken down.
func (c *Cluster) interruptStep(s *Step, n *Node) {
	c.stopStep(s, false)
	if s.pod == nil {
		c.writeAgentStatus(n, s)
	}
}

// upgradeControlPlane is kubeadm's rewriting of a node's static pods. The kubelet
// replaces the mirror pod of each that has changed, and restarts the others.
func (c *Cluster) upgradeControlPlane(s *Step, n *Node) {
	if n.ControlPlane && c.ServerVersion == FirstVersion && s.Version != FirstVersion {
		c.UpgradeServer(s.Version, false)
	}
	for _, p := range c.PodsOn(n.Name) {
		if p.Mirror && c.random.Chance(0.5) {
			c.EdgeCaseCounts[mirrorReplaced]++
			c.RemovePod(p)
		} else if p.Mirror && p.Ready {
			c.EditPod(p, p.unready)
		}
	}
}

func (c *Cluster) endStep(s *Step, succeeded bool) {
	c.stopStep(s, succeeded)
	if s.pod != nil {
		c.Finish(s.pod)
	} else if n := c.Node(s.Node.Name); n != nil && n.UID == s.Node.UID {
		c.writeAgentStatus(n, s)
	}
}

func (c *Cluster) stopStep(s *Step, succeeded bool) {
	s.Stopped, s.Succeeded, c.Steps.running = true, succeeded, without(c.Steps.running, s)
	c.Resync()
}

// reconcileSteps stops the steps whose pod has ended, or whose node is gone. Nothing stops a reboot.
func (c *Cluster) reconcileSteps() {
	for _, s := range c.Steps.running {
		n := c.Node(s.Node.Name)
		if !s.Rebooting && (n == nil || n.UID != s.Node.UID || s.pod != nil && (s.pod.Finished || !slices.Contains(c.Pods, s.pod))) {
			c.endStep(s, false)
		}
	}
}

// FailHungSteps ends the steps that would never end.
func (c *Cluster) FailHungSteps() {
	for _, s := range c.Steps.running {
		if s.hung {
			c.endStep(s, false)
		}
	}
}
