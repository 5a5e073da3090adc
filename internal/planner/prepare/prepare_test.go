package prepare_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/prepare"
	"github.com/rollbook/rollbook/internal/planner/upgrade/daemonset"
)

type cluster struct {
	*plannertest.Cluster
	method *daemonset.Method
	offer  node.Offer
}

// newCluster has begun to prepare its node for the DaemonSets driver and toolkit.
func newCluster(t *testing.T, spec event.Prepare) *cluster {
	c := &cluster{Cluster: plannertest.New(t)}
	c.Spec.Groups[0].Names, c.Spec.Prepare = []string{"driver", "toolkit", "elsewhere"}, &spec
	c.AddDaemonSet("driver")
	c.AddDaemonSet("toolkit")
	c.AddDaemonSet("elsewhere").Placement = event.Placement{}
	c.method = daemonset.New(c.Rollout.Rollout)
	c.method.Resolve(c.State)
	c.Visit(func(v *node.View, d *node.Desired) {
		d.Offer = &node.Offer{}
		prepare.Advance(v, d, c.method, d.Offer)
		prepare.Begin(d)
	})
	return c
}

func (c *cluster) advance() (d *node.Desired, why event.Reason) {
	d = c.Visit(func(v *node.View, d *node.Desired) { why = prepare.Advance(v, d, c.method, &c.offer) })
	return d, why
}

func (c *cluster) addPullPods() (pods []*event.Pod) {
	d, _ := c.advance()
	for _, create := range d.Commands {
		pod := &event.Pod{Ref: create.Object, Node: c.Node.Name, Controller: event.PullPodController, Owner: "NodeRollout/r"}
		c.Put(pod)
		pods = append(pods, pod)
	}
	return pods
}

func TestANodeIsPreparedWhenEachOfItsDaemonSetsHasBeenPulled(t *testing.T) {
	c := newCluster(t, event.Prepare{Images: true, Timeout: time.Minute})
	pods := c.addPullPods()
	require.Len(t, pods, 2)

	pods[0].Pull = event.PullDone
	_, why := c.advance()
	require.Equal(t, event.Preparing, why.Code)
	require.True(t, c.offer.Unprepared)
	require.Empty(t, prepare.Cleanup(c.State, "n1"))

	pods[1].Pull = event.PullDone
	_, why = c.advance()
	require.Zero(t, why)
	require.False(t, c.offer.Unprepared)
	require.Len(t, prepare.Cleanup(c.State, "n1"), 2)

	c.Spec.Prepare.Job = "added"
	c.advance()
	require.True(t, c.offer.Unprepared, "an edit of spec.prepare is prepared for")
}

func TestAFailingPullIsNamedBeforeASlowOneAndKeepsItsPod(t *testing.T) {
	c := newCluster(t, event.Prepare{Images: true, Timeout: time.Minute})
	failing := c.addPullPods()[1]
	failing.Pull, failing.Problem = event.PullFails, "not found"
	c.Advance(time.Hour)
	_, why := c.advance()
	require.Equal(t, event.PrepareFailed, why.Code)
	require.Equal(t, "not found", why.Detail)
	require.Empty(t, prepare.Cleanup(c.State, "n1"))
}

func TestAPullPodThatSomeoneDeletesIsNotCreatedAgainAtOnce(t *testing.T) {
	c := newCluster(t, event.Prepare{Images: true, Timeout: time.Minute})
	d, _ := c.advance()
	for _, create := range d.Commands {
		c.AddCommand(create.Action, create.Object, &event.Result{Outcome: event.Done}).Claim = ""
	}
	isNew := func(command *event.Command) bool { return command.ID == "" }
	d, _ = c.advance()
	require.False(t, slices.ContainsFunc(d.Commands, isNew))
	c.Advance(10 * time.Second)
	d, _ = c.advance()
	require.True(t, slices.ContainsFunc(d.Commands, isNew))
}

func TestAJobIsTakenBackForAPauseOnlyIfItHasNotBegun(t *testing.T) {
	for unstarted, want := range map[bool]event.PrepareStage{true: event.Pulled, false: event.RunningJob} {
		c := newCluster(t, event.Prepare{Job: "template", Timeout: time.Minute})
		task := &c.View().Was.Preparation.Task
		j := c.AddJob(*task)
		task.Job, j.Unstarted, c.Spec.Paused = j.UID, unstarted, true
		d, _ := c.advance()
		require.Equal(t, want, d.Row.Preparation.Stage)
	}
}

func TestAnAbortThatAStalledRolloutCannotJudgeYetStopsThePreparation(t *testing.T) {
	abort := func(c *cluster) *node.Desired {
		c.Rollout.Fault, c.Rollout.Controls.Abort.Stamp = event.MissingReference.Reason(), "stamp"
		d, _ := c.advance()
		require.Empty(t, d.Commands)
		return d
	}
	require.Nil(t, abort(newCluster(t, event.Prepare{Images: true, Timeout: time.Minute})).Row.Preparation)

	c := newCluster(t, event.Prepare{Job: "template", Timeout: time.Minute})
	c.AddJob(c.View().Was.Preparation.Task).Unstarted = true
	require.Equal(t, event.Pulled, abort(c).Row.Preparation.Stage)
}
