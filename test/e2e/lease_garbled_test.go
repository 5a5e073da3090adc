package e2e

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *cluster) editLease(edit func(*coordinationv1.Lease)) {
	c.t.Helper()
	lease := c.lease()
	edit(lease)
	_, err := c.Client.CoordinationV1().Leases(lease.Namespace).Update(c.ctx, lease, metav1.UpdateOptions{})
	c.must(err)
}

func TestAGarbledLeaseIsTakenOverAndTheGapIsRecorded(t *testing.T) {
	c := newCluster(t)
	c.rollbook.start()
	c.rollbook.stop()
	id := c.headOnLease().ID
	c.editLease(func(l *coordinationv1.Lease) {
		l.Annotations["rollbook.dev/journal"] = fmt.Sprintf(`{"id": %q, "sequence": 1, "head": "garbled"}`, id)
		l.Annotations["rollbook.dev/api"] = "garbled"
		l.Spec.RenewTime = new(metav1.NewMicroTime(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)))
	})
	c.rollbook.start()
	gaps := c.waitJournalEvents("fact.journal-gap", 1)
	require.Len(t, gaps, 1)
	assert.Contains(t, gaps[0].summary, "Lease kube-system/rollbook")
	c.rollbook.stop()
	assert.Contains(t, c.mustRun("audit", "--journal", c.rollbook.journal).Stdout, "GarbledHead")

	// One more transition would overflow, and the API server refuses a negative count.
	c.editLease(func(l *coordinationv1.Lease) { l.Spec.LeaseTransitions = new(int32(math.MaxInt32)) })
	c.rollbook.start()
	assert.Len(t, c.journalEvents("fact.journal-gap"), 1, "the head was written again")
}
