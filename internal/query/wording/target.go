package wording

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// TargetImages returns the images of a target, sorted and without duplicates.
func TargetImages(t event.Target) (images []string) {
	for _, set := range t.DaemonSets {
		images = append(images, set.Images...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// WithImages names a target together with its images, since a hash alone tells people nothing.
func WithImages(target string, images []string) string {
	return target + If(len(images) > 0, " ("+Names(images)+")")
}

func targetText(t event.Target) string {
	return "target " + WithImages(t.Name, TargetImages(t))
}
