package e2e

import (
	"context"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

// waitStatusMessage waits until the NodeRollout's own status has the reason, and a message that matches.
func (r rollout) waitStatusMessage(reason, pattern string) (message string) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		object, err := r.object(ctx)
		if err != nil {
			return err
		}
		if message = object.Status.Message; object.Status.Reason != reason || !regexp.MustCompile(pattern).MatchString(message) {
			return fmt.Errorf("the status says %s: %s; want %s: %s", object.Status.Reason, message, reason, pattern)
		}
		return nil
	})
	return message
}

func TestTheStatusBeginsWithTheImageThatTheCanaryCannotPull(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:unpullable")
	c.rollbook.start()
	r := c.applyDriverRollout(manualCanary)

	const cause = "The canary node-01 cannot pull driver:unpullable: not found"
	assert.Contains(t, r.waitStatusMessage("LaterWave", "^"+cause), "Go back with rollbook rollback driver")
	r.waitNodeMessage("node-02", cause)
	assert.Contains(t, c.status(), cause)
	assert.Contains(t, c.why("node-02"), cause)
	c.grantAliceWaitRights()
	assert.Contains(t, c.startWait(driver, "--timeout", "1s").waitExit(70), cause)
}

func TestTheStatusBeginsWithTheEvictedReplicaThatCannotBeScheduled(t *testing.T) {
	c := newCluster(t)
	c.addDriverWithGPUs(2, 2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 4, GPUs: 1})
	c.setPDBAndWait(lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "1"}, 1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 2, topology: [{key: topology.kubernetes.io/zone, maxUnavailable: 1}]")

	message := r.waitStatusMessage("TopologyLimit", `^The pod apps/web-\S+ cannot be scheduled while rollbook has cordoned node-01: .*Insufficient nvidia.com/gpu`)
	assert.Contains(t, message, "Add a node")
	assert.NotContains(t, message, "raise")
}
