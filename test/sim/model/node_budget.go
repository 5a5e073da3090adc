package model

import "github.com/rollbook/rollbook/internal/event"

// NodeBudgets returns them all, in the order of their last edits.
func (c *Cluster) NodeBudgets() []*event.NodeBudget { return objectsOf[*event.NodeBudget](c) }

// ApplyNodeBudget creates a NodeBudget, or replaces the spec of the one that has this name.
func (c *Cluster) ApplyNodeBudget(name string, spec event.NodeBudget) {
	if old := named(c.NodeBudgets(), "", name); old != nil {
		spec.Ref, spec.Generation = old.Ref, old.Generation+1
	} else {
		spec.Ref, spec.Generation = c.newRef("", name), 1
	}
	c.putObject(&spec)
}

// DeleteNodeBudget deletes the NodeBudget of this name, if there is one.
func (c *Cluster) DeleteNodeBudget(name string) {
	c.deleteObjects(func(o event.Object) bool { return o.Kind() == event.NodeBudgets && o.Identity().Name == name })
}

func objectsOf[T event.Object](c *Cluster) (all []T) {
	for _, o := range c.otherObjects {
		if typed, is := o.(T); is {
			all = append(all, typed)
		}
	}
	return all
}
