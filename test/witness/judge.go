package witness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// defaultLag is generous, because a busy test machine stalls any process now and then.
const defaultLag = 2 * time.Second

// Options tune the judgement. The zero value is fine.
type Options struct {
	// Lag is how old rollbook's knowledge of others' acts may be. A test that cuts
	// its watches, or kills it between a decision and the request, needs more than the default of 2 s.
	Lag time.Duration
	// OwnPod is rollbook's pod, as namespace/name, which no drain has to remove.
	// A pod labelled app.kubernetes.io/name=rollbook is exempt in any case.
	OwnPod string
}

// judge is a history, indexed.
type judge struct {
	Options
	awake      time.Time
	nodes      []timeline[node]
	node       map[string]timeline[node]
	pods       []*pod
	podsOn     map[string][]*pod
	daemonSets []daemonSet
	daemonSet  map[types.UID]daemonSet
	templates  map[templateKey]template
	volumes    volumes
	rollouts   []timeline[*Rollout]
	rollout    map[types.UID]timeline[*Rollout]
	violations []Violation
}

// verdict checks every act of rollbook's in the history against the promises.
func (h History) verdict(options Options) Report {
	j := newJudge(h, options)
	for _, gap := range h.Gaps {
		j.violations = append(j.violations, Violation{Promise: Gap, Detail: gap})
	}
	for _, n := range j.nodes {
		for i := 1; i < len(n); i++ {
			if n[i].own() && !n[i].Gone && !n[i-1].Gone {
				j.judgeWrite(write{act: j.act(n, n[i].Revision, n[i].Sent), before: n[i-1].Object, after: n[i].Object})
			}
		}
	}
	for _, p := range j.pods {
		j.judgeRemovals(p)
	}
	slices.SortStableFunc(j.violations, func(a, b Violation) int { return cmp.Compare(a.Revision, b.Revision) })
	return j.report()
}

func newJudge(h History, options Options) *judge {
	options.Lag = cmp.Or(options.Lag, defaultLag)
	j := &judge{
		Options:    options,
		awake:      h.Awake,
		node:       map[string]timeline[node]{},
		podsOn:     map[string][]*pod{},
		daemonSets: timelines(h.DaemonSets, (*appsv1.DaemonSet).GetUID),
		daemonSet:  map[types.UID]daemonSet{},
		templates:  templates(h.Revisions),
		volumes:    newVolumes(h),
		rollouts:   timelines(h.Rollouts, (*Rollout).GetUID),
		rollout:    map[types.UID]timeline[*Rollout]{},
	}
	nodes := make([]Version[node], len(h.Nodes))
	for i, v := range h.Nodes {
		nodes[i] = Version[node]{readNode(v.Object), v.Gone, v.Revision, v.Seen, v.Sent}
	}
	// By name, as pods refer to them. A Gone version parts a node from its successor.
	j.nodes = timelines(nodes, node.GetName)
	for _, n := range j.nodes {
		j.node[n.last().Name] = n
	}
	removals := map[types.UID][]Removal{}
	for _, removal := range h.Removals {
		removals[removal.Pod] = append(removals[removal.Pod], removal)
	}
	for _, life := range timelines(h.Pods, (*corev1.Pod).GetUID) {
		p := &pod{life, removals[life.last().UID]}
		j.pods = append(j.pods, p)
		j.podsOn[p.last().Spec.NodeName] = append(j.podsOn[p.last().Spec.NodeName], p)
	}
	for _, set := range j.daemonSets {
		j.daemonSet[set.last().UID] = set
	}
	for _, r := range j.rollouts {
		j.rollout[r.last().UID] = r
	}
	return j
}

// An act is one thing that rollbook did on a node.
type act struct {
	window
	sent time.Time
	name string
	// node is the node's timeline up to the act, and never empty.
	node timeline[node]
}

// A write is an act that changed the node itself.
type write struct {
	act
	before, after node
}

func (j *judge) act(n timeline[node], revision int64, sent time.Time) act {
	return act{window: window{j.knownAt(sent), revision}, sent: sent, name: n.last().Name, node: n.before(revision)}
}

// knownAt returns the time up to which rollbook must have known everything.
func (j *judge) knownAt(moment time.Time) time.Time {
	if known := moment.Add(-j.Lag); known.After(j.awake) {
		return known
	}
	return j.awake
}

func (j *judge) judgeWrite(w write) {
	if w.after.garbled {
		j.broke(OwnCordon, w.act, "wrote a claim that is not valid JSON")
		return
	}
	for _, h := range w.after.claim.Holders {
		was := w.before.state(h.UID)
		if h.State.inProgress() && !was.inProgress() {
			j.checkBudget(w, h)
		}
		if h.State == changed && was != changed {
			// A version upgrade deletes no pod; this mark is the last act before its step.
			j.underSomeSpec(DrainedFirst, w.act, h.UID, func(r *Rollout) string {
				if r.Spec.NodeVersion == nil {
					return ""
				}
				return j.undrained(w.act, r)
			})
		}
	}
	j.checkQuorum(w)
	j.checkOwnCordon(w)
	j.checkHealthyFirst(w)
}

// specs returns the versions of a rollout that rollbook could have acted on.
func (j *judge) specs(rollout types.UID, w window) []*Rollout {
	specs, _ := j.rollout[rollout].during(w)
	if past := j.rollout[rollout].before(w.revision); len(specs) == 0 && len(past) > 0 {
		return []*Rollout{past.last()}
	}
	return specs
}

// underSomeSpec reports a violation unless one version of the rollout allows
// the act. The function objection says what is wrong, or nothing.
func (j *judge) underSomeSpec(promise Promise, a act, rollout types.UID, objection func(*Rollout) string) {
	specs := j.specs(rollout, a.window)
	if len(specs) > 0 && every(specs, func(r *Rollout) bool { return objection(r) != "" }) {
		j.broke(promise, a, "for rollout %s, %s", specs[0].Name, objection(specs[0]))
	}
}

func (j *judge) broke(promise Promise, a act, format string, args ...any) {
	j.violations = append(j.violations, Violation{promise, a.name, a.revision, fmt.Sprintf(format, args...)})
}

// knows reports whether rollbook must have known that a part of a node's claim
// holds: because it wrote that itself, or because it has held for long.
func knows(n timeline[node], w window, holds func(node) bool) bool {
	streak := n.before(w.revision).streak(holds)
	return len(streak) > 0 && (streak[0].own() || n.always(w, holds))
}
