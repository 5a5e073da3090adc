package slim

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/rollbook/rollbook/internal/event"
)

// These caches deduplicate values. Each slot has the last value that hashed to it. Package unique would not
// do, because it forgets values at every garbage collection, and one happens every few pages of a long list.
var (
	recentTexts  [1 << 15]atomic.Pointer[string]
	recentLabels [1 << 12]atomic.Pointer[event.Labels]
	slotSeed     = maphash.MakeSeed()
)

// intern returns a shared copy of s, so that many pods with the same string store it once.
func intern(s string) string {
	slot := &recentTexts[maphash.String(slotSeed, s)%uint64(len(recentTexts))]
	if recent := slot.Load(); recent != nil && *recent == s {
		return *recent
	}
	slot.Store(new(s))
	return s
}

// podLabels returns a shared list, so that the pods of a workload store their labels once. Separate
// lists would take as much memory as all the rest of the facts.
func podLabels(byKey map[string]string) event.Labels {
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
