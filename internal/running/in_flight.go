package running

import (
	"maps"
	"slices"
	"sync"
)

// InFlight tracks work that has begun and not ended. Unlike a WaitGroup, it can wait for the work that is in flight now
// while more keeps beginning. The zero value has none.
type InFlight struct {
	mu   sync.Mutex
	work map[chan struct{}]struct{}
}

// Do runs one piece of work.
func (f *InFlight) Do(work func()) {
	done := make(chan struct{})
	f.mu.Lock()
	if f.work == nil {
		f.work = map[chan struct{}]struct{}{}
	}
	f.work[done] = struct{}{}
	f.mu.Unlock()

	work()

	f.mu.Lock()
	delete(f.work, done)
	f.mu.Unlock()
	close(done)
}

// Wait returns once all the work that began before the call has ended.
func (f *InFlight) Wait() {
	f.mu.Lock()
	begun := slices.Collect(maps.Keys(f.work))
	f.mu.Unlock()
	for _, done := range begun {
		<-done
	}
}
