package sim

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/test/sim/check"
)

// Sweep is a range of seeds to run.
type Sweep struct {
	From, Seeds uint64
	Workers     int
	// MaxFailures ends the sweep early. With 0 it runs every seed.
	MaxFailures int
	// Timeout is how much real time one seed may take. With 0 it is DefaultTimeout.
	Timeout time.Duration
	Options Options
	// Each, if set, is called with every result as it arrives. The calls do not overlap.
	Each func(Result)
}

// Summary is the outcome of a sweep.
type Summary struct {
	Seeds, Events int
	Coverage      Coverage
	// Failures are in the order of their seeds.
	Failures []Result
}

// One seed in rerunEvery is run twice, to check that its digests are the same.
const rerunEvery = 25

// DefaultTimeout is how long, in real time, a seed of a few milliseconds may take on a busy machine.
const DefaultTimeout = 30 * time.Second

// Run runs the seeds in parallel.
func (s Sweep) Run() Summary {
	summary := Summary{Coverage: Coverage{}}
	var (
		taken   atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	for range max(s.Workers, 1) {
		workers.Go(func() {
			for n := taken.Add(1); n <= s.Seeds; n = taken.Add(1) {
				result := s.runSeed(s.From + n - 1)
				mu.Lock()
				summary.add(result)
				if s.Each != nil {
					s.Each(result)
				}
				enough := s.MaxFailures > 0 && len(summary.Failures) >= s.MaxFailures
				mu.Unlock()
				if enough {
					return
				}
			}
		})
	}
	workers.Wait()
	slices.SortFunc(summary.Failures, func(a, b Result) int { return cmp.Compare(a.Seed, b.Seed) })
	return summary
}

func (s Sweep) runSeed(seed uint64) Result {
	timeout := cmp.Or(s.Timeout, DefaultTimeout)
	// A planner that loops forever never returns to the simulator, so only a real timer can stop it before it fills the memory.
	watchdog := time.AfterFunc(timeout, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("Progress is broken: seed %d has hung for %v", seed, timeout))
	})
	defer watchdog.Stop()
	result := Run(seed, s.Options)
	if result.Violation == nil && seed%rerunEvery == 0 {
		if again := Run(seed, s.Options); again.Digest != result.Digest || again.ExplanationDigest != result.ExplanationDigest {
			detail := fmt.Sprintf("one run has the digests %x and %x, and the next %x and %x",
				result.Digest, result.ExplanationDigest, again.Digest, again.ExplanationDigest)
			result.Violation = &check.Violation{Promise: check.Reproducible, Detail: detail}
		}
	}
	return result
}

func (s *Summary) add(r Result) {
	s.Seeds++
	s.Events += r.Events
	s.Coverage.add(r.Coverage)
	if r.Violation != nil {
		s.Failures = append(s.Failures, r)
	}
}
