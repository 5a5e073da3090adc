package model

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Requests returns the NodeMaintenance objects.
func (c *Cluster) Requests() []*event.NodeMaintenance { return objectsOf[*event.NodeMaintenance](c) }

// AddRequest creates a NodeMaintenance, and returns its UID.
func (c *Cluster) AddRequest(request event.NodeMaintenance) event.UID {
	request.Ref, request.Generation, request.Created = c.newRef("operators", "request-"+c.nextSerial()), 1, c.clock.WallSeconds()
	c.putObject(&request)
	return request.UID
}

// EditRequest changes a NodeMaintenance, unless that is gone. One that has ended is removed a while later, as its finalizer is.
func (c *Cluster) EditRequest(uid event.UID, edit func(*event.NodeMaintenance)) {
	all := c.Requests()
	at := slices.IndexFunc(all, func(r *event.NodeMaintenance) bool { return r.UID == uid })
	if at < 0 {
		return
	}
	edited := new(*all[at])
	edit(edited)
	edited.Generation++
	if c.putObject(edited); edited.Ended() {
		c.clock.After(c.random.Between(ms, 20*time.Second), func() {
			c.deleteObjects(func(o event.Object) bool { return o == event.Object(edited) })
		})
	}
}

// EndRequest has every requestor be done with a NodeMaintenance.
func (c *Cluster) EndRequest(uid event.UID) {
	c.EditRequest(uid, func(r *event.NodeMaintenance) { r.Deleting, r.OtherRequestors = true, nil })
}

// keepFitForHolds takes out of a maintenance rollout's spec what the CRD refuses there.
func keepFitForHolds(spec *event.Spec) {
	spec.Mode, spec.Waves, spec.Prepare, spec.UpgradeCordoned = event.Drain, nil, nil, true
	spec.Topology = Where(spec.Topology, func(t event.Topology) bool { return t.Together || t.MaxUnavailable.Value > 0 })
	for i := range spec.Topology {
		spec.Topology[i].OneAtATime = false
	}
}
