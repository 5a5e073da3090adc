package live

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func leaseRenewedAt(at time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{HolderIdentity: new("rollbook-0"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: at}}}
}

func TestAnOutageIsNoticedWhateverTheControllersClockSays(t *testing.T) {
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var held *coordinationv1.Lease
			c := Controller{read: func(context.Context) (*coordinationv1.Lease, error) { return held, nil }}
			after := func(pause time.Duration, renews bool) string {
				if time.Sleep(pause); renews {
					held = leaseRenewedAt(time.Now().Add(skew))
				}
				return c.Check(t.Context()).Outage
			}
			after(0, true)
			assert.Empty(t, after(checkEvery, true), skew)
			assert.Empty(t, after(14*time.Second, false), skew)
			outage := after(checkEvery, false)
			assert.Contains(t, outage, "not running", skew)
			assert.Equal(t, outage, after(time.Minute, false), "a wait prints it once")
			assert.Empty(t, after(checkEvery, true), skew)
		})
	}
}

func TestWhatOneReadingOfTheLeaseShows(t *testing.T) {
	check := func(held *coordinationv1.Lease, err error) Health {
		c := Controller{read: func(context.Context) (*coordinationv1.Lease, error) { return held, err }}
		return c.Check(t.Context())
	}
	leases := coordinationv1.Resource("leases")
	assert.Zero(t, check(leaseRenewedAt(time.Now()), nil))
	assert.Contains(t, check(leaseRenewedAt(time.Now().Add(-time.Minute)), nil).Outage, "last renewed its Lease")
	assert.Contains(t, check(&coordinationv1.Lease{}, nil).Outage, "nobody holds")
	assert.True(t, check(nil, apierrors.NewNotFound(leases, "rollbook")).NeverRan)
	assert.Zero(t, check(nil, errors.New("connection refused")), "the API server is down, which says nothing of the controller")

	refused := check(nil, apierrors.NewForbidden(leases, "rollbook", errors.New("no role")))
	assert.Empty(t, refused.Outage)
	assert.Contains(t, refused.Unknown, "get on the Lease kube-system/rollbook")
}
