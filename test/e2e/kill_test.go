package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

// badNetwork injects every kind of fault into every kind of request.
var badNetwork = lab.Faults{DropReply: 0.06, Delay: 0.04, DeliverLate: 0.04, Throttle: 0.01, CutWatch: 0.1, Expire: 0.03, Duration: 300 * time.Millisecond}

// addFleet adds nodes with an outdated driver and a workload with a PodDisruptionBudget, and applies the rollout.
func (c *cluster) addFleet(nodes int) rollout {
	c.t.Helper()
	c.addDriver(nodes)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: int32(nodes)})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "4"}))
	c.setDriverImage("driver:v2")
	return c.applyDriverRollout("maxParallel: 3")
}

// killUntilComplete kills and restarts the controller until the run is complete. The number of kills follows the
// number of upgraded nodes, not time, so the kills are spread over the whole run on a machine of any speed.
func (r rollout) killUntilComplete(killsPerNode int, seed uint64) (kills int) {
	c := r.c
	c.t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		// Each process runs for a random number of events, or is killed at once if the kills are behind schedule.
		events, began, complete := random.Uint64N(40), uint64(0), false
		c.eventually(func(ctx context.Context) error {
			list, err := c.rollbook.api.Rollouts(ctx)
			if err != nil {
				return err
			}
			if len(list.Items) == 0 || list.Items[0].Run == 0 {
				return errors.New("no run has begun")
			}
			if began == 0 {
				began = list.Sequence
			}
			current := list.Items[0]
			done, begun := current.Counts["Current"], current.Nodes-current.Counts["Pending"]
			complete = current.Phase == "Complete"
			if complete || kills < killsPerNode*done || kills < killsPerNode*begun && list.Sequence >= began+events {
				return nil
			}
			return fmt.Errorf("after %d kills the rollout is %s: %s", kills, current.Phase, current.Message)
		})
		require.NotContains(c.t, c.rollbook.Log(), waitingForLease)
		if complete {
			return kills
		}
		c.rollbook.restart()
		kills++
	}
}

// assertFleetUpgraded checks that, despite kills and faults, one run upgraded each of addFleet's nodes exactly
// once and left nothing behind.
func (r rollout) assertFleetUpgraded(nodes int) {
	c := r.c
	c.t.Helper()
	r.waitUpgraded(nodeNames(nodes)...)
	assert.Equal(c.t, 1, r.waitComplete().Run)
	assert.Equal(c.t, countsOf(nodeNames(nodes)...), c.witnessReport().Cordons)
	assert.Empty(c.t, c.journalEvents("fact.journal-gap"))
	assert.Zero(c.t, *c.lease().Spec.LeaseTransitions, "a restarted controller must keep its Lease")
	c.eventually(func(context.Context) error {
		for _, name := range nodeNames(nodes) {
			if left := c.node(name).Annotations; len(left) > 0 {
				return fmt.Errorf("%s keeps the annotations %v", name, left)
			}
		}
		return nil
	})
	c.must(c.WaitReady(c.ctx, apps, "web", nodes))
}

func TestFiftyKillsInOneRolloutBreakNoPromise(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	r := c.addFleet(30)
	c.rollbook.start()

	assert.GreaterOrEqual(t, r.killUntilComplete(2, 1), 50)
	r.assertFleetUpgraded(30)
	for pod, deletions := range c.witnessReport().Deletions {
		assert.Equal(t, 1, deletions, "the requests that deleted %s", pod)
	}
}

func TestFiftyKillsOnABadNetworkBreakNoPromise(t *testing.T) {
	faults := badNetwork
	// Faults in the requests made only at startup add seconds to every restart, so only the
	// long tests inject them.
	faults.Only = func(call lab.Call) bool {
		return call.Resource == "nodes" || call.Resource == "pods" || call.Resource == "daemonsets"
	}
	testKillsOnBadNetwork(t, faults, 2, 1)
}

func testKillsOnBadNetwork(t *testing.T, faults lab.Faults, killsPerNode int, seed uint64) {
	const nodes = 30
	c := newClusterWithWitness(t, longLag)
	r := c.addFleet(nodes)
	proxy, err := c.StartProxy(seed)
	c.must(err)
	c.rollbook.kubeconfig = proxy.Kubeconfig(lab.Rollbook)
	c.rollbook.start()
	proxy.Set(faults)

	assert.GreaterOrEqual(t, r.killUntilComplete(killsPerNode, seed), 50)
	proxy.Set(lab.Faults{})
	c.must(proxy.WaitIdle(c.ctx))
	r.assertFleetUpgraded(nodes)
	for _, fault := range []lab.Fault{lab.DropReply, lab.Delay, lab.DeliverLate, lab.CutWatch} {
		assert.Positive(t, proxy.Injected(fault), "fault %d", fault)
	}
}

// writesPerNode counts the writes in one node's upgrade: the claim, one eviction, the patch that marks the node
// changed, the driver pod's deletion and the release.
const writesPerNode = 5

func TestAnUpgradeResumesAfterAKillJustBeforeOrAfterEachWrite(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	proxy := c.useProxy()
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitComplete()

	var upgrades []string
	for write := range int32(writesPerNode) {
		for _, applied := range []bool{false, true} {
			process := c.rollbook.Process
			var writes atomic.Int32
			killIfDue := func(call lab.Call) bool {
				due := changesNodeOrPod(call) && writes.Add(1) == write+1
				if due {
					process.Kill()
				}
				return due
			}
			if applied {
				proxy.Set(lab.Faults{After: func(call lab.Call, _ int) { killIfDue(call) }})
			} else {
				proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
					if killIfDue(call) {
						return lab.Throttle
					}
					return lab.Pass
				}})
			}
			c.must(c.WaitReady(c.ctx, apps, "web", 1))
			c.setDriverImage(fmt.Sprintf("driver:write-%d-landed-%t", write, applied))
			_, err := process.Wait(c.ctx)
			c.must(err)

			c.rollbook.start()
			upgrades = append(upgrades, "node-01")
			r.waitUpgraded(upgrades...)
		}
	}
	assert.Equal(t, countsOf(upgrades...), c.witnessReport().Cordons)
}

func TestRollbookActsOnChangesMadeWhileItWasDown(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	releases := []func(){c.blockDrain("node-01"), c.blockDrain("node-02")}
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 2")
	r.waitNode("node-01", "Draining", "")
	r.waitNode("node-02", "Draining", "")

	c.rollbook.Kill()
	c.setDriverImage("driver:v3")
	c.setDriverImage("driver:v4")
	c.must(c.RemovePod(c.ctx, gpu, c.driverPod("node-01").Name))
	// The DaemonSet controller may not have seen the latest template yet. Delete the pod until
	// it comes back with v4.
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		pod := c.driverPod("node-01")
		if pod.Spec.Containers[0].Image == "driver:v4" {
			return nil
		}
		c.must(c.RemovePod(ctx, gpu, pod.Name))
		return fmt.Errorf("%s was outdated", pod.Name)
	}))
	replaced := c.waitDriverPod("node-01", "driver:v4")
	for _, release := range releases {
		release()
	}
	c.rollbook.start()

	r.waitUpgraded("node-02")
	c.assertUntouched(*replaced)
	assert.Equal(t, "driver:v4", c.driverPod("node-02").Spec.Containers[0].Image)
}
