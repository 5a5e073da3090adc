package event

import (
	"hash/maphash"
	"sync/atomic"
)

// The pods of a large cluster repeat the same few strings and labels. These caches let them share
// one copy, which nearly halves the state that a restart rebuilds at 150,000 pods: without them it
// is 205 MiB, and the process exceeds its target of 300 MiB.
//
// Each slot has the last value that hashed to it. The package unique would forget
// its values at every garbage collection, and a long list of pods has one every few pages.
var (
	stringCache [1 << 15]atomic.Pointer[string]
	labelCache  [1 << 12]atomic.Pointer[cachedLabels]
	cacheSeed   = maphash.MakeSeed()
)

// Larger values are not cached, because they would stay in memory long after their objects have gone.
const (
	maxCachedString = 512
	maxCachedLabels = 4 << 10
)

type cachedLabels struct {
	encoded string
	labels  Labels
}

// Intern returns a string equal to s, which shares its memory with earlier ones if it can.
func Intern(s string) string {
	if len(s) > maxCachedString {
		return s
	}
	slot := &stringCache[maphash.String(cacheSeed, s)%uint64(len(stringCache))]
	if cached := slot.Load(); cached != nil && *cached == s {
		return *cached
	}
	slot.Store(new(s))
	return s
}

// UnmarshalCBOR decodes labels, or reuses the list that the same bytes gave earlier.
func (l *Labels) UnmarshalCBOR(data []byte) error {
	slot := &labelCache[maphash.Bytes(cacheSeed, data)%uint64(len(labelCache))]
	if cached := slot.Load(); cached != nil && cached.encoded == string(data) {
		*l = cached.labels
		return nil
	}
	var labels []Label
	if err := decoder.Unmarshal(data, &labels); err != nil {
		return err
	}
	for i, label := range labels {
		labels[i] = Label{Key: Intern(label.Key), Value: Intern(label.Value)}
	}
	*l = labels
	if len(data) <= maxCachedLabels {
		slot.Store(&cachedLabels{string(data), labels})
	}
	return nil
}

// intern shares the strings that a decoded pod has in common with many others.
func (p *Pod) intern() {
	p.Namespace, p.Node, p.Controller = Intern(p.Namespace), Intern(p.Node), Intern(p.Controller)
	p.DaemonSet, p.Revision = UID(Intern(string(p.DaemonSet))), Intern(p.Revision)
	p.Owner = Owner(Intern(string(p.Owner)))
}
