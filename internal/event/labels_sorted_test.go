package event

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// padded returns a large selector: the requirements, and others that every set of labels in these tests meets.
func padded(padding int, requirements ...Requirement) *Selector {
	for i := range padding {
		requirements = append(requirements, Requirement{Key: "b" + strconv.Itoa(i), Operator: DoesNotExist})
	}
	return &Selector{Requirements: requirements}
}

func TestASortedSelectorMatchesWhatTheOriginalDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"a", "b", "c"}
	word := func() string { return words[random.IntN(len(words))] }
	outcomes := map[bool]int{}
	for range 2000 {
		var requirements []Requirement
		for range random.IntN(5) {
			r := Requirement{Key: word(), Operator: []Operator{In, In, NotIn, NotIn, Exists, DoesNotExist}[random.IntN(6)]}
			if r.Operator == In || r.Operator == NotIn {
				r.Values = []string{word(), word()}
			}
			requirements = append(requirements, r)
		}
		labels := slices.DeleteFunc(Labels{{Key: "a", Value: word()}, {Key: "b", Value: word()}, {Key: "c", Value: word()}}, func(Label) bool { return random.IntN(3) == 0 })
		original := padded(largeSelector, requirements...)
		want, sorted := original.Matches(labels), original.SortedIfLarge()
		require.True(t, sorted.Sorted)
		require.Equal(t, want, sorted.Matches(labels), "%v on %v", requirements, labels)
		outcomes[want]++
	}
	require.Greater(t, min(outcomes[true], outcomes[false]), 500)
}

func TestASmallSelectorKeepsItsOrder(t *testing.T) {
	small := padded(3, Requirement{Key: "z", Operator: NotIn, Values: []string{"2", "1"}})
	require.Same(t, small, small.SortedIfLarge())
}

func BenchmarkALargeSelector(b *testing.B) {
	original, labels := padded(100_000), Labels{{Key: "app", Value: "web"}, {Key: "pod-template-hash", Value: "6f7d9c"}}
	for name, s := range map[string]*Selector{"original": original, "sorted": original.SortedIfLarge()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.Matches(labels)
			}
		})
	}
}
