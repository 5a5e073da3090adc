package event

import (
	"fmt"
	"slices"
	"strings"
)

// WhileClaimed is the labels and annotations that a node has for as long as it is claimed. It has only values from
// a rollout's spec. The values that they replace stay on the node, and do not enter the journal.
type WhileClaimed struct {
	Labels      Labels `cbor:"1,keyasint,omitzero" json:"labels,omitzero"`
	Annotations Labels `cbor:"2,keyasint,omitzero" json:"annotations,omitzero"`
}

// Equal reports whether w and other have the same content. Either may be nil.
func (w *WhileClaimed) Equal(other *WhileClaimed) bool {
	return w == other || w != nil && other != nil && slices.Equal(w.Labels, other.Labels) && slices.Equal(w.Annotations, other.Annotations)
}

// ClashingLabel returns a label to which w and other give different values, or nothing. Either may be nil.
func (w *WhileClaimed) ClashingLabel(other *WhileClaimed) string {
	if w == nil || other == nil {
		return ""
	}
	for _, ours := range w.Labels {
		if theirs, found := other.Labels.Lookup(ours.Key); found && theirs != ours.Value {
			return ours.Key
		}
	}
	return ""
}

// FieldThatReads returns the field that selects or groups nodes by the label with this key, or nothing.
func (s *Spec) FieldThatReads(key string) string {
	if s.NodeSelector.Reads(key) {
		return "nodeSelector"
	}
	if at := slices.IndexFunc(s.Waves, func(w Wave) bool { return w.Nodes.Reads(key) }); at >= 0 {
		return fmt.Sprintf("waves[%d].nodeSelector", at)
	}
	if at := slices.IndexFunc(s.Topology, func(t Topology) bool { return t.Key == key }); at >= 0 {
		return fmt.Sprintf("topology[%d].key", at)
	}
	return ""
}

// WhileClaimed returns what all the claim's holders ask for together, or nil. The first to name a key decides its value. c may be nil.
func (c *Claim) WhileClaimed() *WhileClaimed {
	var all WhileClaimed
	for _, h := range c.AllHolders() {
		if w := h.WhileClaimed; w != nil {
			all.Labels, all.Annotations = withNewKeys(all.Labels, w.Labels), withNewKeys(all.Annotations, w.Annotations)
		}
	}
	if all.Labels == nil && all.Annotations == nil {
		return nil
	}
	return &all
}

func withNewKeys(have, more Labels) Labels {
	all := slices.Concat(have, more)
	slices.SortStableFunc(all, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(all, func(a, b Label) bool { return a.Key == b.Key })
}
