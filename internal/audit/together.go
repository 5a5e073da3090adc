package audit

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// togetherTracker checks Together. When a gang's nodes start, it lists the gang's outdated nodes. None of the gang's
// pods may be evicted until each of those has been cordoned, or has left the gang.
type togetherTracker struct {
	*recorder
	// indexes are by rollout. Each is built when it is first needed.
	indexes map[string]*gangIndex
	// waits has the gangs that have a node still to cordon.
	waits map[rolloutGang]*gangWait
	// changed are the nodes that the waits have to look at again.
	changed []string
}

type gangWait struct {
	// batch is the sequence at which the batch with the starts had ended.
	batch               uint64
	started, uncordoned map[string]bool
}

func newTogetherTracker(rec *recorder) *togetherTracker {
	return &togetherTracker{recorder: rec, indexes: map[string]*gangIndex{}, waits: map[rolloutGang]*gangWait{}}
}

func (t *togetherTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Node:
		t.markChanged(b.Name)
	case *event.Pod:
		t.markChanged(b.Node)
	case *event.Gone:
		if p := t.pods[b.UID]; p != nil {
			t.markChanged(p.Node)
		} else if b.Kind == event.Nodes {
			t.markChanged(b.Name)
		}
	case *event.NodeMaintenance:
		t.markChanged(b.Node)
	case *event.Result:
		t.markChanged(b.Node)
	case *event.Progress:
		t.markChanged(b.Node)
	case *event.NodeLeft:
		t.markChanged(b.Node)
	case *event.Rollout:
		if r := t.rollouts[b.Name]; r != nil && (r.Rollout == nil || r.UID != b.UID || r.Generation != b.Generation) {
			delete(t.indexes, b.Name)
			maps.DeleteFunc(t.waits, func(key rolloutGang, _ *gangWait) bool { return key.rollout == r })
		}
	case *event.JournalGap, *event.EtcdRestored:
		clear(t.waits)
	case *event.Command:
		if e, ok := t.evictionOf(b); ok && !isChanged(e.holder) && !e.holder.Repair {
			t.checkEviction(e)
		}
	}
}

func (t *togetherTracker) markChanged(node string) {
	for _, index := range t.indexes {
		index.stale[node] = struct{}{}
	}
	if len(t.waits) > 0 {
		t.changed = append(t.changed, node)
	}
}

func (t *togetherTracker) settle() {
	for _, name := range t.changed {
		for key, wait := range t.waits {
			if wait.uncordoned[name] && !t.holdsBack(key, name) {
				delete(wait.uncordoned, name)
			}
			if len(wait.uncordoned) == 0 {
				delete(t.waits, key)
			}
		}
	}
	t.changed = t.changed[:0]
}

// holdsBack reports whether the node is an outdated node of the gang, and is not cordoned.
func (t *togetherTracker) holdsBack(key rolloutGang, name string) bool {
	r, n, progress := key.rollout, t.nodes[name], key.rollout.progress[name]
	if r.Rollout == nil || n == nil || n.Node == nil || n.Marks.Cordoned || progress == nil || progress.Failed || r.skips(n) {
		return false
	}
	waits := progress.Phase == event.Pending || progress.Phase == event.Cordoning || progress.Phase == event.Deferred && progress.Reason.Code == event.NodeNotReady
	return waits && r.lacksTarget(n) && slices.Contains(t.drainOf(r, t.rules).gangsOn(n), key.gang)
}

func (r *rollout) lacksTarget(n *node) bool {
	if r.holdsNodes() {
		return r.waitingFor(n).needCordon()
	}
	if r.Spec.Version != nil {
		return !versionTarget{r}.isMetBy(n)
	}
	return slices.ContainsFunc(r.selectedSets(), func(set selectedSet) bool { return r.hasOutdatedPod(n, &set) })
}

// gangsOn returns the gangs that the node's drain would interrupt.
func (d drainScope) gangsOn(n *node) []event.Gang {
	gangs := d.rollout.domainGangsOf(n)
	for _, p := range n.pods {
		if own := d.rollout.gangsOf(p); own != nil && d.evicts(p) {
			gangs = append(gangs, own...)
		}
	}
	return gangs
}

func (t *togetherTracker) checkStart(s start) {
	if s.rules < event.WorkloadRules || s.holder.Repair || s.holder.Mode != event.Drain {
		return
	}
	for _, gang := range s.drainScope().gangsOn(s.node) {
		key := rolloutGang{s.rollout, gang}
		if wait := t.waits[key]; wait == nil || wait.batch != t.now.Sequence {
			t.waits[key] = &gangWait{batch: t.now.Sequence, started: map[string]bool{}, uncordoned: t.nodesToCordon(key)}
		}
		t.waits[key].started[s.node.Name] = true
		t.markChanged(s.node.Name)
	}
}

// nodesToCordon returns none if a node that was started earlier is being drained with the gang. The gang has then been interrupted already.
func (t *togetherTracker) nodesToCordon(key rolloutGang) map[string]bool {
	r := key.rollout
	for _, progress := range r.progress {
		if progress.Work.GangCordoned && slices.Contains(progress.Gangs, key.gang) {
			return nil
		}
	}
	if t.indexes[r.name] == nil {
		t.indexes[r.name] = newGangIndex(t.cluster)
	}
	t.indexes[r.name].update(r)
	nodes := map[string]bool{}
	for name := range t.indexes[r.name].nodes[key.gang] {
		// A node that has started before may have had no pod of the gang then.
		if n := t.nodes[name]; t.holdsBack(key, name) && n.pendingClaim().Holder(r.UID) == nil && n.Marks.Claim.Holder(r.UID) == nil {
			nodes[name] = true
		}
	}
	return nodes
}

func (t *togetherTracker) checkEviction(e eviction) {
	t.settle()
	r := e.drain.rollout
	for _, gang := range slices.Concat(r.gangsOf(e.pod), r.domainGangsOf(e.node)) {
		wait := t.waits[rolloutGang{r, gang}]
		if wait == nil || !wait.started[e.node.Name] || len(wait.uncordoned) == 0 {
			e.check(Together, "")
			continue
		}
		_, label := gang.Split()
		e.violation(Together, "pod %s was evicted before node %s of the gang %s was cordoned", e.pod.Ref, slices.Min(slices.Collect(maps.Keys(wait.uncordoned))), label)
	}
}
