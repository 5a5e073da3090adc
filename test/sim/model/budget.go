package model

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// Budget is a PodDisruptionBudget on one workload.
type Budget struct {
	event.Budget
	Workload *Workload
	// MaxUnavailable takes effect once the controller has seen it.
	MaxUnavailable int
	// AlwaysAllow is that unhealthyPodEvictionPolicy. It too shows once the controller has run.
	AlwaysAllow bool

	// wasted counts evictions that were charged and then failed.
	wasted int
}

func (b *Budget) seen() event.Input { return event.Input{Body: new(b.Budget)} }

// AddBudget protects a workload.
func (c *Cluster) AddBudget(w *Workload, maxUnavailable int) *Budget {
	b := &Budget{Workload: w, MaxUnavailable: maxUnavailable}
	b.Ref, b.Selector = c.newRef(Apps, w.App+"-"+c.nextSerial()), Select("app", w.App)
	c.Budgets = append(c.Budgets, b)
	c.setAllowed(b, 0, false)
	return b
}

// DeleteBudget removes a budget.
func (c *Cluster) DeleteBudget(b *Budget) {
	c.Budgets = without(c.Budgets, b)
	c.publishGone(&b.Budget, 0)
}

func (c *Cluster) setAllowed(b *Budget, allowed int, tight bool) {
	b.Allowed, b.Tight, b.Version = allowed, tight, strconv.FormatUint(c.nextVersion(), 10)
	c.publish(b.seen())
}

// spare returns how many more healthy pods there are than the budget needs.
func (c *Cluster) spare(b *Budget) int {
	spare := b.MaxUnavailable - b.Workload.Replicas - b.wasted
	for _, p := range c.Pods {
		if p.Workload == b.Workload && p.Ready && !p.Terminating {
			spare++
		}
	}
	return spare
}

func (c *Cluster) reconcileBudgets() {
	for _, b := range c.Budgets {
		spare := c.spare(b)
		allowed, tight, unready := max(0, spare), b.MaxUnavailable == 0, b.AlwaysAllow || spare >= 0 && b.MaxUnavailable < b.Workload.Replicas
		if allowed != b.Allowed || tight != b.Tight || unready != b.AllowsUnready {
			b.AllowsUnready = unready
			c.setAllowed(b, allowed, tight)
		}
	}
}

// wasteLife is how long Kubernetes waits for a pod whose eviction it has charged to go.
const wasteLife = 2 * time.Minute

// Evict is the Eviction API. Like the real one, it charges the budget before it looks at the UID.
func (c *Cluster) Evict(ref event.Ref) error {
	p := c.Pod(ref.Namespace, ref.Name)
	if p == nil {
		return notFound()
	}
	budgets := Where(c.Budgets, func(b *Budget) bool { return b.Workload == p.Workload })
	if len(budgets) == 0 || !p.bound() || p.Terminating || p.Finished {
		return c.DeletePod(ref)
	}
	b := budgets[0]
	switch {
	case p.Pending:
		c.Tally[pendingEvicted]++
		return c.DeletePod(ref)
	case len(budgets) > 1:
		return &guard.Answer{Status: http.StatusInternalServerError, Message: "this pod has more than one PodDisruptionBudget"}
	case !p.Ready && b.AllowsUnready:
		if b.AlwaysAllow {
			c.Tally[unreadyEvicted]++
		}
		return c.DeletePod(ref)
	case b.Allowed <= 0:
		return &guard.Answer{Status: http.StatusTooManyRequests, ByBudget: true, Message: "the disruption budget needs its healthy pods"}
	}
	c.setAllowed(b, b.Allowed-1, b.Tight)
	err := c.DeletePod(ref)
	if err != nil {
		c.Tally[wastedBudget]++
		b.wasted++
		c.clock.After(wasteLife, func() {
			if b.wasted--; slices.Contains(c.Budgets, b) {
				c.Stir()
			}
		})
	}
	return err
}
