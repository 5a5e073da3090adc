package model

import (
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
	Job        event.Job
	Version    string
	Validation bool
	// Worked is set once the node has been changed, Succeeded once the step has said so, and Over once it has stopped.
	Worked, Succeeded, Over bool
	// Rebooting is set from when the step has had the node go down until that is back.
	Rebooting bool

	pod  *Pod
	hung bool
}

// Steps says what steps do, and who hears of them.
type Steps struct {
	// Verify is what a step changes: the kubelet, the boot, or nothing that shows.
	Verify event.Verify
	// Trouble is the odds that a step fails, hangs, is slow or does nothing, and that its reboot does damage.
	Trouble float64
	// Began is told of each step.
	Began func(*Step)

	running []*Step
}

func (c *Cluster) begin(s *Step, n *Node) {
	c.Steps.running = append(c.Steps.running, s)
	c.Steps.Began(s)
	takes, then := c.dice.Between(200*ms, 8*time.Second), func() { c.work(s, n) }
	if c.dice.Chance(c.Steps.Trouble) {
		switch c.dice.IntN(6) {
		case 0:
			s.hung = true
			return
		case 1:
			takes = c.dice.Between(30*time.Second, 5*time.Minute)
		case 2:
			if !s.Validation && c.Steps.Verify != event.ByStep {
				then = func() { c.end(s, true) }
			}
		default:
			then = func() { c.end(s, false) }
		}
	}
	c.during(s, takes, then)
}

// during has something happen after a while, unless the step has stopped by then.
func (c *Cluster) during(s *Step, wait time.Duration, do func()) {
	c.clock.After(wait, func() {
		if c.reconcileSteps(); !s.Over {
			do()
		}
	})
}

func (c *Cluster) work(s *Step, n *Node) {
	switch verify := c.Steps.Verify; {
	case s.Validation || verify == event.ByStep:
		s.Worked = true
		c.end(s, true)
	case verify == event.ByReboot || c.dice.Chance(0.3):
		c.reboot(s, n)
	default:
		s.Worked = true
		shows := n.Node.Version != s.Version
		c.EditNode(n, func() { n.Node.Version = s.Version })
		c.upgradeControlPlane(s, n)
		lingers := c.dice.Between(ms, 15*time.Second)
		// Only if the version changes. Otherwise this Job would look like one that hangs, which Steps.Trouble covers.
		if s.pod != nil && c.dice.Chance(0.2) && shows {
			c.Tally[jobLingers]++
			lingers = time.Hour
		}
		c.during(s, lingers, func() { c.end(s, true) })
	}
}

// reboot takes the node down. A short one is over before anyone calls the node NotReady, unless its kubelet does.
func (c *Cluster) reboot(s *Step, n *Node) {
	s.Rebooting = true
	if s.pod != nil && c.dice.Chance(0.3) {
		c.Fail(s.pod, "exit code 143")
	}
	c.powerCycle(n, c.dice.Between(2*time.Second, 70*time.Second), func() {
		s.Worked, s.Rebooting = true, false
		if c.Steps.Verify == event.ByKubelet {
			n.Node.Version = s.Version
		}
		if c.dice.Chance(c.Steps.Trouble) {
			c.damage(n)
		}
		// A Job's pod looks as it did until the kubelet reports on it.
		c.stop(s, s.pod == nil)
		if s.pod == nil {
			c.clock.After(0, func() { c.answer(n, s) })
		}
	})
}

// interrupt ends a step whose node someone else has taken down.
func (c *Cluster) interrupt(s *Step, n *Node) {
	c.stop(s, false)
	if s.pod == nil {
		c.answer(n, s)
	}
}

// upgradeControlPlane is kubeadm's rewriting of a node's static pods. The kubelet
// replaces the mirror pod of each that has changed, and restarts the others.
func (c *Cluster) upgradeControlPlane(s *Step, n *Node) {
	if n.ControlPlane && c.ServerVersion == FirstVersion && s.Version != FirstVersion {
		c.UpgradeServer(s.Version, false)
	}
	for _, p := range c.PodsOn(n.Name) {
		if p.Mirror && c.dice.Chance(0.5) {
			c.Tally[mirrorReplaced]++
			c.RemovePod(p)
		} else if p.Mirror && p.Ready {
			c.EditPod(p, p.unready)
		}
	}
}

func (c *Cluster) end(s *Step, succeeded bool) {
	c.stop(s, succeeded)
	if s.pod != nil {
		c.Finish(s.pod)
	} else if n := c.Node(s.Node.Name); n != nil && n.UID == s.Node.UID {
		c.answer(n, s)
	}
}

func (c *Cluster) stop(s *Step, succeeded bool) {
	s.Over, s.Succeeded, c.Steps.running = true, succeeded, without(c.Steps.running, s)
	c.Stir()
}

// reconcileSteps stops the steps whose pod has ended, or whose node is gone. Nothing stops a reboot.
func (c *Cluster) reconcileSteps() {
	for _, s := range c.Steps.running {
		n := c.Node(s.Node.Name)
		if !s.Rebooting && (n == nil || n.UID != s.Node.UID || s.pod != nil && (s.pod.Finished || !slices.Contains(c.Pods, s.pod))) {
			c.end(s, false)
		}
	}
}

// FailHungSteps ends the steps that would never end.
func (c *Cluster) FailHungSteps() {
	for _, s := range c.Steps.running {
		if s.hung {
			c.end(s, false)
		}
	}
}
