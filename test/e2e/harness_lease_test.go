package e2e

import (
	"context"
	"encoding/json"
	"errors"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *cluster) lease() *coordinationv1.Lease {
	c.t.Helper()
	lease, err := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(c.ctx, "rollbook", metav1.GetOptions{})
	c.must(err)
	return lease
}

// waitLeaseRenewal waits until the controller renews its Lease. A test calls it twice to be sure that the
// controller has run for a few seconds, however slow the machine is.
func (c *cluster) waitLeaseRenewal() {
	c.t.Helper()
	before := c.lease().ResourceVersion
	c.eventually(func(context.Context) error {
		if c.lease().ResourceVersion == before {
			return errors.New("the Lease has not been renewed")
		}
		return nil
	})
}

// leaseHead is the journal's position, as recorded in an annotation on the Lease.
type leaseHead struct {
	ID       string `json:"id"`
	Sequence uint64 `json:"sequence"`
	Head     string `json:"head"`
}

func (c *cluster) headOnLease() leaseHead {
	c.t.Helper()
	var head leaseHead
	c.must(json.Unmarshal([]byte(c.lease().Annotations["rollbook.dev/journal"]), &head))
	return head
}

// waitingForLease is what the controller logs while another process holds the Lease.
const waitingForLease = "another rollbook holds the Lease"
