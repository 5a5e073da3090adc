package state

import (
	"encoding/binary"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"

	"github.com/rollbook/rollbook/internal/event"
)

// Cohort is rows of a rollout that its waves and topology treat alike. A large fleet has far fewer
// of them than nodes, so waves and domains are counted from these.
type Cohort struct {
	// Row and Node are those of the member that started last. They stand for the others
	// only in what cohortKey reads.
	Row  *event.Progress
	Node *event.Node
	// Domains are indexed as the spec's topology is.
	Domains []string
	Size    int
	// scope is where the members are kept.
	scope string
}

// CohortOf returns the cohort that has only this row.
func CohortOf(spec *event.Spec, row *event.Progress, node *event.Node) *Cohort {
	c := &Cohort{Row: row, Node: node, Size: 1}
	for _, topology := range spec.Topology {
		c.Domains = append(c.Domains, node.Domain(topology.Key))
	}
	return c
}

// PlacementKey returns a text that two nodes share if they are in the same domains and match the same waves.
func PlacementKey(spec *event.Spec, node *event.Node) string {
	var site []byte
	for _, topology := range spec.Topology {
		site = strconv.AppendQuote(site, node.Domain(topology.Key))
	}
	for i := range spec.Waves {
		site = strconv.AppendBool(site, spec.Waves[i].Nodes.Matches(node.Labels))
	}
	return string(site)
}

func cohortKey(spec *event.Spec, row *event.Progress, node *event.Node) string {
	// A wave names the nodes that it waits for, and gives its places by name to those that came without one.
	moved := row.Turn.Digest != ""
	if row.Slot || row.Phase == event.Releasing || moved && (row.Phase != event.Current || row.Turn.Wave == 0 && len(spec.Waves) > 0) {
		return "/" + row.Node
	}
	return fmt.Sprintf("%q %q %q %d %t %t %t %s", row.Phase, row.Reason.Code, row.Turn.Digest, row.Turn.Wave,
		row.OnTarget, row.Unavailable, node.ControlPlane, PlacementKey(spec, node))
}

// Cohorts yields those of a rollout that has waves or topology. The rows that must be told apart
// have one each, and come by name. A row whose node is gone is in none.
func (s *State) Cohorts(rollout string) iter.Seq[*Cohort] { return s.cohorts.In(rollout) }

// Members yields the names of the nodes in one of Cohorts.
func (s *State) Members(c *Cohort) iter.Seq[string] {
	return func(yield func(string) bool) {
		for member := range s.members.In(c.scope) {
			if !yield(member.Row.Node) {
				return
			}
		}
	}
}

// enrol adds a row to its cohort, or with -1 takes it out. The rollout, the row and the node may be nil.
func (s *State) enrol(r *event.Rollout, row *event.Progress, node *event.Node, by int) {
	if r == nil || row == nil || node == nil || !r.Spec.Ordered() {
		return
	}
	key := cohortKey(&r.Spec, row, node)
	scope := strconv.Quote(r.Name) + key
	latestFirst := string(binary.BigEndian.AppendUint64(nil, ^row.Turn.Sequence)) + row.Node
	if by > 0 {
		s.members.Set(scope, latestFirst, CohortOf(&r.Spec, row, node))
	} else {
		s.members.Delete(scope, latestFirst)
	}
	if was := s.cohorts.Get(r.Name, key); was != nil {
		by += was.Size
	}
	for first := range s.members.In(scope) {
		cohort := *first
		cohort.Size, cohort.scope = by, scope
		s.cohorts.Set(r.Name, key, &cohort)
		return
	}
	s.cohorts.Delete(r.Name, key)
}

// regroupRow follows a change of a row. Either may be nil.
func (s *State) regroupRow(rollout, name string, was, is *event.Progress) {
	if r := s.Rollout(rollout); r != nil && r.Spec.Ordered() {
		node := s.Node(name)
		s.enrol(r, was, node, -1)
		s.enrol(r, is, node, 1)
	}
}

// regroupNode follows a change of a node. Either may be nil.
func (s *State) regroupNode(name string, was, is *event.Node) {
	for r := range s.Rollouts.All() {
		if r.Spec.Ordered() {
			row := s.Progress.Get(r.Name, name)
			s.enrol(r, row, was, -1)
			s.enrol(r, row, is, 1)
		}
	}
}

// regroupRollout follows a change of a rollout. Either may be nil.
func (s *State) regroupRollout(name string, was, is *event.Rollout) {
	if was != nil && is != nil && slices.Equal(was.Spec.Topology, is.Spec.Topology) && reflect.DeepEqual(was.Spec.Waves, is.Spec.Waves) {
		return
	}
	// The old spec's keys may mean something else under the new one, so all leave before any joins.
	for row := range s.Progress.In(name) {
		s.enrol(was, row, s.Node(row.Node), -1)
	}
	for row := range s.Progress.In(name) {
		s.enrol(is, row, s.Node(row.Node), 1)
	}
}
