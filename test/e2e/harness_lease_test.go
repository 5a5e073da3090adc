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

// waitLeaseRenewal returns once the controller has renewed its Lease. Two in a row
// give it seconds of its own time, however slow the machine is.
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

// leaseHead is what the Lease says of the journal.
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

// waitingForLease is what the log says if the Lease is another process's.
const waitingForLease = "another rollbook holds the Lease"
