package check

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// store is a copy of a cluster, built from a stream of inputs.
type store struct {
	nodes          objectList[*event.Node]
	pods           objectList[*event.Pod]
	daemonSets     objectList[*event.DaemonSet]
	revisions      objectList[*event.Revision]
	rollouts       objectList[*event.Rollout]
	resourceClaims objectList[*event.ResourceClaim]
	jobs           objectList[*event.Job]
	pdbs           objectList[*event.Budget]
	nodeBudgets    objectList[*event.NodeBudget]
	requests       objectList[*event.NodeMaintenance]
	// synced has the kinds that have been listed in this term, and whose watch is not known to be broken.
	synced map[event.Kind]bool
	// versions keeps a lagging watch from undoing what a direct read has shown, and removedPods what an eviction or a
	// deletion has. Both hold only until the kind is listed again.
	versions    map[objectKey]uint64
	removedPods map[event.UID]bool
}

type objectKey struct {
	kind event.Kind
	uid  event.UID
}

func newStore() store {
	return store{synced: map[event.Kind]bool{}, versions: map[objectKey]uint64{}, removedPods: map[event.UID]bool{}}
}

type objectList[T event.Object] []T

func (s objectList[T]) get(uid event.UID) (found T) {
	for _, o := range s {
		if o.Identity().UID == uid {
			return o
		}
	}
	return found
}

func (s objectList[T]) named(namespace, name string) (found T) {
	for _, o := range s {
		if ref := o.Identity(); ref.Name == name && ref.Namespace == namespace {
			return o
		}
	}
	return found
}

func (s *objectList[T]) put(o T) {
	ref := o.Identity()
	for i, old := range *s {
		if was := old.Identity(); was.Name == ref.Name && was.Namespace == ref.Namespace {
			(*s)[i] = o
			return
		}
	}
	*s = append(*s, o)
}

func (s *objectList[T]) drop(kind event.Kind, gone func(event.UID) bool) {
	var none T
	if none.Kind() == kind {
		*s = slices.DeleteFunc(*s, func(o T) bool { return gone(o.Identity().UID) })
	}
}

func (p *store) apply(in event.Input) {
	switch b := in.Body.(type) {
	case nil:
		p.beginList(in.Listing)
	case *event.Node:
		if p.acceptVersion(b, in) {
			p.nodes.put(b)
		}
	case *event.Rollout:
		if p.acceptVersion(b, in) {
			p.rollouts.put(b)
		}
	case *event.Pod:
		if p.removedPods[b.UID] {
			b = terminating(b)
		}
		p.pods.put(b)
	case *event.DaemonSet:
		p.daemonSets.put(b)
	case *event.Revision:
		p.revisions.put(b)
	case *event.ResourceClaim:
		p.resourceClaims.put(b)
	case *event.Job:
		p.jobs.put(b)
	case *event.Budget:
		p.pdbs.put(b)
	case *event.NodeBudget:
		p.nodeBudgets.put(b)
	case *event.NodeMaintenance:
		p.requests.put(b)
	case *event.Started, *event.Lease:
		clear(p.synced)
	case *event.Gone:
		p.versions[objectKey{b.Kind, b.UID}] = ^uint64(0)
		p.drop(b.Kind, func(uid event.UID) bool { return uid == b.UID })
	case *event.View:
		p.synced[b.Kind] = b.Synced
		p.drop(b.Kind, func(uid event.UID) bool {
			_, listed := in.Listed[uid]
			return b.Synced && !listed
		})
	case *event.Result:
		if pod := p.pods.get(b.Object.UID); pod != nil && (b.Outcome == event.Done || b.Outcome == event.AlreadyDone) {
			p.pods.put(terminating(pod))
			p.removedPods[pod.UID] = true
		}
	}
}

func (p *store) beginList(kind event.Kind) {
	maps.DeleteFunc(p.versions, func(key objectKey, _ uint64) bool { return key.kind == kind })
	if kind == event.Pods {
		clear(p.removedPods)
	}
}

func terminating(pod *event.Pod) *event.Pod {
	leaving := *pod
	leaving.Terminating = true
	return &leaving
}

func (p *store) acceptVersion(o event.Object, in event.Input) bool {
	uid := o.Identity().UID
	key := objectKey{o.Kind(), uid}
	if in.Version < p.versions[key] || in.Direct && p.nodes.get(uid) == nil && p.rollouts.get(uid) == nil {
		return false
	}
	p.versions[key] = in.Version
	return true
}

func (p *store) drop(kind event.Kind, gone func(event.UID) bool) {
	p.nodes.drop(kind, gone)
	p.pods.drop(kind, gone)
	p.daemonSets.drop(kind, gone)
	p.revisions.drop(kind, gone)
	p.rollouts.drop(kind, gone)
	p.resourceClaims.drop(kind, gone)
	p.jobs.drop(kind, gone)
	p.pdbs.drop(kind, gone)
	p.nodeBudgets.drop(kind, gone)
	p.requests.drop(kind, gone)
}

// presentOn is podsOn plus the pods that have ended and are still being deleted. A kubelet removes those only after it has
// unmounted their volumes.
func (p *store) presentOn(node string) (pods []*event.Pod) {
	for _, pod := range p.pods {
		if pod.Node == node && (!pod.Finished || pod.Terminating) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// podsOn returns the pods that have not finished and are on the node, or meant for it.
func (p *store) podsOn(node string) (pods []*event.Pod) {
	for _, pod := range p.pods {
		if pod.Node == node && !pod.Finished {
			pods = append(pods, pod)
		}
	}
	return pods
}
