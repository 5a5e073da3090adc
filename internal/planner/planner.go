package planner

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Planner remembers which nodes need another look. All that it holds is derived
// from the state, so a new Planner decides the same, only with more work.
type Planner struct {
	// everything is set when a fact may have changed any node.
	everything bool
	// cause is the latest fact. dirty holds, for each node, the fact that touched it;
	// the empty name stands for the rollouts as a whole.
	cause     uint64
	dirty     map[string]uint64
	wakes     map[string]event.Steady
	followers map[topic]map[string]struct{}
	scopes    []*scope
}

// topic is facts that a visit looked at besides its own node's: those of a kind
// in a namespace or, with a name, one object.
type topic struct {
	kind            event.Kind
	namespace, name string
}

// controlPlane is the topic of all that can change the health or the version of a control-plane node.
var controlPlane = topic{kind: event.Nodes}

// New returns a planner whose first Decide looks at everything.
func New() *Planner {
	return &Planner{
		everything: true,
		dirty:      map[string]uint64{},
		wakes:      map[string]event.Steady{},
		followers:  map[topic]map[string]struct{}{},
	}
}

// Notice tells the planner of a fact or a result.
func (p *Planner) Notice(e event.Event) {
	p.cause = e.Sequence
	switch b := e.Body.(type) {
	case *event.Pod:
		p.dirty[b.Node] = e.Sequence
		p.notify(topic{event.Pods, b.Namespace, b.Name})
		if b.Mirror {
			p.notify(controlPlane)
		}
	case *event.Job:
		p.dirty[b.Node.Name] = e.Sequence
	case event.Object:
		p.noticeObject(b.Kind(), b.Identity())
	case *event.Gone:
		if b.Kind == event.Pods || b.Kind == event.Jobs {
			p.dirty[b.Node] = e.Sequence
			p.notify(controlPlane)
		} else {
			p.noticeObject(b.Kind, b.Ref)
		}
	case *event.Result:
		p.dirty[b.Node] = e.Sequence
		p.everything = p.everything || b.Action == event.CheckJobs
		if b.Action == event.CheckGates {
			p.notify(gateRounds)
		}
	case *event.TimeReached:
	default:
		p.everything = true
	}
}

func (p *Planner) noticeObject(kind event.Kind, ref event.Ref) {
	switch kind {
	case event.Nodes:
		p.dirty[ref.Name] = p.cause
		for _, sc := range p.scopes {
			sc.layout = nil
		}
		p.notify(controlPlane)
	case event.Budgets, event.CreateFailures, event.ResourceClaims:
		// It may change which node starts next, though no node follows it.
		p.touch("")
		p.notify(topic{kind, ref.Namespace, ""})
		p.notify(topic{kind, ref.Namespace, ref.Name})
	default:
		p.everything = true
	}
}

func (p *Planner) notify(t topic) {
	for node := range p.followers[t] {
		p.touch(node)
	}
	delete(p.followers, t)
}

// pass is one call of Decide.
type pass struct {
	*Planner
	s      *state.State
	record func(cause uint64, b event.Body)
	// visited holds the latest visits to each node that this pass looked at.
	visited map[string]*stop
}

// stop is a node's visits, one for each scope.
type stop struct {
	cause  uint64
	visits []*visit
}

// Decide emits the decisions and commands that follow from s, until nothing
// more follows. record must fold each into s before it returns. The result is
// when to call again though no fact has come, or 0.
func (p *Planner) Decide(s *state.State, record func(cause uint64, b event.Body)) event.Steady {
	d := &pass{Planner: p, s: s, record: record, visited: map[string]*stop{}}
	if !s.Synced() {
		d.reportForbiddenViews()
		return 0
	}
	for node, at := range p.wakes {
		if at <= s.Steady {
			p.touch(node)
		}
	}
	if p.everything || len(p.scopes) > 0 && p.scopes[0].server != hostedVersion(s) {
		d.rescope()
	} else if len(p.dirty) == 0 {
		return p.nextWake()
	}
	delete(p.wakes, "")
	// A start can end a wave or a domain's turn, by the place that its node takes.
	for range maxEchoes {
		d.settle()
		if !d.admitAll() || !slices.ContainsFunc(p.scopes, func(sc *scope) bool { return sc.Spec.Ordered() }) {
			break
		}
	}
	for _, node := range slices.Sorted(maps.Keys(d.visited)) {
		d.commit(node)
	}
	d.commitRollouts()
	for _, sc := range p.scopes {
		d.conclude(sc)
	}
	return p.nextWake()
}

func (p *Planner) touch(node string) {
	if _, known := p.dirty[node]; !known {
		p.dirty[node] = p.cause
	}
}

// wakeAt has the node, or with no name the rollouts, looked at again by then.
func (p *Planner) wakeAt(node string, at event.Steady) {
	if first, set := p.wakes[node]; at != 0 && (!set || at < first) {
		p.wakes[node] = at
	}
}

func (p *Planner) nextWake() (first event.Steady) {
	for _, at := range p.wakes {
		if first == 0 || at < first {
			first = at
		}
	}
	return first
}

func (d *pass) emit(b event.Body) { d.record(d.cause, b) }

// rescope works out every rollout's target afresh, and marks every node.
func (d *pass) rescope() {
	d.everything = false
	clear(d.followers)
	d.forgetGoneRollouts()
	d.scopes = nil
	for r := range d.s.Rollouts.All() {
		d.scopes = append(d.scopes, resolve(d.s, r))
	}
	for _, sc := range d.scopes {
		d.retarget(sc)
	}
	for n := range d.s.Nodes.All() {
		d.touch(n.Name)
	}
	for row := range d.s.Progress.All() {
		d.touch(row.Node)
	}
	for job := range d.s.Jobs.All() {
		d.touch(job.Node.Name)
	}
	for o := range d.s.Commands() {
		d.touch(o.Command.Node.Name)
	}
}

// settle visits the dirty nodes until the rollouts' climates hold still. No
// command is issued before then, so a node that fails in this batch stops the
// step of another in the same batch.
func (d *pass) settle() {
	for range maxEchoes {
		delete(d.dirty, "")
		for _, node := range slices.Sorted(maps.Keys(d.dirty)) {
			d.visitNode(node, d.dirty[node])
		}
		d.dirty = map[string]uint64{}
		for _, sc := range d.scopes {
			d.advance(sc)
			if now := sc.gauge(d.s); now != sc.climate {
				sc.climate = now
				for row := range d.s.Progress.In(sc.Name) {
					d.touch(row.Node)
				}
			}
		}
		if len(d.dirty) == 0 {
			return
		}
	}
}

// maxEchoes bounds how often nodes, or the rollouts that share one, react to
// each other in one pass. Three is enough; the bound keeps a bug from filling the disk.
const maxEchoes = 8
