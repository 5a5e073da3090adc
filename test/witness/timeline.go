package witness

import (
	"slices"
	"sort"
	"time"
)

// A timeline is the versions of one object.
type timeline[T any] []Version[T]

// A window is the time before an action during which rollbook's watches may have been behind. rollbook could have acted on any
// state in it. It ends just before the action's own revision.
type window struct {
	from     time.Time
	revision int64
}

// before returns the versions older than the revision.
func (t timeline[T]) before(revision int64) timeline[T] {
	return t[:sort.Search(len(t), func(i int) bool { return t[i].Revision >= revision })]
}

// at returns the object as it was just before the revision.
func (t timeline[T]) at(revision int64) (object T, exists bool) {
	if t = t.before(revision); len(t) == 0 || t[len(t)-1].Gone {
		return object, false
	}
	return t[len(t)-1].Object, true
}

// during returns the versions that were current at some time in the window, and whether the object existed for all of it.
func (t timeline[T]) during(w window) (objects []T, throughout bool) {
	throughout = true
	for _, v := range slices.Backward(t.before(w.revision)) {
		if v.Gone {
			throughout = false
		} else {
			objects = append(objects, v.Object)
		}
		if !v.Seen.After(w.from) {
			return objects, throughout
		}
	}
	return objects, false
}

// ever reports whether the condition was true at some time in the window, so that rollbook could have believed it.
func (t timeline[T]) ever(w window, condition func(T) bool) bool {
	objects, _ := t.during(w)
	return slices.ContainsFunc(objects, condition)
}

// always reports whether the condition was true for the whole window, so that rollbook must have known it.
func (t timeline[T]) always(w window, condition func(T) bool) bool {
	objects, throughout := t.during(w)
	return throughout && every(objects, condition)
}

// streak returns the latest versions, going back for as long as the condition is true.
func (t timeline[T]) streak(condition func(T) bool) timeline[T] {
	start := len(t)
	for start > 0 && !t[start-1].Gone && condition(t[start-1].Object) {
		start--
	}
	return t[start:]
}

// anyVersion reports whether the condition is true of any version.
func (t timeline[T]) anyVersion(condition func(T) bool) bool {
	return slices.ContainsFunc(t, func(v Version[T]) bool { return condition(v.Object) })
}

func (t timeline[T]) last() T { return t[len(t)-1].Object }

func every[T any](items []T, condition func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !condition(item) })
}

// timelines splits versions by key, in the order in which the keys first appear.
func timelines[T any, K comparable](versions []Version[T], key func(T) K) []timeline[T] {
	index := map[K]int{}
	var all []timeline[T]
	for _, v := range versions {
		k := key(v.Object)
		if _, ok := index[k]; !ok {
			index[k] = len(all)
			all = append(all, nil)
		}
		all[index[k]] = append(all[index[k]], v)
	}
	return all
}
