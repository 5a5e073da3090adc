package query

import (
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

func describeTarget(t event.Target) (sets []client.DaemonSet) {
	for _, set := range t.DaemonSets {
		sets = append(sets, client.DaemonSet{
			Namespace: set.Namespace, Name: set.Name, UID: string(set.UID),
			Generation: set.Generation, Revision: set.Revision, Images: set.Images,
		})
	}
	return sets
}

// Images returns those of a target's DaemonSets, sorted and each once.
func Images(sets []client.DaemonSet) (images []string) {
	for _, set := range sets {
		images = append(images, set.Images...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

func imagesOf(t event.Target) []string { return Images(describeTarget(t)) }

// WithImages names a target together with its images, since a hash alone tells people nothing.
func WithImages(target string, images []string) string {
	return target + when(len(images) > 0, " ("+Names(images)+")")
}

func targetText(t event.Target) string {
	return "target " + WithImages(t.Name, imagesOf(t))
}
