package model

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Rollout is a NodeRollout.
type Rollout struct {
	event.Rollout
	Version uint64
}

func (r *Rollout) input() event.Input { return event.Input{Body: new(r.Rollout), Version: r.Version} }

// Rollout returns the rollout of this name, or nil.
func (c *Cluster) Rollout(name string) *Rollout { return named(c.Rollouts, "", name) }

// AddRollout creates a rollout.
func (c *Cluster) AddRollout(name string, spec event.Spec) *Rollout {
	r := &Rollout{Rollout: event.Rollout{Ref: c.newRef("", name), Created: c.clock.WallSeconds()}}
	c.Rollouts = append(c.Rollouts, r)
	c.EditRollout(r, func(s *event.Spec) { *s = spec })
	return r
}

// EditRollout changes a rollout's spec.
func (c *Cluster) EditRollout(r *Rollout, edit func(*event.Spec)) {
	if edit(&r.Spec); r.Spec.Maintenance != nil {
		keepFitForHolds(&r.Spec)
	}
	if v := r.Spec.Version; v != nil && v.SkipNewNodes {
		// One field manager makes every edit.
		r.Spec.Version = new(*v)
		r.Spec.Version.WrittenAt = c.clock.WallSeconds()
	}
	r.Generation++
	c.storeRollout(r)
}

// Annotate changes the promote and abort requests on a rollout. stamp is different each time.
func (c *Cluster) Annotate(r *Rollout, edit func(controls *event.ControlRequests, stamp string)) {
	edit(&r.Controls, c.nextSerial())
	c.storeRollout(r)
}

// DeleteRollout deletes a rollout, as soon as its finalizer lets it. With force, a person removes that.
func (c *Cluster) DeleteRollout(r *Rollout, force bool) {
	if !r.Deleting {
		r.Generation++
	}
	r.Deleting, r.HasFinalizer = true, r.HasFinalizer && !force
	c.storeRollout(r)
}

// DropFinalizer removes rollbook's finalizer, as a tool does that replaces the whole object.
func (c *Cluster) DropFinalizer(r *Rollout) {
	r.HasFinalizer = false
	c.storeRollout(r)
}

func (c *Cluster) storeRollout(r *Rollout) {
	r.Version = c.nextVersion()
	switch {
	case !slices.Contains(c.Rollouts, r):
	case r.Deleting && !r.HasFinalizer:
		c.Rollouts = without(c.Rollouts, r)
		c.publishGone(&r.Rollout, r.Version)
	default:
		c.publish(r.input())
	}
}
