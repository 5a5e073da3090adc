package slim

import (
	"cmp"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/event"
)

// replaced is the annotation rollbook.dev/while-claimed: what whileClaimed has set on the node, and what was there before.
// It is written in the same patch as those labels and annotations, so they can always be put back.
type replaced struct {
	Labels      replacedValues `json:"labels,omitempty"`
	Annotations replacedValues `json:"annotations,omitempty"`
}

type replacedValues map[string]replacedValue

type replacedValue struct {
	Set string `json:"set"`
	// Was is nil if the node did not have the key.
	Was *string `json:"was,omitempty"`
}

// readReplaced returns nothing for a text that rollbook cannot have written.
func readReplaced(n *corev1.Node) (r replaced) {
	text, found := n.Annotations[event.WhileClaimedKey]
	if !found || json.Unmarshal([]byte(text), &r) != nil || checkWhileClaimed(r.set()) != nil {
		return replaced{}
	}
	return r
}

// set returns the values that rollbook has set, or nil.
func (r replaced) set() *event.WhileClaimed {
	if len(r.Labels)+len(r.Annotations) == 0 {
		return nil
	}
	return &event.WhileClaimed{Labels: r.Labels.set(), Annotations: r.Annotations.set()}
}

func (r replacedValues) set() event.Labels {
	byKey := map[string]string{}
	for key, value := range r {
		byKey[key] = value.Set
	}
	return labels(byKey)
}

// WhileClaimedEdits returns the labels and annotations to write, so that the node has those that are wanted and the
// others are put back. A nil value removes its key. wanted may be nil.
func WhileClaimedEdits(n *corev1.Node, wanted *event.WhileClaimed) (labelEdits, annotationEdits map[string]*string) {
	r, wanted := readReplaced(n), cmp.Or(wanted, &event.WhileClaimed{})
	r.Labels, labelEdits = r.Labels.change(n.Labels, wanted.Labels)
	r.Annotations, annotationEdits = r.Annotations.change(n.Annotations, wanted.Annotations)
	annotationEdits[event.WhileClaimedKey] = nil
	if r.set() != nil {
		// Marshalling maps of strings cannot fail.
		text, _ := json.Marshal(r)
		annotationEdits[event.WhileClaimedKey] = new(string(text))
	}
	return labelEdits, annotationEdits
}

// change returns the record and the edits that go from r to wanted, on a node that has the present values.
func (r replacedValues) change(present map[string]string, wanted event.Labels) (next replacedValues, edits entries) {
	next, edits = replacedValues{}, entries{}
	maps.Copy(next, r)
	for key, old := range r {
		if value, found := wanted.Lookup(key); found && value == old.Set {
			continue
		}
		delete(next, key)
		// If someone has changed or removed the key since, that stands.
		if value, found := present[key]; found && value == old.Set {
			edits[key] = old.Was
		}
	}
	for _, w := range wanted {
		if _, done := next[w.Key]; done {
			continue
		}
		was, putBack := edits[w.Key]
		if value, found := present[w.Key]; found && !putBack {
			was = &value
		}
		next[w.Key], edits[w.Key] = replacedValue{Set: w.Value, Was: was}, &w.Value
	}
	return next, edits
}
