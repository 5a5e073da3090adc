package model

import (
	"math/rand/v2"
	"time"
)

// Random is the only source of randomness in a simulation.
type Random struct{ *rand.Rand }

// NewRandom returns the source of randomness for a seed.
func NewRandom(seed uint64) Random { return NewStream(seed, "") }

// NewStream returns another source for the same seed, so that a choice can be added without changing the others.
func NewStream(seed uint64, name string) Random {
	var key [32]byte
	copy(key[8:], name)
	for i := range 8 {
		key[i] = byte(seed >> (8 * i))
	}
	return Random{rand.New(rand.NewChaCha8(key))}
}

// Chance is true with probability p.
func (r Random) Chance(p float64) bool { return p > 0 && r.Float64() < p }

// Between returns a time from low to high that is most often near low, as latencies are.
func (r Random) Between(low, high time.Duration) time.Duration {
	f := r.Float64()
	return low + time.Duration(f*f*float64(high-low))
}

// Pick returns one of the choices, or the zero value if there is none.
func Pick[T any](r Random, choices ...T) (picked T) {
	if len(choices) == 0 {
		return picked
	}
	return choices[r.IntN(len(choices))]
}

// Where returns the items that meet a condition.
func Where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
