package check

import "github.com/rollbook/rollbook/internal/event"

// references is the credentials and kinds that one rollout names.
type references struct {
	rollout event.UID
	hash    string
}

// ReferencesFound says that all that this copy of a rollout names is there.
func (c *Checker) ReferencesFound(r *event.Rollout) {
	c.found[references{r.UID, r.Spec.References}] = true
}

func (c *Checker) startHasItsReferences(s nodeStart) {
	if r := s.rollout; r.Spec.References != "" && !c.found[references{r.UID, r.Spec.References}] {
		c.Failf(Permitted, "%s starts %s, though its credentials have not been found", r.Name, s.node.Name)
	}
}
