package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func isForbidden(r lab.Request) bool { return r.Code == http.StatusForbidden }

// lacksRight leaves out the list with which rollbook finds out whether the chart's option for NodeMaintenance is on.
func lacksRight(r lab.Request) bool {
	return isForbidden(r) && (r.Verb != "list" || r.Resource != lab.NodeMaintenances.Resource)
}

func TestTheShippedRightsAreEnoughForBothKindsOfRolloutAndEachIsUsed(t *testing.T) {
	c := newVersionCluster(t, 1, 1)
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("app-01")})
	// rollbook reads PVCs and PersistentVolumes only for a pod that stays on the node.
	c.addDaemonSetVolume("app-01")
	c.setDriverImage("driver:v2")
	// rollbook gets a single pod only before it retries an eviction, so make the first eviction fail.
	var refused atomic.Bool
	c.useProxy().Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if call.Evicts() && !refused.Swap(true) {
			return lab.Throttle
		}
		return lab.Pass
	}})
	c.setNodeBudget("fleet", "maxUnavailable: 1")
	c.rollbook.start()

	drivers := c.applyDriverRollout("")
	drivers.waitUpgraded("cp-01", "app-01")
	assert.Equal(t, countsOf("app-01"), c.witnessReport().Evicted)

	versions := c.applyVersionRollout(toNewVersion+stepJob, "")
	c.completeSteps(jobRunner{c}, "cp-01", "app-01")
	versions.waitCleanedUp()

	for _, r := range []rollout{drivers, versions} {
		r.waitStatus("Complete")
		c.waitEvent("NodeRollout", r.name, "RunComplete")
		r.remove()
		r.waitRemoved()
	}
	c.waitEvent("Node", "app-01", "Upgraded")
	c.rollbook.stop()

	assert.Empty(t, c.requests(lacksRight))
	rights := shippedManifest.Rights()
	assert.Contains(t, rights, lab.Right{Verb: "update", Resource: "leases", Namespace: "kube-system", Name: "rollbook"})
	for _, right := range rights {
		assert.NotEmpty(t, c.requests(func(r lab.Request) bool { return right.Allows(r.Call) && !r.DryRun }), "%+v is granted and never used", right)
	}
}

func TestTheDefaultInstallRollsDaemonSetsAndStallsARolloutWithJobsUntilTheyAreAllowed(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.must(c.Revoke(c.ctx, jobsRole))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	c.applyDriverRollout("").waitUpgraded("app-01")
	assert.Empty(t, c.requests(func(r lab.Request) bool { return lacksRight(r) && r.Resource != "jobs" }))

	r := c.applyVersionRollout(toNewVersion+stepJob, "")
	message := r.waitPhase("Stalled", "MissingPermission").Message
	c.barrier()
	assert.Len(t, c.witnessReport().Started, 1, "only the driver's run has started the node")

	c.runSuggestedCommand(strings.NewReplacer(" NS ", " "+ownNamespace+" ", " deploy/", " ../../deploy/").Replace(message))
	c.completeSteps(jobRunner{c}, "app-01")
	r.waitCleanedUp()
}
