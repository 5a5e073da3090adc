package model

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// SetRelease sets a label on the DaemonSet itself, which no rollout selects by. Its generation stays as it is.
func (c *Cluster) SetRelease(d *DaemonSet, release string) {
	d.Labels = slices.Concat(slices.DeleteFunc(slices.Clone(d.Labels), func(l event.Label) bool { return l.Key == "release" }), label("release", release))
	c.publish(d.input())
}
