// Package running keeps one goroutine for each open command.
package running

import (
	"context"
	"iter"
	"sync"

	"github.com/rollbook/rollbook/internal/event"
)

// Set is the commands that have been started. The zero value is empty.
type Set struct {
	goroutines sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	// A finished command stays in withdraw until the engine closes it, so that Sync does not start it again.
	withdraw map[event.ID]context.CancelFunc
}

// Sync calls run on a new goroutine for each command that is new, and cancels the context of each
// that is not in open. It does not block.
func (s *Set) Sync(open iter.Seq[*event.Command], run func(wanted context.Context, c *event.Command)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return
	}
	closed := s.withdraw
	s.withdraw = make(map[event.ID]context.CancelFunc, len(closed))
	for c := range open {
		withdraw, known := closed[c.ID]
		if !known {
			var wanted context.Context
			wanted, withdraw = context.WithCancel(context.Background())
			s.goroutines.Go(func() { run(wanted, c) })
		}
		s.withdraw[c.ID] = withdraw
		delete(closed, c.ID)
	}
	for _, withdraw := range closed {
		withdraw()
	}
}

// Stop cancels every command and waits for the goroutines. Sync then starts no more.
func (s *Set) Stop() {
	s.mu.Lock()
	s.stopped = true
	for _, withdraw := range s.withdraw {
		withdraw()
	}
	s.mu.Unlock()
	s.goroutines.Wait()
}
