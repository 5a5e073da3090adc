package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// gangs holds each node's last start in a rollout that has gangs.
type gangs struct {
	starts map[rolloutNode]*gangStart
	// domains holds the value that a node had for a topology key with together, when it started.
	domains map[startedIn]string
}

type startedIn struct {
	claim   event.ID
	rollout event.UID
	key     string
}

// gang is a label that pods of workloads.together share or, with ofNodes, the nodes of a topology domain.
type gang struct {
	event.Label
	ofNodes bool
}

// gangStart is a node's start, and the nodes that had to start with it.
type gangStart struct {
	batch uint64
	gangs []gang
	// uncordoned are the other nodes of those gangs, until they have been seen cordoned or no longer belong.
	uncordoned []gangMember
	// hadOthers is set if there were any.
	hadOthers bool
}

type gangMember struct {
	gang gang
	node event.UID
}

func (g gang) has(pod *event.Pod) bool { return g.ofNodes || slices.Contains(pod.Labels, g.Label) }

// gangsOn returns the gangs that the node would be in if it were outdated.
func (c *Checker) gangsOn(r *event.Rollout, n *event.Node) (all []gang) {
	for _, t := range r.Spec.Topology {
		if value := c.domain(n, t.Key); t.Together && value != "" && r.Spec.Mode != event.WhenDrained {
			all = append(all, gang{event.Label{Key: t.Key, Value: value}, true})
		}
	}
	if len(r.Spec.Together) == 0 || r.Spec.Mode != event.Drain {
		return all
	}
	for _, pod := range c.toEvict(r, n.Name) {
		for _, l := range pod.Labels {
			if slices.Contains(r.Spec.Together, l.Key) {
				all = append(all, gang{Label: l})
			}
		}
	}
	return all
}

// isMember reports whether the node, which may be nil, certainly has to go with the gang. One that has failed is repaired alone.
func (c *Checker) isMember(r *event.Rollout, n *event.Node, g gang, view *state.State) bool {
	if n == nil || n.Marks.Skip || hasFailed(n.Marks, r.UID) || !slices.Contains(c.gangsOn(r, n), g) {
		return false
	}
	selected, _ := c.selection(&c.observed, r, n)
	outdated, _ := c.lacksTarget(r, n)
	row := view.Progress.Get(r.Name, n.Name)
	return selected && outdated && row != nil && row.Phase != event.Failed && !n.ClaimLost && row.Reason.Code != event.ClaimLost
}

func (c *Checker) noteGangStart(s nodeStart) {
	r := s.rollout
	delete(c.gangs.starts, s.key())
	for _, t := range r.Spec.Topology {
		if t.Together && !s.holder.Repair {
			c.gangs.domains[startedIn{s.claim, r.UID, t.Key}] = c.domain(s.node, t.Key)
		}
	}
	start := &gangStart{batch: s.batch, gangs: c.gangsOn(r, s.node)}
	if len(start.gangs) == 0 || s.holder.Repair {
		return
	}
	c.gangs.starts[s.key()] = start
	for _, g := range start.gangs {
		if c.hasBegun(s, g) {
			continue
		}
		for _, n := range c.observed.nodes {
			if n.UID != s.node.UID && c.isMember(r, n, g, s.view) {
				start.uncordoned, start.hadOthers = append(start.uncordoned, gangMember{g, n.UID}), true
			}
		}
	}
}

// hasBegun reports whether one of the gang's nodes is still in progress from an earlier start. The gang has then lost a pod already, or is about to.
func (c *Checker) hasBegun(s nodeStart, g gang) bool {
	return slices.ContainsFunc(c.observed.nodes, func(n *event.Node) bool {
		start := c.gangs.starts[rolloutNode{s.rollout.UID, n.UID}]
		// A release counts until its patch is answered, even if the node already shows it.
		row := s.view.Progress.Get(s.rollout.Name, n.Name)
		claimed := c.isClaimedBy(s.rollout, n) || row != nil && row.Phase == event.Releasing && patching(s.view, n.Name)
		return n.UID != s.node.UID && claimed && (start == nil || start.batch < s.batch) &&
			(start != nil && slices.Contains(start.gangs, g) || slices.Contains(c.gangsOn(s.rollout, n), g))
	})
}

// gangsStartAsOne requires that a batch which starts one node of a gang starts them all.
func (c *Checker) gangsStartAsOne(batch uint64) {
	c.eachGangStart(func(r *event.Rollout, n *event.Node, start *gangStart) {
		for _, m := range start.uncordoned {
			if start.batch != batch {
				return
			}
			c.Exercised[startedAsGang] = true
			if other := c.observed.nodes.get(m.node); !c.isClaimedBy(r, other) {
				c.Failf(Together, "%s starts %s without %s, which also has %s=%s", r.Name, n.Name, other.Name, m.gang.Key, m.gang.Value)
			}
		}
	})
}

// followGangs drops the nodes that a gang no longer has to wait for.
func (c *Checker) followGangs(view *state.State) {
	c.eachGangStart(func(r *event.Rollout, _ *event.Node, start *gangStart) {
		start.uncordoned = slices.DeleteFunc(start.uncordoned, func(m gangMember) bool {
			other := c.observed.nodes.get(m.node)
			// A node that is asked for without a cordon gets none.
			return !c.isMember(r, other, m.gang, view) || other.Marks.Cordoned || holdsNodes(r) && !c.observed.newcomersOn(r, other).needCordon()
		})
	})
}

func (c *Checker) eachGangStart(do func(*event.Rollout, *event.Node, *gangStart)) {
	for _, r := range c.observed.rollouts {
		for _, n := range c.observed.nodes {
			if start := c.gangs.starts[rolloutNode{r.UID, n.UID}]; start != nil {
				do(r, n, start)
			}
		}
	}
}

// gangIsCordoned checks an eviction against the nodes that have belonged to the pod's gang ever since its node started.
func (c *Checker) gangIsCordoned(command *event.Command, node *event.Node) {
	start, pod := c.gangs.starts[rolloutNode{command.Holder, node.UID}], c.observed.pods.get(command.Object.UID)
	if h := holder(node.Marks, command.Holder); start == nil || pod == nil || h == nil || h.Mode != event.Drain {
		return
	}
	if start.hadOthers {
		c.Exercised[evictedAsGang] = true
	}
	for _, m := range start.uncordoned {
		if m.gang.has(pod) {
			c.Failf(Together, "%s is to be evicted from %s, though %s has %s=%s too and is not cordoned", pod, node.Name, c.observed.nodes.get(m.node).Name, m.gang.Key, m.gang.Value)
		}
	}
}

// mayFollowGang reports whether the node may have started in another node's turn, which then counts for waves and for oneAtATime.
func (c *Checker) mayFollowGang(r *event.Rollout, n *event.Node) bool {
	return c.gangs.starts[rolloutNode{r.UID, n.UID}] != nil
}

// startsWithOthers reports whether another node that starts in the same batch is in one of the node's gangs.
func (c *Checker) startsWithOthers(s nodeStart) bool {
	start := c.gangs.starts[s.key()]
	return start != nil && slices.ContainsFunc(c.observed.nodes, func(n *event.Node) bool {
		row := s.view.Progress.Get(s.rollout.Name, n.Name)
		return n.UID != s.node.UID && row != nil && row.Phase == event.Cordoning &&
			slices.ContainsFunc(c.gangsOn(s.rollout, n), func(g gang) bool { return slices.Contains(start.gangs, g) })
	})
}

// gangStartsIn reports whether the node has started with a gang in this batch, perhaps after the start that is being checked.
func (c *Checker) gangStartsIn(batch uint64, r *event.Rollout, n *event.Node) bool {
	start := c.gangs.starts[rolloutNode{r.UID, n.UID}]
	return start != nil && start.batch == batch
}
