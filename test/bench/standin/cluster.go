package standin

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const (
	driverStart = time.Second
	podStart    = 500 * time.Millisecond
	// podStop is longer than the 500 ms that rollbook waits after a cordon, so that a node waits for its last pod and not for that timer.
	podStop = 600 * time.Millisecond
)

// cluster is the nodes and pods, and every change to them.
type cluster struct {
	mu       sync.Mutex
	version  int
	nodes    []*node
	byName   map[string]*node
	pods     map[int]pod
	serial   int
	nextNode int
	changes  map[string]*changes
	stats    Stats
	// timesStarts is set if each release should start another node at once. freed has the times of those that have yet to.
	timesStarts bool
	freed       []time.Time
}

type node struct {
	index int
	// base is the part of the node that can be patched. A patch replaces it and never modifies it.
	base *corev1.Node
	pods map[int]struct{}
	// unblocked is when rollbook was sent a fact that calls for a request about the node.
	unblocked time.Time
}

// Stats is what has happened so far.
type Stats struct {
	// Tainted nodes have had their first patch, and Released ones their last.
	Tainted, Released int
	// Reactions are the times from a fact to the request that it unblocked, in order.
	Reactions []time.Duration
	// PodWatches counts the watches of pods that were opened.
	PodWatches int
}

// changes are those of one resource, in order.
type changes struct {
	all []change
	// changed is closed at the next change.
	changed chan struct{}
}

type change struct {
	version int
	kind    watch.EventType
	object  func() runtime.Object
}

func newCluster(nodes, pods int) *cluster {
	c := &cluster{version: 1, byName: map[string]*node{}, pods: map[int]pod{}, changes: map[string]*changes{
		"nodes": {changed: make(chan struct{})}, "pods": {changed: make(chan struct{})},
	}}
	for i := range nodes {
		n := &node{index: i, base: newNode(i), pods: map[int]struct{}{}}
		c.nodes, c.byName[n.base.Name] = append(c.nodes, n), n
	}
	for ; c.serial < pods; c.serial++ {
		p := pod{serial: c.serial, node: c.serial % nodes, workload: (c.serial - nodes) / replicas, version: 1, ready: true}
		if c.serial < nodes {
			p.workload, p.revision = -1, 1
		}
		c.pods[p.serial], c.nodes[p.node].pods[p.serial] = p, struct{}{}
	}
	return c
}

func (c *cluster) recordChange(resource string, kind watch.EventType, object func() runtime.Object) {
	log := c.changes[resource]
	log.all = append(log.all, change{c.version, kind, object})
	close(log.changed)
	log.changed = make(chan struct{})
}

func (c *cluster) write(kind watch.EventType, p pod) {
	c.version++
	p.version = c.version
	if kind == watch.Deleted {
		delete(c.pods, p.serial)
		delete(c.nodes[p.node].pods, p.serial)
	} else {
		c.pods[p.serial], c.nodes[p.node].pods[p.serial] = p, struct{}{}
	}
	c.recordChange("pods", kind, func() runtime.Object { return p.object() })
}

func (c *cluster) after(d time.Duration, do func()) {
	time.AfterFunc(d, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		do()
	})
}

// recordReaction records the reaction time, if this request about the node is the first since it was unblocked.
func (c *cluster) recordReaction(n *node, at time.Time) {
	if !n.unblocked.IsZero() && at.After(n.unblocked) {
		c.stats.Reactions = append(c.stats.Reactions, at.Sub(n.unblocked))
		n.unblocked = time.Time{}
	}
}

func (c *cluster) getNode(name string, at time.Time) (runtime.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.byName[name]
	if n == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("nodes"), name)
	}
	c.recordReaction(n, at)
	return fullNode(n.base), nil
}

func (c *cluster) patchNode(name string, patch []byte, at time.Time) (runtime.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.byName[name]
	if n == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("nodes"), name)
	}
	c.recordReaction(n, at)
	base := new(corev1.Node)
	patched, err := jsonpatch.MergePatch(mustJSON(n.base), patch)
	if err = errors.Join(err, json.Unmarshal(patched, base)); err != nil {
		return nil, err
	}
	if base.ResourceVersion != n.base.ResourceVersion {
		return nil, apierrors.NewConflict(corev1.Resource("nodes"), name, errors.New("the node has changed"))
	}
	if n.base.ResourceVersion == "1" {
		c.stats.Tainted++
	}
	if n.base.Spec.Unschedulable && !base.Spec.Unschedulable {
		c.stats.Released++
		c.freed = append(c.freed, time.Now())
	}
	if c.timesStarts && !n.base.Spec.Unschedulable && base.Spec.Unschedulable && len(c.freed) > 0 && at.After(c.freed[0]) {
		c.stats.Reactions, c.freed = append(c.stats.Reactions, at.Sub(c.freed[0])), c.freed[1:]
	}
	c.version++
	base.ResourceVersion, n.base = strconv.Itoa(c.version), base
	c.recordChange("nodes", watch.Modified, func() runtime.Object { return fullNode(base) })
	// The claim unblocks the evictions, and the patch that records the change unblocks the driver's deletion.
	if base.Labels[v1alpha1.State] != "" {
		n.unblocked = time.Now()
	}
	return fullNode(base), nil
}

// removePod is an eviction or a deletion.
func (c *cluster) removePod(name string, at time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	serial, named := serialOf(name)
	p, found := c.pods[serial]
	if !named || !found {
		return apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	n := c.nodes[p.node]
	c.recordReaction(n, at)
	if p.terminating {
		return nil
	}
	p.terminating = true
	c.write(watch.Modified, p)
	if p.driver() {
		c.write(watch.Deleted, p)
		c.start(pod{node: p.node, workload: -1, revision: 2}, driverStart)
		return nil
	}
	c.start(pod{node: c.schedule(), workload: p.workload}, podStart)
	c.after(podStop, func() {
		if c.write(watch.Deleted, p); len(n.pods) == 1 {
			n.unblocked = time.Now()
		}
	})
	return nil
}

// schedule goes round the nodes that are not cordoned.
func (c *cluster) schedule() int {
	for range c.nodes {
		if c.nextNode = (c.nextNode + 1) % len(c.nodes); !c.nodes[c.nextNode].base.Spec.Unschedulable {
			break
		}
	}
	return c.nextNode
}

func (c *cluster) start(p pod, takes time.Duration) {
	p.serial = c.serial
	c.serial++
	c.write(watch.Added, p)
	c.after(takes, func() {
		if now, found := c.pods[p.serial]; found && !now.terminating {
			now.ready = true
			if c.write(watch.Modified, now); now.driver() {
				c.nodes[now.node].unblocked = time.Now()
			}
		}
	})
}

// listing is the objects of a resource at one version.
type listing struct {
	version int
	nodes   []*corev1.Node
	pods    []pod
}

func (c *cluster) listNodes() listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := listing{version: c.version}
	for _, n := range c.nodes {
		l.nodes = append(l.nodes, n.base)
	}
	return l
}

// listPods lists a node's pods or, with no name, all.
func (c *cluster) listPods(nodeName string) listing {
	c.mu.Lock()
	l := listing{version: c.version}
	if nodeName == "" {
		l.pods = slices.AppendSeq(make([]pod, 0, len(c.pods)), maps.Values(c.pods))
	} else if n := c.byName[nodeName]; n != nil {
		for serial := range n.pods {
			l.pods = append(l.pods, c.pods[serial])
		}
	}
	c.mu.Unlock()
	slices.SortFunc(l.pods, func(a, b pod) int { return a.serial - b.serial })
	return l
}

// since returns the changes after a version, and a channel that is closed at the next change.
func (c *cluster) since(resource string, version int) ([]change, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := c.changes[resource]
	if log == nil {
		return nil, nil
	}
	at, _ := slices.BinarySearchFunc(log.all, version+1, func(ch change, version int) int { return ch.version - version })
	return log.all[at:], log.changed
}
