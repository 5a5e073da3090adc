package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// metadataKey is the key of a label or of an annotation.
type metadataKey struct{ kind, key string }

// metadata is a node's labels and annotations. It is replaced and never edited, because a backup may share it.
type metadata map[metadataKey]string

func metadataOf(labels, annotations event.Labels) metadata {
	all := metadata{}
	for _, l := range labels {
		all[metadataKey{"label", l.Key}] = l.Value
	}
	for _, a := range annotations {
		if a.Key != event.WhileClaimedKey {
			all[metadataKey{"annotation", a.Key}] = a.Value
		}
	}
	return all
}

// keyHistory is what has happened to a node's labels and annotations.
type keyHistory struct {
	// present is what the node has, and theirs what it would have if only others had written to it.
	present, theirs metadata
	// overridden are the keys that someone has changed since rollbook last did.
	overridden []metadataKey
}

// MetadataChanged checks a node's labels and annotations, before Changed is told of the same change.
func (c *Checker) MetadataChanged(n *event.Node, annotations event.Labels, by *Request) {
	was, now := c.history(n.UID).keys, metadataOf(n.Labels, annotations)
	next := keyHistory{present: now, theirs: metadata{}}
	wanted := map[metadataKey][]string{}
	for _, h := range allHolders(n.Marks) {
		if w := h.WhileClaimed; w != nil {
			for key, value := range metadataOf(w.Labels, w.Annotations) {
				wanted[key] = append(wanted[key], value)
			}
		}
	}
	keys := map[metadataKey]bool{}
	for _, m := range []metadata{was.present, was.theirs, now} {
		for key := range m {
			keys[key] = true
		}
	}
	for key := range wanted {
		keys[key] = true
	}
	var problems []string
	for key := range keys {
		changed := now[key] != was.present[key]
		if next.theirs[key] = was.theirs[key]; changed && by == nil {
			next.theirs[key] = now[key]
		}
		overridden := n.Marks.WhileClaimed != nil && (changed && by == nil || !changed && slices.Contains(was.overridden, key))
		if overridden {
			next.overridden = append(next.overridden, key)
		}
		switch {
		case by == nil || by.state.altered || by.command.Altered != nil || c.history(n.UID).claimTampered && n.Marks.Claim.Equal(by.command.Patch.From.Claim):
		case wanted[key] == nil && now[key] != next.theirs[key]:
			problems = append(problems, "has the "+key.kind+" "+key.key+"="+now[key]+" without a claim that asks for it, and is to have "+next.theirs[key])
		case wanted[key] != nil && !slices.Contains(wanted[key], now[key]) && !overridden:
			problems = append(problems, "is claimed without the "+key.kind+" "+key.key)
		case wanted[key] == nil && changed:
			c.Exercised[valuePutBack] = true
		case wanted[key] == nil && slices.Contains(was.overridden, key):
			c.Exercised[theirValueKept] = true
		}
	}
	if len(problems) > 0 {
		c.Failf(Undone, "%s %s", n.Name, slices.Min(problems))
	}
	c.history(n.UID).keys = next
}

// startHasWhileClaimed ties the claim to the spec, so that MetadataChanged can go by the claim.
func (c *Checker) startHasWhileClaimed(s nodeStart) {
	if !s.holder.WhileClaimed.Equal(s.rollout.Spec.WhileClaimed) {
		c.Failf(Undone, "%s claims %s without its whileClaimed", s.rollout.Name, s.node.Name)
	}
}

// isSentAway reports whether a label of the node's claim keeps the DaemonSet off the node.
func isSentAway(ds *event.DaemonSet, n *event.Node) bool {
	return !selects(ds, n) && slices.ContainsFunc(allHolders(n.Marks), func(h event.Holder) bool {
		return h.WhileClaimed != nil && slices.ContainsFunc(ds.Placement.Terms[0].Labels.Requirements, func(r event.Requirement) bool {
			_, sets := h.WhileClaimed.Labels.Lookup(r.Key)
			return sets
		})
	})
}

// sendsAway reports whether whileClaimed keeps a DaemonSet of the namespace off the node or, with no namespace, any.
func (c *Checker) sendsAway(n *event.Node, namespace string) bool {
	away := slices.ContainsFunc(c.observed.daemonSets, func(ds *event.DaemonSet) bool {
		return (namespace == "" || ds.Namespace == namespace) && isSentAway(ds, n)
	})
	if away {
		c.Exercised[daemonSentAway] = true
	}
	return away
}
