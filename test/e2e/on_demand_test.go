package e2e

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

const whenRebootRequired = "when: RebootRequired, verify: Reboot, "

// askForReboot writes the annotation that rollbook sentinel writes.
func (c *cluster) askForReboot(nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		c.annotate(node, v1alpha1.RebootRequired, c.node(node).Status.NodeInfo.BootID)
	}
}

// rebootByJob waits for the node's step, and lets it succeed and reboot the node.
func (c *cluster) rebootByJob(node string) {
	c.t.Helper()
	jobRunner{c}.succeed(node)
	c.reboot(node)
}

func TestOnlyNodesThatAskAreRebootedAndEachRequestBeginsANewRun(t *testing.T) {
	c := newVersionCluster(t, 0, 10)
	c.grantAliceWaitRights()
	c.rollbook.start()
	r := c.applyRollout("reboots", "{nodeVersion: {"+whenRebootRequired+stepJob+"}, "+manualCanary+"}")
	r.waitStatus("Complete")
	c.startWait(r.name).waitExit(0)

	c.askForReboot("app-03", "app-07")
	firstRun := r.waitStatus("Progressing").Target
	wait := c.startWait(r.name)
	c.rebootByJob("app-03")
	r.waitStatusReason("Waiting", "AwaitingApproval")
	wait.waitOutput("rollbook promote reboots")
	r.control("promote")
	c.rebootByJob("app-07")
	wait.waitExit(0)
	r.waitCleanedUp()
	assert.Equal(t, countsOf("app-03", "app-07"), c.witnessReport().Cordons)
	assert.NotContains(t, c.node("app-03").Annotations, v1alpha1.Installed)

	// The promote was for the first run.
	c.askForReboot("app-03", "app-05")
	c.rebootByJob("app-03")
	assert.NotEqual(t, firstRun, r.waitPhase("Waiting", "AwaitingApproval").Target)

	// An abort outlasts its run.
	r.waitStatus("Waiting")
	r.control("abort")
	r.waitPhase("Aborted", "")
	c.reboot("app-05")
	r.waitNode("app-05", "Current", "")
	c.askForReboot("app-09")
	r.waitNode("app-09", "Pending", "")
	r.waitStatus("Aborted")
	c.barrier()
	assert.Len(t, c.witnessReport().Started, 3)
	r.control("resume")
	c.rebootByJob("app-09")

	// The reboot has not removed the file.
	c.annotate("app-09", v1alpha1.RebootRequired, "stale")
	r.waitNode("app-09", "Deferred", "StaleSentinel")
	c.waitUnmarked()
	c.barrier()
	assert.Regexp(t, `app-09 +Deferred .* StaleSentinel`, c.status())
	r.waitStatus("Complete")
	assert.Contains(t, c.startWait(r.name).waitExit(0), "app-09 (StaleSentinel)")
	assert.Equal(t, []string{"app-03", "app-07", "app-03", "app-09"}, jobRunner{c}.startedSteps())
}

func TestARunEndsThoughEachDrainAddsANode(t *testing.T) {
	for name, fields := range map[string]string{"RebootRequired": whenRebootRequired, "newNodes: Skip": "version: june, verify: Reboot, newNodes: Skip, "} {
		t.Run(name, func(t *testing.T) {
			c := newVersionCluster(t, 0, 2)
			c.askForReboot("app-01", "app-02")
			c.rollbook.start()
			r := c.applyVersionRollout(fields+stepJob, "")
			// Creation times are in whole seconds, so a new node has to come in a later one.
			applied := time.Now().Unix()
			c.eventually(func(context.Context) error {
				if time.Now().Unix() == applied {
					return errors.New("it is still the second in which the rollout was applied")
				}
				return nil
			})
			// Either node can go first, depending on whose outdated taint is confirmed first.
			for i := range 2 {
				var node string
				c.eventually(func(context.Context) error {
					started := jobRunner{c}.startedSteps()
					if len(started) <= i {
						return errors.New("the next step has not started")
					}
					node = started[i]
					return nil
				})
				jobRunner{c}.waitStepRequested(node)
				c.must(c.AddNodes(c.ctx, lab.Node{Name: "for-" + node, Version: oldVersion}))
				r.waitNode("for-"+node, "Current", "")
				c.rebootByJob(node)
			}
			r.waitCleanedUp()
			assert.ElementsMatch(t, []string{"app-01", "app-02"}, c.witnessReport().Started)
		})
	}
}

func TestNoRebootStartsWhileKuredHoldsItsLock(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.addDaemonSet(lab.Workload{Namespace: "kured", Name: "kured"}, 1)
	setLock := func(value string) {
		c.must(c.EditDaemonSet(c.ctx, "kured", "kured", func(set *appsv1.DaemonSet) {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, "weave.works/kured-node-lock", value)
		}))
	}
	lockOf := func(node string) string {
		return `{"nodeID":"` + node + `","metadata":{"unschedulable":false},"created":"2026-01-05T02:00:00Z","TTL":0}`
	}
	setLock(lockOf("app-08"))
	c.askForReboot("app-01")
	assert.Equal(t, []string{"Blocks KuredLock"}, c.runPlan(rolloutYAML("k8s", "{nodeVersion: {"+whenRebootRequired+stepJob+"}}"), 1).findings())
	c.rollbook.start()
	r := c.applyVersionRollout(whenRebootRequired+stepJob, "")
	message := r.waitPhase("Stalled", "KuredLock").Message
	assert.Contains(t, message, "app-08")
	assert.Contains(t, message, "kubectl -n kured delete daemonset kured")

	// With a concurrency above 1, kured keeps a list, and leaves the annotation when the list is empty.
	setLock(`{"maxOwners":2,"locks":[` + lockOf("app-09") + `]}`)
	r.waitMessage("Stalled", "app-09")
	assert.Empty(t, c.witnessReport().Started)
	setLock(`{"maxOwners":2,"locks":[]}`)
	c.rebootByJob("app-01")
	r.waitCleanedUp()
}
