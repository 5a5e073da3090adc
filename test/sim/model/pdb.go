package model

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// PDB is a PodDisruptionBudget on one workload.
type PDB struct {
	event.Budget
	Workload *Workload
	// MaxUnavailable takes effect once the controller has seen it.
	MaxUnavailable int
	// AlwaysAllow sets that unhealthyPodEvictionPolicy. It also takes effect once the controller has seen it.
	AlwaysAllow bool

	// Operator, if set, overrides MaxUnavailable at times.
	Operator Operator
	// specSeen is MaxUnavailable as the controller last saw it.
	specSeen int
	// failedEvictions counts the evictions that used up a disruption and then failed.
	failedEvictions int
}

// Operator is how an operator moves its PDB when a node that has one of its pods is cordoned.
type Operator string

// The kinds of Operator.
const (
	OpensAfterCordon Operator = "budget opens after the cordon"
	ClosesWithCordon Operator = "budget closes with the cordon"
)

func (b *PDB) input() event.Input { return event.Input{Body: new(b.Budget)} }

// AddPDB protects a workload.
func (c *Cluster) AddPDB(w *Workload, maxUnavailable int) *PDB {
	b := &PDB{Workload: w, MaxUnavailable: maxUnavailable}
	b.Ref, b.Selector = c.newRef(Apps, w.App+"-"+c.nextSerial()), Select("app", w.App)
	c.PDBs = append(c.PDBs, b)
	c.setAllowed(b, 0, false)
	return b
}

// AddOperatorPDB protects a workload with a PDB that has an owner.
func (c *Cluster) AddOperatorPDB(w *Workload, o Operator) *PDB {
	b := c.AddPDB(w, 1)
	b.Operator, b.Owned = o, true
	c.setAllowed(b, 0, false)
	return b
}

// DeletePDB removes a PDB.
func (c *Cluster) DeletePDB(b *PDB) {
	c.PDBs = without(c.PDBs, b)
	c.publishGone(&b.Budget, 0)
}

func (c *Cluster) setAllowed(b *PDB, allowed int, tight bool) {
	b.Allowed, b.NeverAllows, b.Version = allowed, tight, strconv.FormatUint(c.nextVersion(), 10)
	c.publish(b.input())
}

// wantedMaxUnavailable returns what the PDB's spec says, after its operator has had its say.
func (c *Cluster) wantedMaxUnavailable(b *PDB) int {
	if b.Operator == "" {
		return b.MaxUnavailable
	}
	cordoned := slices.ContainsFunc(c.Pods, func(p *Pod) bool {
		n := c.Node(p.Node)
		return p.Workload == b.Workload && !p.Finished && n != nil && n.Marks.Cordoned
	})
	if cordoned {
		c.EdgeCaseCounts[EdgeCase(b.Operator)]++
	}
	if cordoned == (b.Operator == ClosesWithCordon) {
		return 0
	}
	return b.MaxUnavailable
}

// spareHealthyPods returns how many more healthy pods there are than the PDB needs.
func (c *Cluster) spareHealthyPods(b *PDB) int {
	spare := b.specSeen - b.Workload.Replicas - b.failedEvictions
	for _, p := range c.Pods {
		if p.Workload == b.Workload && p.Ready && !p.Terminating {
			spare++
		}
	}
	return spare
}

func (c *Cluster) reconcilePDBs() {
	for _, b := range c.PDBs {
		wanted := c.wantedMaxUnavailable(b)
		edited := wanted != b.specSeen
		if b.specSeen = wanted; edited {
			b.Generation++
		}
		spare := c.spareHealthyPods(b)
		allowed, tight, unready := max(0, spare), wanted == 0, b.AlwaysAllow || spare >= 0 && wanted < b.Workload.Replicas
		if edited || allowed != b.Allowed || tight != b.NeverAllows || unready != b.AllowsUnready {
			b.AllowsUnready = unready
			c.setAllowed(b, allowed, tight)
		}
	}
}

// disruptionTimeout is how long Kubernetes counts a granted eviction against a PDB if the pod is not deleted.
const disruptionTimeout = 2 * time.Minute

// Evict is the Eviction API. Like the real one, it uses up one of the PDB's disruptions before it checks the UID.
func (c *Cluster) Evict(ref event.Ref) error {
	p := c.Pod(ref.Namespace, ref.Name)
	if p == nil {
		return notFound()
	}
	pdbs := Where(c.PDBs, func(b *PDB) bool { return b.Workload == p.Workload })
	if len(pdbs) == 0 || !p.bound() || p.Terminating || p.Finished {
		return c.DeletePod(ref)
	}
	b := pdbs[0]
	switch {
	case p.Pending:
		c.EdgeCaseCounts[pendingEvicted]++
		return c.DeletePod(ref)
	case len(pdbs) > 1:
		return &guard.StatusError{Status: http.StatusInternalServerError, Message: "this pod has more than one PodDisruptionBudget"}
	case !p.Ready && b.AllowsUnready:
		if b.AlwaysAllow {
			c.EdgeCaseCounts[unreadyEvicted]++
		}
		return c.DeletePod(ref)
	case b.Allowed <= 0:
		return &guard.StatusError{Status: http.StatusTooManyRequests, ByPDB: true, Message: "the disruption budget needs its healthy pods"}
	}
	c.setAllowed(b, b.Allowed-1, b.NeverAllows)
	err := c.DeletePod(ref)
	if err != nil {
		c.EdgeCaseCounts[wastedDisruption]++
		b.failedEvictions++
		c.clock.After(disruptionTimeout, func() {
			if b.failedEvictions--; slices.Contains(c.PDBs, b) {
				c.Resync()
			}
		})
	}
	return err
}
