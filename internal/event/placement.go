package event

import "slices"

// Placement is the part of a pod template that says which nodes get a pod.
type Placement struct {
	// Terms are alternatives: a node must match one.
	Terms []Term `cbor:"1,keyasint,omitzero" json:"terms,omitzero"`
	// Tolerations include those that the DaemonSet controller adds.
	Tolerations []Toleration `cbor:"2,keyasint,omitzero" json:"tolerations,omitzero"`
	// Common must match as well. It has the template's nodeSelector and nodeName if the Terms come from
	// its affinity, because a copy in each term would make the fact as large as the product of the two.
	Common Term `cbor:"3,keyasint,omitzero" json:"common,omitzero"`
}

// Term selects nodes by their labels and their name.
type Term struct {
	Labels Selector      `cbor:"1,keyasint,omitzero" json:"labels,omitzero"`
	Name   []Requirement `cbor:"2,keyasint,omitzero" json:"name,omitzero"`
}

// Toleration is a pod's toleration. An empty key or effect matches all.
type Toleration struct {
	Key      string `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	Value    string `cbor:"2,keyasint,omitzero" json:"value,omitzero"`
	AnyValue bool   `cbor:"3,keyasint,omitzero" json:"anyValue,omitzero"`
	Effect   string `cbor:"4,keyasint,omitzero" json:"effect,omitzero"`
}

// Selects reports whether the node matches the template's selector and affinity. It ignores taints.
func (p Placement) Selects(n *Node) bool {
	matches := func(t Term) bool {
		return t.Labels.Matches(n.Labels) &&
			!slices.ContainsFunc(t.Name, func(r Requirement) bool { return !r.metBy(n.Name, true) })
	}
	return matches(p.Common) && slices.ContainsFunc(p.Terms, matches)
}

// Reads reports whether a node's label with this key has a say in whether the node is selected.
func (p Placement) Reads(key string) bool {
	return p.Common.Labels.Reads(key) || slices.ContainsFunc(p.Terms, func(t Term) bool { return t.Labels.Reads(key) })
}

// Ignoring returns the placement without its requirements on the keys of these labels.
func (p Placement) Ignoring(labels Labels) Placement {
	relax := func(t Term) Term {
		t.Labels.Requirements = slices.DeleteFunc(slices.Clone(t.Labels.Requirements), func(r Requirement) bool {
			_, ignored := labels.Lookup(r.Key)
			return ignored
		})
		return t
	}
	relaxed := Placement{Common: relax(p.Common), Tolerations: p.Tolerations}
	for _, t := range p.Terms {
		relaxed.Terms = append(relaxed.Terms, relax(t))
	}
	return relaxed
}

// Untolerated returns the first of the node's taints that keeps a new pod off it.
func (p Placement) Untolerated(n *Node) (Taint, bool) {
	for _, taint := range n.Taints {
		if taint.Effect != "PreferNoSchedule" && !slices.ContainsFunc(p.Tolerations, taint.ToleratedBy) {
			return taint, true
		}
	}
	return Taint{}, false
}

// FitsWhenUp reports whether the node should have a pod. It ignores the taints that only mean that the node is down.
func (p Placement) FitsWhenUp(n *Node) bool {
	return p.Selects(n) && !slices.ContainsFunc(n.Taints, func(t Taint) bool {
		return t.Effect != "PreferNoSchedule" && !t.MeansNodeDown() && !slices.ContainsFunc(p.Tolerations, t.ToleratedBy)
	})
}

// MeansNodeDown reports whether the taint comes from an outage, as opposed to reserving the node for some purpose.
func (t Taint) MeansNodeDown() bool {
	switch t.Key {
	case "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable", "node.kubernetes.io/network-unavailable",
		"node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown", "node.cilium.io/agent-not-ready":
		return true
	}
	return false
}

// ToleratedBy reports whether o tolerates the taint.
func (t Taint) ToleratedBy(o Toleration) bool {
	return (o.Effect == "" || o.Effect == t.Effect) && (o.Key == "" || o.Key == t.Key) && (o.AnyValue || o.Value == t.Value)
}

// WouldSchedule reports whether the DaemonSet would create a pod on the node if it had none there.
func (d *DaemonSet) WouldSchedule(n *Node) bool {
	if d.Deleting || !d.Placement.Selects(n) {
		return false
	}
	_, repelled := d.Placement.Untolerated(n)
	return !repelled
}
