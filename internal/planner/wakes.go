package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// wakes holds when each node has to be visited though no fact has come. A time of 0 means never. They are
// kept in order, because every pass asks for the first, and with waitFor every node of the fleet can have one.
type wakes struct {
	byName map[string]event.Steady
	sorted []wake
}

type wake struct {
	at   event.Steady
	name string
}

func compareWakes(a, b wake) int {
	return cmp.Or(cmp.Compare(a.at, b.at), strings.Compare(a.name, b.name))
}

// set replaces the node's time.
func (w *wakes) set(name string, at event.Steady) {
	was := w.byName[name]
	if was == at {
		return
	}
	if was != 0 {
		i, _ := slices.BinarySearchFunc(w.sorted, wake{was, name}, compareWakes)
		w.sorted = slices.Delete(w.sorted, i, i+1)
		delete(w.byName, name)
	}
	if at != 0 {
		if w.byName == nil {
			w.byName = map[string]event.Steady{}
		}
		i, _ := slices.BinarySearchFunc(w.sorted, wake{at, name}, compareWakes)
		w.sorted, w.byName[name] = slices.Insert(w.sorted, i, wake{at, name}), at
	}
}

// add sets the node's time, unless it has an earlier one.
func (w *wakes) add(name string, at event.Steady) { w.set(name, earlier(w.byName[name], at)) }

// due returns those whose time has come.
func (w *wakes) due(now event.Steady) []wake {
	end, _ := slices.BinarySearchFunc(w.sorted, wake{at: now + 1}, compareWakes)
	return w.sorted[:end]
}

func (w *wakes) first() event.Steady {
	if len(w.sorted) == 0 {
		return 0
	}
	return w.sorted[0].at
}

// earlier returns the earlier of two times, where 0 means never.
func earlier(a, b event.Steady) event.Steady { return min(cmp.Or(a, b), cmp.Or(b, a)) }
