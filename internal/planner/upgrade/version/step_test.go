package version_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/planner/upgrade/version"
)

// mark claims the node unless it is claimed, and writes the plan into the claim.
func mark(c *cluster, m *version.Method) *event.Step {
	if c.Node.Marks.Claim == nil {
		c.Claim(event.StateChanged)
	}
	return land(c, c.Continue(func(v *node.View, d *node.Desired) { m.Mark(v, d, m.Plan(v)) })).Step
}

func land(c *cluster, d *node.Desired) *event.Holder {
	if d.EditMarks != nil {
		d.EditMarks(&c.Node.Marks)
	}
	holder := c.View().Holder
	*holder = *d.Holder
	return holder
}

// startJob gives the step a running Job.
func startJob(c *cluster, step *event.Step) *event.Job {
	j := c.AddJob(step.Task)
	step.Task.Job = j.UID
	return j
}

func verify(c *cluster, m *version.Method) (why event.Reason) {
	land(c, c.Continue(func(v *node.View, d *node.Desired) { _, why = m.Verify(v, d) }))
	return why
}

func reboot(c *cluster) { c.Node.BootID = "second boot" }

// worked is what a node waits for in the visit that finds its step to have worked.
const worked = event.Recording

func TestOutcomeOfAJob(t *testing.T) {
	succeed := func(_ *cluster, j *event.Job) { j.Succeeded = true }
	for name, tc := range map[string]struct {
		verify event.Verify
		then   func(*cluster, *event.Job)
		// want is the reason at once, and later the reason 10 s on.
		want, later event.Code
	}{
		"running":                        {event.ByKubelet, func(*cluster, *event.Job) {}, event.JobRunning, event.JobRunning},
		"running, and the version shows": {event.ByKubelet, func(c *cluster, _ *event.Job) { c.Node.Version = after }, event.JobRunning, worked},
		"succeeded, and it shows":        {event.ByKubelet, func(c *cluster, j *event.Job) { j.Succeeded, c.Node.Version = true, after }, worked, ""},
		"succeeded without a change":     {event.ByKubelet, succeed, event.AwaitingVersion, event.AwaitingVersion},
		"failed, and no reboot follows":  {event.ByKubelet, func(_ *cluster, j *event.Job) { j.Failed = true }, event.AwaitingVersion, event.StepFailed},
		"killed":                         {event.ByKubelet, func(c *cluster, j *event.Job) { j.Failed, c.AddJobPod(j).Killed = true, true }, event.AwaitingVersion, event.AwaitingVersion},
		"succeeded without a reboot":     {event.ByReboot, succeed, event.AwaitingReboot, event.AwaitingReboot},
		"failed by the reboot":           {event.ByReboot, func(c *cluster, j *event.Job) { j.Failed = true; reboot(c) }, worked, ""},
		"a reboot before it has run":     {event.ByReboot, func(c *cluster, j *event.Job) { j.Unstarted = true; reboot(c) }, event.StartingJob, event.StartingJob},
		"succeeded, with verify: Step":   {event.ByStep, succeed, worked, ""},
		"failed, with verify: Step":      {event.ByStep, func(_ *cluster, j *event.Job) { j.Failed = true }, event.StepFailed, event.StepFailed},
	} {
		c, m := setUp(t)
		c.Spec.Version.Verify = tc.verify
		tc.then(c, startJob(c, mark(c, m)))
		require.Equal(t, tc.want, verify(c, m).Code, name)
		c.Advance(10 * time.Second)
		require.Equal(t, tc.later, verify(c, m).Code, name)
		require.Equal(t, tc.want == worked && tc.verify != event.ByKubelet, c.Node.Marks.Installed.Of("r") == after, name)
	}
}

func TestOutcomeOfAnAgent(t *testing.T) {
	for name, tc := range map[string]struct {
		status  event.AgentStatus
		release string
		want    event.Code
	}{
		"no answer":                {"", "", event.AwaitingAgent},
		"in progress":              {event.AgentInProgress, "", event.AwaitingAgent},
		"done":                     {event.AgentDone, after, worked},
		"done for another version": {event.AgentDone, before, event.AwaitingAgent},
		"failed":                   {event.AgentFailed, "", event.StepFailed},
	} {
		c, m := setUp(t)
		c.Spec.Version.Job, c.Spec.Version.Verify, c.Node.Marks.Agent.Status = "", event.ByStep, event.AgentDone
		mark(c, m)
		require.Equal(t, event.Agent{To: after}, c.Node.Marks.Agent, "the instruction clears the last answer")
		c.Node.Marks.Agent.Status, c.Node.Marks.Agent.Release = tc.status, tc.release
		require.Equal(t, tc.want, verify(c, m).Code, name)
	}
}

func TestARebootAfterAReportedFailureDoesNotCount(t *testing.T) {
	c, m := setUp(t)
	c.Spec.Version.Verify = event.ByReboot
	step := mark(c, m)
	startJob(c, step).Failed, step.Failed, step.ReportedFailure = true, true, true
	reboot(c)
	require.Equal(t, event.AwaitingReboot, verify(c, m).Code)
	require.True(t, m.Plan(c.View()).NeedsMark)
}

func TestPlanForAStepThatIsUnderWay(t *testing.T) {
	c, m := setUp(t)
	j := startJob(c, mark(c, m))
	j.Unstarted = true
	require.Equal(t, upgrade.Plan{Actions: []upgrade.Action{{Action: event.ResumeJob, Object: j.Ref, NoNewPods: true}}}, m.Plan(c.View()))

	j.Unstarted, c.Spec.Version.Version = false, "v1.34.4"
	require.Zero(t, m.Plan(c.View()), "a running step ends before the next version's begins")

	c.Spec.Version.Version = after
	c.Delete(j)
	require.Equal(t, upgrade.Plan{NeedsMark: true, Urgent: event.StaleHold.Reason()}, m.Plan(c.View()))
	require.Equal(t, 1, mark(c, m).Attempt, "a deleted Job uses up no attempt")
}

func TestRetries(t *testing.T) {
	c, m := setUp(t)
	mayRetry := func() (allowed bool) {
		c.Continue(func(v *node.View, d *node.Desired) { allowed = m.AwaitRetry(v, d) })
		return allowed
	}
	mark(c, m).Failed = true
	require.False(t, mayRetry())
	c.Advance(time.Minute)
	require.True(t, mayRetry())

	second := mark(c, m)
	require.Equal(t, 2, second.Attempt)
	second.Failed = true
	c.Advance(time.Hour)
	require.False(t, mayRetry(), "maxAttempts is used up")

	c.Spec.Version.Job = "fixed"
	require.True(t, mayRetry())
	c.Spec.Version.Job, c.Node.Marks.Requested = "template", "r"
	require.True(t, mayRetry())
	require.Equal(t, 1, mark(c, m).Attempt)
}

func TestAStepOnACurrentNodeIsVerifiedByItsReport(t *testing.T) {
	c, m := setUp(t)
	c.Node.Version, c.Node.Marks.Requested, c.AddControlPlane("cp").Version = after, "r", after
	step := mark(c, m)
	require.Equal(t, event.ByStep, step.Verify)
	require.False(t, step.First, "a control-plane node has the version")
}

func TestWhatMustBeHealthyAfterTheStep(t *testing.T) {
	type pods struct{ mirror, daemon *event.Pod }
	for name, tc := range map[string]struct {
		then func(*cluster, pods)
		want event.Code
	}{
		"all is as it was":           {func(*cluster, pods) {}, ""},
		"a mirror pod is gone":       {func(c *cluster, p pods) { c.Delete(p.mirror) }, event.MirrorPodMissing},
		"a DaemonSet's is not Ready": {func(_ *cluster, p pods) { p.daemon.Ready = false }, event.PodNotReady},
		"it is gone":                 {func(c *cluster, p pods) { c.Delete(p.daemon) }, event.AwaitingPod},
		"it is gone with its owner":  {func(c *cluster, p pods) { c.Delete(p.daemon); c.Delete(c.DaemonSets.Get("gpu", "cni")) }, ""},
		"it is gone, behind a taint": {func(c *cluster, p pods) { c.Delete(p.daemon); c.Node.Taints = []event.Taint{{Key: "reserved"}} }, ""},
		"no report since the reboot": {func(c *cluster, _ pods) { reboot(c) }, event.PodStatusStale},
		"the network is unavailable": {func(c *cluster, _ pods) { c.Node.NetworkUnavailable = true }, event.NetworkUnavailable},
		"a device is missing":        {func(c *cluster, _ pods) { c.Node.Devices[0].Count-- }, event.DevicesMissing},
		"there are more devices":     {func(c *cluster, _ pods) { c.Node.Devices[0].Count++ }, ""},
	} {
		for _, retried := range []bool{false, true} {
			c, m := setUp(t)
			p := pods{c.AddPod("proxy"), c.AddDaemonPod(c.AddDaemonSet("cni"), "new")}
			p.mirror.Mirror, c.Node.Devices = true, []event.Device{{Resource: "nvidia.com/gpu", Count: 8}}
			c.AddDaemonPod(c.AddDaemonSet("broken-before"), "new").Ready = false
			step := mark(c, m)
			if tc.then(c, p); retried {
				step.Failed = true
				step = mark(c, m)
			}
			step.Task.Done = true
			require.Equal(t, tc.want, verify(c, m).Code, "%s, retried: %t", name, retried)
		}
	}
}

func TestARepairedNodeWaitsForItsJobAndForALateReboot(t *testing.T) {
	c, m := setUp(t)
	j := startJob(c, mark(c, m))
	c.View().Holder.Repair = true
	expect := func(want event.Code) {
		t.Helper()
		c.Continue(func(v *node.View, d *node.Desired) { require.Equal(t, want, m.CleanUp(v, d).Code) })
	}
	expect(event.RemovingJob)
	j.Succeeded, j.Ended = true, c.Time
	expect(event.AwaitingReboot)
	c.Advance(5 * time.Second)
	expect("")
}
