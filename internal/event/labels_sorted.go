package event

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// largeSelector is the number of requirements and values from which a selector is sorted.
const largeSelector = 100

// SortedIfLarge returns an equivalent label selector whose cost in Matches depends on the labels, and hardly on its own size.
// A PodDisruptionBudget is matched against each pod of its namespace in every visit, and can have over 100,000 requirements.
//
// The result has one requirement for each key and operator, with sorted values. Those that need
// their label to be present come first, and each of the two parts is sorted by key.
func (s *Selector) SortedIfLarge() *Selector {
	if s == nil || s.size() < largeSelector {
		return s
	}
	all := slices.Clone(s.Requirements)
	slices.SortFunc(all, compareRequirements)
	var merged []Requirement
	for _, r := range all {
		r.Values = sortedValues(r.Values)
		switch last := len(merged) - 1; {
		case last < 0 || compareRequirements(merged[last], r) != 0:
			merged = append(merged, r)
		case r.Operator == In:
			merged[last].Values = slices.DeleteFunc(merged[last].Values, func(value string) bool { return !r.hasSorted(value) })
		default:
			merged[last].Values = append(merged[last].Values, r.Values...)
		}
	}
	for i := range merged {
		merged[i].Values = sortedValues(merged[i].Values)
	}
	return &Selector{Requirements: merged, Sorted: true}
}

func (s *Selector) size() int {
	size := len(s.Requirements)
	for _, r := range s.Requirements {
		size += len(r.Values)
	}
	return size
}

// sortedValues returns a sorted copy without duplicates, or nil.
func sortedValues(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func compareRequirements(a, b Requirement) int {
	switch {
	case a.metIfAbsent() == b.metIfAbsent():
		return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(a.Operator, b.Operator))
	case a.metIfAbsent():
		return 1
	}
	return -1
}

func (r Requirement) metIfAbsent() bool { return r.Operator == NotIn || r.Operator == DoesNotExist }

func (r Requirement) hasSorted(value string) bool {
	_, found := slices.BinarySearch(r.Values, value)
	return found
}

func (s *Selector) matchesSorted(labels Labels) bool {
	split := sort.Search(len(s.Requirements), func(i int) bool { return s.Requirements[i].metIfAbsent() })
	needed, excluded := s.Requirements[:split], s.Requirements[split:]
	// This loop is short, because it ends at the first key that the labels lack.
	for _, r := range needed {
		if value, present := labels.Lookup(r.Key); !present || r.Operator != Exists && !r.hasSorted(value) {
			return false
		}
	}
	for _, label := range labels {
		i := sort.Search(len(excluded), func(i int) bool { return excluded[i].Key >= label.Key })
		for ; i < len(excluded) && excluded[i].Key == label.Key; i++ {
			if excluded[i].Operator == DoesNotExist || excluded[i].hasSorted(label.Value) {
				return false
			}
		}
	}
	return true
}
