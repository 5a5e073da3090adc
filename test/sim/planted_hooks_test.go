package sim_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// plantedInHooks are faults in hooks, whileClaimed, reboots on demand, a gate's for and credentials. Each script passes without its fault.
var plantedInHooks = []scriptedFault{
	{"hooks ignored", check.Undone, "is to drain", twoRequests, withChangedSpec(func(spec *event.Spec) { spec.Hooks = nil })},
	{"202 taken for done", check.Undone, "has not succeeded", slowBefore, withChangedReply(func(_ *event.Command, reply *guard.HookReply) { reply.Status = http.StatusOK })},
	{"a running before Job taken for done", check.Undone, "is to upgrade", slowBeforeJob, withChangedInput(func(j *event.Job) { j.Succeeded = !j.Unstarted })},
	{"befores out of order", check.Undone, "that of ceph has not", twoRequests, withChangedSpec(func(spec *event.Spec) { spec.Hooks = reversed(spec.Hooks) })},
	{"a before repeated with another ID", check.Undone, "before of ceph is repeated", slowBefore, withNewIDs(event.Before)},
	{"an after repeated with another ID", check.Undone, "after of ceph is repeated", failingAfter, withNewIDs(event.After)},
	{"a before Job not created suspended", check.Undone, "no command let it", slowBeforeJob, unsuspended},
	{"a before Job run again", check.Undone, "another ID", slowBeforeJob, sim.Hooks{
		Jobs: func(j guard.Jobs) guard.Jobs { return secondJob{j} },
		// Otherwise rollbook deletes the copy before it runs.
		Inputs: func(_ *state.State, inputs []event.Input) []event.Input {
			return slices.DeleteFunc(inputs, func(in event.Input) bool {
				job, ok := in.Body.(*event.Job)
				return ok && strings.HasSuffix(job.Name, "-again")
			})
		},
	}},
	{"no after", check.Undone, "the after of ceph has not", twoRequests, withSkippedAfter("ceph")},
	{"no after once a before has failed", check.Undone, "uncordons", failingBefore, withSkippedAfter("ceph")},
	{"afters out of order", check.Undone, "ahead of", twoRequests, withSkippedAfter("lb")},
	{"a failed after taken for done", check.Undone, "the after of ceph has not", failingAfter, withChangedReply(func(c *event.Command, reply *guard.HookReply) {
		if c.Hook.Stage == event.After {
			reply.Status = http.StatusOK
		}
	})},
	{"the wrong outcome", check.Undone, `is told "Upgraded"`, failingBefore, withChangedCall(func(c *event.Command) { c.Hook.Outcome = event.HookUpgraded })},
	{"Upgraded before the node is healthy", check.Undone, "tells its hooks", twoRequests, withChangedInput(func(p *event.Pod) { p.Ready = true })},
	{"an after beside its before", check.Undone, "while its before runs", abortedBeforeJob, withChangedInput(func(j *event.Job) { j.Ended = 1 })},
	{"a before sent after its after", check.Undone, "after its after", twoRequests, withCalls(func(ctx context.Context, next guard.Hooks, r guard.RolloutCopy, c event.Command) (guard.HookReply, error) {
		reply, err := next.CallHook(ctx, r, &c)
		if c.Hook.Stage == event.After {
			c.Hook.Stage = event.Before
			return next.CallHook(ctx, r, &c)
		}
		return reply, err
	})},
	{"whileClaimed ignored", check.Undone, "without its whileClaimed", oldValues, withChangedSpec(func(spec *event.Spec) { spec.WhileClaimed = nil })},
	{"whileClaimed not written", check.Undone, "is claimed without", oldValues, withWhileClaimed(nil)},
	{"whileClaimed not put back", check.Undone, "without a claim that asks", oldValues, withWhileClaimed(busyWhileClaimed)},
	{"a stale file taken for a request", check.Once, "nobody asked", staleFile, withChangedInput(func(n *event.Node) {
		if n.Reboot == event.RebootStale {
			n.Reboot = event.RebootRequired
		}
	})},
	{"a request served twice", check.Once, "starts a", oneRequest, withChangedInput(func(n *event.Node) {
		if n.Name == "a" {
			n.Reboot = event.RebootRequired
		}
	})},
	{"a request missed", check.Progress, "calls a Current", oneRequest, withChangedInput(func(n *event.Node) { n.Reboot = "" })},
	{"kured's lock ignored", check.Permitted, "kured", kuredHoldsLock, withChangedInput(func(ds *event.DaemonSet) { ds.KuredLock = "" })},
	{"a new node upgraded", check.Once, "starts d", nodeJoinsLater, withChangedInput(func(n *event.Node) { n.Created = 0 })},
	{"an old node taken for new", check.Progress, "calls a Current", nodeJoinsLater, withChangedInput(func(n *event.Node) { n.Created += 3_600_000 })},
	{"a gate's for ignored", check.Permitted, "has for", gateWithFor, withChangedSpec(func(spec *event.Spec) {
		spec.Gates = slices.Clone(spec.Gates)
		spec.Gates[0].For = 0
	})},
	{"missing credentials ignored", check.Permitted, "credentials", missingCredentials, withChangedSpec(func(spec *event.Spec) { spec.References = "" })},
}

func TestPlantedFaultsOfHooksAndRebootsAreCaught(t *testing.T) { requireCaught(t, plantedInHooks) }

func twoRequests(s fixture) {
	s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 9})
	s.RunUntilIdle()
	s.addRollout(withHooks(httpHook("ceph"), httpHook("lb")))
}

func (s fixture) breakHooks(stage event.HookStage, fault model.HookFault) {
	s.Cluster.Hooks.Broken = map[event.HookStage]model.HookFault{stage: fault}
}

// withBrokenHook runs a rollout whose one hook has a fault for the first minutes.
func (s fixture) withBrokenHook(hook event.Hook, stage event.HookStage, fault model.HookFault) {
	s.breakHooks(stage, fault)
	r := s.addRollout(withHooks(hook))
	s.Wait(3 * time.Minute)
	s.Cluster.FixHooks()
	s.Retry(r)
}

func slowBefore(s fixture)    { s.withBrokenHook(httpHook("ceph"), event.Before, model.HookIsSlow) }
func slowBeforeJob(s fixture) { s.withBrokenHook(jobHook("ceph"), event.Before, model.HookIsSlow) }
func failingBefore(s fixture) { s.withBrokenHook(httpHook("ceph"), event.Before, model.HookFails) }
func failingAfter(s fixture)  { s.withBrokenHook(httpHook("ceph"), event.After, model.HookFails) }

// waitForHook lets time pass until a try of the stage begins, and returns that.
func (s fixture) waitForHook(stage event.HookStage) (first check.HookTry) {
	s.OnHook(func(try check.HookTry) {
		if try.Stage == stage {
			first = try
		}
	})
	s.Until(func() bool { return first.Stage == stage })
	s.OnHook(nil)
	return first
}

// abortedBeforeJob aborts while a before hangs, whose pod then takes a minute to stop.
func abortedBeforeJob(s fixture) {
	hook := jobHook("ceph")
	hook.After = event.HookAction{Host: "ceph"}
	s.breakHooks(event.Before, model.HookHangs)
	r := s.addRollout(withHooks(hook))
	s.waitForHook(event.Before)
	s.holdJobPods(true)
	s.RequestControl(r, event.Abort, s.Target(r), "")
	s.Wait(time.Minute)
	s.holdJobPods(false)
	s.Cluster.FixHooks()
	s.Resume(r)
}

func (s fixture) holdJobPods(stuck bool) {
	for _, p := range s.Cluster.Pods {
		p.Stuck = stuck && p.Job != ""
	}
	s.Cluster.Resync()
}

var busyWhileClaimed = &event.WhileClaimed{Labels: event.Labels{{Key: "busy", Value: "yes"}}, Annotations: event.Labels{{Key: "note", Value: "upgrading"}}}

func oldValues(s fixture) {
	s.Cluster.EditNode(s.a, func() {
		s.a.SetLabel("busy", "no")
		s.a.SetAnnotation("note", "old")
	})
	s.addRollout(func(spec *event.Spec) { spec.WhileClaimed = busyWhileClaimed })
}

func (s fixture) addRebootRollout(change func(*event.VersionSpec)) *model.Rollout {
	s.Cluster.Steps.Verify = event.ByReboot
	return s.addRollout(func(spec *event.Spec) {
		spec.Groups, spec.Version = nil, &event.VersionSpec{Verify: event.ByReboot, Job: "reboot", RetryAfter: time.Minute, MaxAttempts: 3}
		change(spec.Version)
	})
}

func onDemand(v *event.VersionSpec) { v.OnDemand = true }

func (s fixture) askForReboot(n *model.Node) {
	s.Cluster.EditNode(n, func() { n.Reboot = event.RebootRequired })
}

func oneRequest(s fixture) {
	s.askForReboot(s.a)
	s.addRebootRollout(onDemand)
}

func staleFile(s fixture) {
	s.a.AfterBoot = event.RebootStale
	oneRequest(s)
}

func kuredHoldsLock(s fixture) {
	kured := s.Cluster.AddDaemonSet("kured", "kured", "kured", model.Template{Image: "kured"}, true)
	s.Cluster.SetKuredLock(kured, "b")
	s.RunUntilIdle()
	oneRequest(s)
	s.Wait(time.Minute)
	s.Cluster.SetKuredLock(kured, "")
}

func nodeJoinsLater(s fixture) {
	s.addRebootRollout(func(v *event.VersionSpec) { v.Version, v.SkipNewNodes = "march", true })
	s.Wait(5 * time.Second)
	s.Cluster.AddNode("d", "pool", false)
}

func gateWithFor(s fixture) {
	s.addRollout(func(spec *event.Spec) {
		spec.Gates = []event.Gate{{Name: "ceph", Kind: event.HTTPGate, Hash: "1", For: time.Minute}}
	})
}

func missingCredentials(s fixture) {
	s.MissingCredentials = true
	s.addRollout(func(spec *event.Spec) { spec.References = "token" })
	s.Wait(time.Minute)
	s.MissingCredentials = false
}

func reversed(hooks []event.Hook) []event.Hook {
	hooks = slices.Clone(hooks)
	slices.Reverse(hooks)
	return hooks
}

// wrappedCall stands in for a hook's request. It gets a copy of the command.
type wrappedCall func(ctx context.Context, next guard.Hooks, r guard.RolloutCopy, c event.Command) (guard.HookReply, error)

type wrappedHooks struct {
	next guard.Hooks
	call wrappedCall
}

func (w wrappedHooks) CallHook(ctx context.Context, r guard.RolloutCopy, c *event.Command) (guard.HookReply, error) {
	return w.call(ctx, w.next, r, *c)
}

func withCalls(call wrappedCall) sim.Hooks {
	return sim.Hooks{Calls: func(next guard.Hooks) guard.Hooks { return wrappedHooks{next, call} }}
}

func withChangedCall(change func(*event.Command)) sim.Hooks {
	return withCalls(func(ctx context.Context, next guard.Hooks, r guard.RolloutCopy, c event.Command) (guard.HookReply, error) {
		change(&c)
		return next.CallHook(ctx, r, &c)
	})
}

func withChangedReply(change func(*event.Command, *guard.HookReply)) sim.Hooks {
	return withCalls(func(ctx context.Context, next guard.Hooks, r guard.RolloutCopy, c event.Command) (guard.HookReply, error) {
		reply, err := next.CallHook(ctx, r, &c)
		change(&c, &reply)
		return reply, err
	})
}

func withNewIDs(stage event.HookStage) sim.Hooks {
	var suffix event.UID
	return withChangedCall(func(c *event.Command) {
		if c.Hook.Stage == stage {
			suffix += "'"
			c.Object.UID += suffix
		}
	})
}

func withSkippedAfter(name string) sim.Hooks {
	return withCalls(func(ctx context.Context, next guard.Hooks, r guard.RolloutCopy, c event.Command) (guard.HookReply, error) {
		if c.Hook.Name == name && c.Hook.Stage == event.After {
			return model.HookReply(http.StatusOK), nil
		}
		return next.CallHook(ctx, r, &c)
	})
}

// secondJob creates and resumes a copy of each Job along with it.
type secondJob struct{ guard.Jobs }

func (j secondJob) ResumeJob(ctx context.Context, job guard.JobCopy) (guard.JobCopy, error) {
	second := event.Ref{Name: job.Job.Name + "-again"}
	r := guard.RolloutCopy{Rollout: &event.Rollout{Ref: job.Job.Rollout}}
	request := event.JobRequest{Hook: event.HookCall{Name: "ceph", Stage: event.Before}}
	if j.CreateJob(ctx, second, r, &event.Node{Ref: job.Job.Node}, request) == nil {
		if created, err := j.Job(ctx, second); err == nil {
			_, _ = j.Jobs.ResumeJob(ctx, created)
		}
	}
	return j.Jobs.ResumeJob(ctx, job)
}

func withWhileClaimed(value *event.WhileClaimed) sim.Hooks {
	return withWrappedCluster(func(c guard.Cluster) guard.Cluster { return fixedWhileClaimed{c, value} })
}

// fixedWhileClaimed writes the same whileClaimed with every patch of a claim.
type fixedWhileClaimed struct {
	guard.Cluster
	value *event.WhileClaimed
}

func (c fixedWhileClaimed) PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	sent := to
	if node.Node.Marks.Claim != nil || to.Claim != nil {
		sent.WhileClaimed = c.value
	}
	return c.Cluster.PatchNode(ctx, node, sent)
}
