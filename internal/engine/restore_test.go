package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func (s *stepper) restoresRecorded(inputs ...event.Input) (count int) {
	for _, e := range s.step(inputs...).Batch {
		if _, restored := e.Body.(*event.EtcdRestored); restored {
			count++
		}
	}
	return count
}

func TestOnlyAListWithAnOlderCopyIsASignOfARestore(t *testing.T) {
	list, older, known, newer := event.Input{Listing: event.Nodes}, nodeAt(300, false, false), nodeAt(400, true, false), nodeAt(500, true, true)
	listed := event.Input{Body: &event.View{Kind: event.Nodes, Synced: true}, Listed: map[event.UID]struct{}{nodeRef.UID: {}}}
	gone := event.Input{Body: &event.Gone{Kind: event.Nodes, Ref: nodeRef}, Direct: true}
	replacement := event.Input{Body: &event.Node{Ref: event.Ref{Name: nodeRef.Name, UID: "other"}}, Version: 300}
	for name, c := range map[string]struct {
		inputs   []event.Input
		restores int
	}{
		"an older copy":                    {[]event.Input{list, older}, 1},
		"an older copy with the same fact": {[]event.Input{list, nodeAt(300, true, false)}, 1},
		"a write that was undone":          {[]event.Input{newer, list, known}, 1},
		"a list that first fails":          {[]event.Input{list, {Body: &event.View{Kind: event.Nodes}}, list, older}, 1},
		"the same copy":                    {[]event.Input{list, known}, 0},
		"a write during the list":          {[]event.Input{list, newer, known}, 0},
		"a read that is reported late":     {[]event.Input{newer, list, nodeAt(450, true, true)}, 0},
		"a lagging watch":                  {[]event.Input{older}, 0},
		"a lagging watch after the list":   {[]event.Input{list, known, listed, older}, 0},
		"another kind's list":              {[]event.Input{{Listing: event.Jobs}, older}, 0},
		"a version that is not a number":   {[]event.Input{list, nodeAt(0, true, false)}, 0},
		"another node of the same name":    {[]event.Input{list, replacement}, 0},
		"a read that wrongly found none":   {[]event.Input{gone, list, known}, 0},
	} {
		s := newStepper(t)
		s.step(known)
		assert.Equal(t, c.restores, s.restoresRecorded(c.inputs...), name)
	}
}

func TestARestoreIsRecordedOnceHoweverItIsNoticed(t *testing.T) {
	byLease, byList := []event.Input{{Body: &event.EtcdRestored{}}}, []event.Input{{Listing: event.Nodes}, nodeAt(300, false, false)}
	for name, signs := range map[string][2][]event.Input{"the Lease first": {byLease, byList}, "the list first": {byList, byLease}} {
		s := newStepper(t)
		s.step(nodeAt(400, true, false))
		assert.Equal(t, 1, s.restoresRecorded(signs[0]...), name)
		s.pass(20 * time.Second)
		assert.Zero(t, s.restoresRecorded(signs[1]...), name)
		s.pass(time.Minute)
		assert.Equal(t, 1, s.restoresRecorded(byLease...), "%s: a second restore", name)
	}
}
