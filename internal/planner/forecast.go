package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Forecast is what a rollout would do from a state on, if every node that it starts
// succeeds, those that start together finish together, and each finding is dealt with.
type Forecast struct {
	Rollout string
	Target  event.Target
	// Current counts the selected nodes that need nothing.
	Current int
	// Nodes are the others: those under way, those that start, in order, and then the rest by name.
	Nodes    []Prospect
	Findings []Finding
}

// Prospect is a node that is not Current.
type Prospect struct {
	Node  *event.Node
	Phase event.NodePhase
	// Reason is what would hold this node in particular.
	Reason event.Code
	// Batch counts from 1, and is 0 for a node that has started or would not.
	Batch int
	// Wave is empty in the last wave.
	Wave string
	// Evictions counts the pods that a drain would evict, of those that are there now.
	Evictions int
}

// Effect is what a finding does to a rollout.
type Effect string

// The effects, gravest first.
const (
	// Blocks is what keeps the rollout from completing until a person acts.
	Blocks Effect = "Blocks"
	// Defers is what leaves nodes out of a rollout that still completes.
	Defers Effect = "Defers"
	// Waits is a wait that the spec asks for, or one that ends by itself.
	Waits Effect = "Waits"
)

// Finding is a reason with all the pods and nodes that have it. The reason is that of the first.
type Finding struct {
	Explanation
	Effect Effect
	// Node is the first that has the reason, or empty if the reason is the rollout's.
	Node string
}

// Foresee assesses every node as Decide does, starts none, and forecasts each of the
// named rollouts. record must fold each decision into s, which is of no use to Decide afterwards.
func Foresee(s *state.State, record func(cause uint64, b event.Body), rollouts []string) []Forecast {
	d := &pass{Planner: New(), s: s, record: record, visited: map[string]*stop{}}
	d.rescope()
	d.settle()
	var forecasts []Forecast
	for _, name := range rollouts {
		if at := slices.IndexFunc(d.scopes, func(sc *scope) bool { return sc.Name == name }); at >= 0 {
			forecasts = append(forecasts, d.foresee(at))
		}
	}
	return forecasts
}

// outlook gathers a rollout's findings.
type outlook struct {
	*pass
	sc       *scope
	findings []Finding
	index    map[event.Reason]int
}

func (d *pass) foresee(at int) Forecast {
	sc := d.scopes[at]
	o := &outlook{pass: d, sc: sc, index: map[event.Reason]int{}}
	f := Forecast{Rollout: sc.Name, Target: sc.target}
	o.findStalls()
	r := newRehearsal(o)
	prospects := map[string]*Prospect{}
	var rest []*Prospect
	for row := range d.s.Progress.In(sc.Name) {
		v := d.visited[row.Node].visits[at]
		if !row.Claimed && (row.Phase == event.Current || row.Phase == event.Verifying) {
			f.Current++
			r.add(v, nil)
			continue
		}
		p := &Prospect{Node: v.node, Phase: row.Phase}
		prospects[row.Node], rest = p, append(rest, p)
		r.add(v, o.inspect(v, p))
	}
	for _, start := range r.run() {
		p := prospects[start.node.Name]
		p.Batch, p.Wave = start.batch, start.wave
		f.Nodes = append(f.Nodes, *p)
	}
	started := len(f.Nodes)
	var underWay []Prospect
	for _, p := range rest {
		switch {
		case p.Batch > 0:
		case slices.Contains([]event.NodePhase{event.Pending, event.Deferred, event.Failed}, p.Phase):
			f.Nodes = append(f.Nodes, *p)
		default:
			underWay = append(underWay, *p)
		}
	}
	f.Nodes = append(underWay, f.Nodes...)
	if started > 0 {
		o.findWaits()
	}
	effects := []Effect{Blocks, Defers, Waits}
	slices.SortStableFunc(o.findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(effects, a.Effect), slices.Index(effects, b.Effect))
	})
	f.Findings = o.findings
	return f
}

// find adds to the finding that has the same fix, or begins one.
func (o *outlook) find(effect Effect, why event.Reason, node string, pods ...event.Ref) *Finding {
	key := event.Reason{Code: why.Code, Cause: why.Cause, Via: why.Via}
	switch {
	case node == "":
		key = why
	case why.Code.Subject() == event.AboutPDBs:
		key.Object.Namespace = why.Object.Namespace
	}
	at, known := o.index[key]
	if !known {
		at, o.index[key] = len(o.findings), len(o.findings)
		o.findings = append(o.findings, Finding{Explanation: Explanation{Reason: why}, Effect: effect, Node: node})
	}
	f := &o.findings[at]
	if node != "" && (len(f.Nodes) == 0 || f.Nodes[len(f.Nodes)-1] != node) {
		f.Nodes = append(f.Nodes, node)
	}
	f.Pods = append(f.Pods, pods...)
	return f
}

// findStalls names all that would stall the rollout, where its standing would name the first.
func (o *outlook) findStalls() {
	sc := o.sc
	stalls := []event.Reason{sc.fault, sc.unknown}
	matched := sc.count(o.s).orphans
	for _, set := range sc.sets {
		if matched |= 1 << set.group; sc.policy.replaces && !set.OnDelete {
			stalls = append(stalls, about(event.RollingUpdate, set.Ref))
		}
	}
	for group := range sc.Spec.Groups {
		if matched&(1<<group) == 0 && sc.unknown == none {
			stalls = append(stalls, event.Reason{Code: event.NoDaemonSet, Count: group})
		}
	}
	if sc.Deleting {
		stalls = append(stalls, because(event.RolloutDeleted))
	}
	if sc.aborted() {
		stalls = append(stalls, because(event.RolloutAborted))
	}
	for _, why := range stalls {
		if why != none {
			o.find(Blocks, why, "")
		}
	}
}

// findWaits names what every start has to wait for. No gate is asked.
func (o *outlook) findWaits() {
	if o.sc.Spec.Paused {
		o.find(Waits, because(event.RolloutPaused), "")
	}
	if why := o.sc.closedWindow(o.s); why != none {
		o.find(Waits, why, "")
	}
	for _, gate := range o.sc.Spec.Gates {
		o.find(Waits, event.Reason{Code: event.CheckingGates, Via: gate.Name}, "")
	}
}

// inspect finds what would hold a node, and returns it as an entrant if it would be started.
func (o *outlook) inspect(v *visit, p *Prospect) *entrant {
	why, name := v.row.Reason, v.node.Name
	switch {
	case v.row.Phase == event.Deferred:
		var alone census
		effect := Defers
		if alone.add(&v.row); alone.stall != none {
			effect = Blocks
		}
		if p.Reason = why.Code; why != o.sc.fault {
			o.find(effect, why, name)
		}
		return nil
	case v.row.Phase == event.Failed && v.candidate == nil:
		p.Reason = why.Code
		o.find(Blocks, why, name)
		return nil
	case why.Code == event.AwaitingRollout:
		o.find(Waits, why, name)
		return nil
	}
	firmness := o.inspectPods(v, p)
	if v.candidate == nil {
		if v.row.Phase != event.Pending {
			return nil
		}
		// It starts once its obstacle is gone, and the others do not wait for that.
		v.offer(v.plan(), false)
		v.candidate.unavailable, firmness = v.row.Unavailable, heldForGood+1
	} else if v.candidate.rank == rankSelf {
		firmness = heldForGood
	}
	return &entrant{candidate: *v.candidate, firmness: firmness}
}

// inspectPods goes through all the pods that must leave, where a drain stops at the first that cannot.
func (o *outlook) inspectPods(v *visit, p *Prospect) hold {
	find := func(effect Effect, why event.Reason, pod *event.Pod) {
		o.find(effect, why, v.node.Name, pod.Ref)
		if p.Reason == "" || effect == Blocks && p.Reason == event.WaitingForPods {
			p.Reason = why.Code
		}
	}
	awaited := v.awaited()
	for _, pod := range awaited {
		find(Waits, because(event.WaitingForPods), pod)
	}
	for _, pod := range v.leaving() {
		if pod.Terminating || slices.Contains(awaited, pod) {
			continue
		}
		if !v.policy.evicts {
			find(Waits, because(event.NotDrained), pod)
			continue
		}
		if p.Evictions++; pod == o.s.OwnPod() {
			o.find(Waits, about(event.MovingSelf, pod.Ref), v.node.Name, pod.Ref)
		}
		if why := v.unevictable(pod); why != none {
			find(Blocks, why, pod)
			if why.Code == event.NoController && pod.EmptyDir && !o.sc.Spec.Drain.DeleteEmptyDirData {
				find(Blocks, about(event.EmptyDir, pod.Ref), pod)
			}
		}
		if budgets := budgetsOf(o.s, pod); holdOf(budgets) != unheld {
			find(Blocks, event.BlockedByPDBs(pod.Ref, budgets), pod)
		}
	}
	if check := o.sc.Spec.Validation; check != nil && !slices.ContainsFunc(o.s.PodsOn(v.node.Name), check.Contains) {
		o.find(Waits, because(event.NoValidator), v.node.Name)
	}
	if v.candidate == nil {
		return unheld
	}
	return o.holdOn(o.sc, *v.candidate)
}
