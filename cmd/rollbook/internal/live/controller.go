package live

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/rollbook/rollbook/internal/lease"
)

const (
	// checkEvery is the least time between two reads of the Lease, and the time limit of one.
	checkEvery = 2 * time.Second
	// refusedEvery takes its place after a 403, which each time leaves a line in the cluster's audit log.
	refusedEvery = time.Minute
	leaseName    = lease.Namespace + "/" + lease.Name
)

// Controller tells from rollbook's Lease whether the controller runs. Only messages depend on that, and no exit code.
type Controller struct {
	read func(context.Context) (*coordinationv1.Lease, error)
	last Health
	next time.Time
	// renewTime is the latest that the Lease has shown, and renewed is that time by this machine's clock.
	renewTime, renewed time.Time
}

// Health is what the Lease shows. It is empty if the controller runs, or if the cluster does not answer.
type Health struct {
	// Outage says that the controller is not running.
	Outage string
	// NeverRan is set with it if there is no Lease.
	NeverRan bool
	// Unknown says that the caller may not read the Lease.
	Unknown string
}

// NewController sends no request.
func NewController(leases coordinationclient.LeasesGetter) *Controller {
	return &Controller{read: func(ctx context.Context) (*coordinationv1.Lease, error) {
		return leases.Leases(lease.Namespace).Get(ctx, lease.Name, metav1.GetOptions{})
	}}
}

// Check reads the Lease, unless it has just done so. Once ctx has ended, it repeats its last answer.
func (c *Controller) Check(ctx context.Context) Health {
	if time.Now().Before(c.next) {
		return c.last
	}
	reading, cancel := context.WithTimeout(ctx, checkEvery)
	defer cancel()
	held, err := c.read(reading)
	c.next = time.Now().Add(checkEvery)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		c.last = c.judge(held.Spec)
	case apierrors.IsNotFound(err):
		c.last = Health{Outage: outage("there is no Lease " + leaseName), NeverRan: true}
	case apierrors.IsForbidden(err):
		c.last = Health{Unknown: "cannot tell whether rollbook's controller runs; that needs get on the Lease " + leaseName}
		c.next = time.Now().Add(refusedEvery)
	default:
		c.last = Health{}
	}
	return c.last
}

func (c *Controller) judge(spec coordinationv1.LeaseSpec) Health {
	if spec.HolderIdentity == nil || *spec.HolderIdentity == "" || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return Health{Outage: outage("nobody holds the Lease " + leaseName)}
	}
	// Only the first reading compares the clocks of two machines. After that, a change shows a renewal.
	if renewTime := spec.RenewTime.Time; !renewTime.Equal(c.renewTime) {
		if c.renewed = time.Now(); c.renewTime.IsZero() && renewTime.Before(c.renewed) {
			c.renewed = renewTime
		}
		c.renewTime = renewTime
	}
	if time.Since(c.renewed) <= time.Duration(*spec.LeaseDurationSeconds)*time.Second {
		return Health{}
	}
	// An age would change while the outage lasts, and a wait prints each change.
	return Health{Outage: outage("it last renewed its Lease at " + c.renewTime.UTC().Format(time.RFC3339))}
}

func outage(evidence string) string {
	return "the controller is not running (" + evidence + "), so nothing moves and the status may be old; see: kubectl get pods -A -l app.kubernetes.io/name=rollbook"
}
