package slim

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/rollbook/rollbook/internal/event"
)

// recentLabels is a cache like those behind [event.Intern]. Each slot has the last list that hashed to it.
var (
	recentLabels [1 << 12]atomic.Pointer[event.Labels]
	slotSeed     = maphash.MakeSeed()
)

// maxSharedLabels keeps huge lists out of the cache, where they would outlive their pods.
const maxSharedLabels = 64

// podLabels returns a shared list, so that the pods of a workload store their labels once. Separate
// lists would take as much memory as all the rest of the facts.
func podLabels(byKey map[string]string) event.Labels {
	if len(byKey) > maxSharedLabels {
		return labels(byKey)
	}
	var sum uint64
	for key, value := range byKey {
		sum += maphash.Comparable(slotSeed, [2]string{key, value})
	}
	slot := &recentLabels[sum%uint64(len(recentLabels))]
	differs := func(l event.Label) bool {
		value, found := byKey[l.Key]
		return !found || value != l.Value
	}
	if recent := slot.Load(); recent != nil && len(*recent) == len(byKey) && !slices.ContainsFunc(*recent, differs) {
		return *recent
	}
	list := labels(byKey)
	slot.Store(&list)
	return list
}
