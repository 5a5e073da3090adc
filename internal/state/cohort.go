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

// Cohort is a group of a rollout's nodes that are in the same waves, domains and phase. A large cluster
// has far fewer cohorts than nodes, so the totals of waves and domains are added up from cohorts.
type Cohort struct {
	// Row and Node are those of the member that started last. Only the fields
	// that cohortKey reads are the same for the other members.
	Row  *event.Progress
	Node *event.Node
	Position
	Size int
	// scope is the cohort's key in State.members.
	scope string
}

// CohortOf returns the cohort that has only this row.
func CohortOf(spec *event.Spec, row *event.Progress, node *event.Node) *Cohort {
	return &Cohort{Row: row, Node: node, Position: PositionOf(spec, node), Size: 1}
}

// Position is where a node's labels put it in a rollout's topology and waves.
type Position struct {
	// Domains has the node's domain for each entry of spec.topology.
	Domains []string
	// Waves says for each entry of spec.waves whether the node matches it.
	Waves []bool
}

// PositionOf returns the node's position.
func PositionOf(spec *event.Spec, node *event.Node) Position {
	p := Position{make([]string, len(spec.Topology)), make([]bool, len(spec.Waves))}
	for i, topology := range spec.Topology {
		p.Domains[i] = node.Domain(topology.Key)
	}
	for i := range spec.Waves {
		p.Waves[i] = spec.Waves[i].Nodes.Matches(node.Labels)
	}
	return p
}

// Key returns a text that is equal for equal positions.
func (p Position) Key() string {
	var key []byte
	for _, domain := range p.Domains {
		key = strconv.AppendQuote(key, domain)
	}
	for _, matches := range p.Waves {
		key = strconv.AppendBool(key, matches)
	}
	return string(key)
}

func cohortKey(member *Cohort) string {
	row := member.Row
	// Some nodes need a cohort of their own. A wave lists by name the nodes that it waits for.
	// It also fills its places, in order of name, with nodes that reached the target outside any wave.
	// And a node that started with a gang counts for the domains of that gang's first node.
	moved := row.Turn.Digest != ""
	if row.Slot || row.Phase == event.Releasing || moved && (row.Phase != event.Current || row.Turn.Domains != "" || row.Turn.Wave == 0 && len(member.Waves) > 0) {
		return "/" + row.Node
	}
	return fmt.Sprintf("%q %q %q %d %t %t %t %t %t %s", row.Phase, row.Reason.Code, row.Turn.Digest, row.Turn.Wave,
		row.OnTarget, row.Unavailable, row.Failed, row.BrokenBefore, member.Node.ControlPlane, member.Key())
}

// Cohorts yields the cohorts of a rollout that has waves or topology. Nodes that need a cohort
// of their own are sorted by name. A row whose node was deleted is in no cohort.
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

// updateCohort adds a row to its cohort if delta is 1, and removes it if delta is -1. The rollout, the row and the node may be nil.
func (s *State) updateCohort(r *event.Rollout, row *event.Progress, node *event.Node, delta int) {
	if r == nil || row == nil || node == nil || !r.Spec.HasWavesOrTopology() {
		return
	}
	member := CohortOf(&r.Spec, row, node)
	key := cohortKey(member)
	scope := strconv.Quote(r.Name) + key
	latestFirst := string(binary.BigEndian.AppendUint64(nil, ^row.Turn.Sequence)) + row.Node
	if delta > 0 {
		s.members.Set(scope, latestFirst, member)
	} else {
		s.members.Delete(scope, latestFirst)
	}
	if was := s.cohorts.Get(r.Name, key); was != nil {
		delta += was.Size
	}
	for first := range s.members.In(scope) {
		cohort := *first
		cohort.Size, cohort.scope = delta, scope
		s.cohorts.Set(r.Name, key, &cohort)
		return
	}
	s.cohorts.Delete(r.Name, key)
}

// regroupRow updates the cohorts after a row changed. was or is may be nil.
func (s *State) regroupRow(rollout, name string, was, is *event.Progress) {
	if r := s.Rollout(rollout); r != nil && r.Spec.HasWavesOrTopology() {
		node := s.Node(name)
		s.updateCohort(r, was, node, -1)
		s.updateCohort(r, is, node, 1)
	}
}

// regroupNode updates the cohorts after a node changed. was or is may be nil.
func (s *State) regroupNode(name string, was, is *event.Node) {
	for r := range s.Rollouts.All() {
		if r.Spec.HasWavesOrTopology() {
			row := s.Progress.Get(r.Name, name)
			s.updateCohort(r, row, was, -1)
			s.updateCohort(r, row, is, 1)
		}
	}
}

// regroupRollout updates the cohorts after a rollout changed. was or is may be nil.
func (s *State) regroupRollout(name string, was, is *event.Rollout) {
	if was != nil && is != nil && slices.Equal(was.Spec.Topology, is.Spec.Topology) && reflect.DeepEqual(was.Spec.Waves, is.Spec.Waves) {
		return
	}
	// The same key can mean different cohorts in the old and the new spec, so remove all rows before adding any.
	for row := range s.Progress.In(name) {
		s.updateCohort(was, row, s.Node(row.Node), -1)
	}
	for row := range s.Progress.In(name) {
		s.updateCohort(is, row, s.Node(row.Node), 1)
	}
}
