package sim_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

func (s fixture) hasJobPod() bool {
	return slices.ContainsFunc(s.Cluster.Pods, func(p *model.Pod) bool { return p.Job != "" && !p.Finished })
}

// recordHooks returns the list to which each try is added.
func (s fixture) recordHooks() *[]check.HookTry {
	var tries []check.HookTry
	s.OnHook(func(try check.HookTry) { tries = append(tries, try) })
	return &tries
}

func TestANodeStaysCordonedUntilABeforeWithoutAnAfterHasStopped(t *testing.T) {
	runScript(t, func(s fixture) {
		hook := jobHook("ceph")
		hook.After = event.HookAction{}
		s.onlyNodeA()
		s.breakHooks(event.Before, model.HookHangs)
		r := s.addRollout(withHooks(hook))
		s.waitForHook(event.Before)
		s.RequestControl(r, event.Abort, s.Target(r), "")
		require.True(t, s.Until(func() bool { return !s.a.Marks.Cordoned }))
		assert.False(t, s.hasJobPod())
		s.Cluster.DeleteRollout(r, false)
	})
}

func TestAnAfterWaitsForThePodOfABeforeWhoseJobWasRemoved(t *testing.T) {
	for _, onNode := range []bool{true, false} {
		runScript(t, func(s fixture) {
			hook := jobHook("ceph")
			hook.After, hook.OnNode = event.HookAction{Host: "ceph"}, onNode
			s.onlyNodeA()
			s.breakHooks(event.Before, model.HookHangs)
			r := s.addRollout(withHooks(hook))
			s.waitForHook(event.Before)
			s.Wait(time.Second)
			s.holdJobPods(true)
			s.Cluster.RemoveJob(s.Cluster.Jobs[0])
			s.After(time.Minute, func() { s.holdJobPods(false) })
			s.waitForHook(event.After)
			assert.False(t, s.hasJobPod())
			s.Cluster.DeleteRollout(r, false)
		})
	}
}

func TestOnNodeReplacesAnOverdueAfterThatFindsNoNode(t *testing.T) {
	runLongScript(t, func(s fixture) {
		hook := jobHook("ceph")
		hook.OnNode = false
		r := s.addRollout(func(spec *event.Spec) {
			allAtOnce(spec)
			spec.Hooks = []event.Hook{hook}
		})
		s.RunUntilIdle()
		require.Equal(t, event.AfterHookTimeout, s.View().Progress.Get("driver", "a").Reason.Code)
		s.Cluster.EditRollout(r, withHooks(jobHook("ceph")))
	})
}

func TestAnEditReplacesAJobThatCannotStartAtOnce(t *testing.T) {
	for _, stage := range []event.HookStage{event.Before, event.After} {
		runLongScript(t, func(s fixture) {
			s.onlyNodeA()
			r := s.addRollout(withHooks(jobHook("ceph")))
			if stage == event.After {
				s.waitForPhase(event.Verifying)
				s.waitForPhase(event.Waiting)
			}
			s.a.NoRegistry = true
			require.True(t, s.Until(func() bool {
				return slices.ContainsFunc(s.Cluster.Pods, func(p *model.Pod) bool { return p.Job != "" && p.Problem != "" })
			}))
			s.Cluster.EditRollout(r, withHooks(httpHook("ceph")))
			s.Wait(time.Minute)
			assert.False(t, s.hasJobPod())
			s.a.NoRegistry = false
			s.Cluster.Resync()
			assert.False(t, s.Until(func() bool { return s.a.Marks.State == event.StateFailed }))
		})
	}
}

func TestAnAftersTimeBeginsOnceTheLastRequestOfItsBeforeHasEnded(t *testing.T) {
	runScript(t, func(s fixture) {
		hook := httpHook("ceph")
		hook.Timeout = 8 * time.Second
		s.onlyNodeA()
		s.breakHooks(event.Before, model.HookHangs)
		r := s.addRollout(withHooks(hook))
		s.waitForHook(event.After)
		view := s.View()
		assert.Less(t, view.Steady.Sub(view.Progress.Get("driver", "a").Work.Hooks.At), time.Second)
		s.Cluster.DeleteRollout(r, false)
	})
}

func TestANodeThatIsCordonedAgainDuringItsAfterIsVerified(t *testing.T) {
	runScript(t, func(s fixture) {
		cordon := func(on bool) { s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = on }) }
		s.onlyNodeA()
		cordon(true)
		s.addRollout(func(spec *event.Spec) { spec.Mode, spec.Hooks = event.WhenDrained, []event.Hook{jobHook("ceph")} })
		require.True(t, s.Until(func() bool { return s.a.Marks.State == event.StateChanged }))
		cordon(false)
		require.Equal(t, event.HookReleased, s.waitForHook(event.After).Outcome)
		cordon(true)
		require.True(t, s.Until(func() bool { return s.a.Marks.Claim == nil }))
		assert.Len(t, s.upgradedPods(), 1)
	})
}

func TestAnAdoptingRolloutRunsTheAfterThatADeletedOneOwed(t *testing.T) {
	runScript(t, func(s fixture) {
		s.onlyNodeA()
		r := s.addRollout(withHooks(httpHook("ceph")))
		s.waitForHook(event.Before)
		s.Cluster.DeleteRollout(r, true)
		s.RunUntilIdle()
		require.True(t, s.a.Marks.Cordoned)
		s.addRollout(withHooks(httpHook("ceph")))
		assert.Equal(t, event.HookFailed, s.waitForHook(event.After).Outcome)
	})
}

func TestAnAfterWaitsWhileTheSpecIsInvalid(t *testing.T) {
	runScript(t, func(s fixture) {
		s.onlyNodeA()
		s.breakHooks(event.Before, model.HookHangs)
		r := s.addRollout(withHooks(httpHook("ceph")))
		s.waitForHook(event.Before)
		valid := r.Spec
		s.Cluster.EditRollout(r, func(spec *event.Spec) { *spec, r.Invalid = event.Spec{}, "spec.drain: it is wrong" })
		s.Wait(time.Hour)
		require.True(t, s.a.Marks.Cordoned)
		s.Cluster.FixHooks()
		s.Cluster.EditRollout(r, func(spec *event.Spec) { *spec, r.Invalid = valid, "" })
		assert.Equal(t, event.HookReleased, s.waitForHook(event.After).Outcome)
	})
}

func TestRolloutsThatShareADrainRunTheirOwnHooksOnce(t *testing.T) {
	runLongScript(t, func(s fixture) {
		csi := s.Cluster.AddDaemonSet("storage", "csi", "csi", model.Template{Image: "v1"}, true)
		s.RunUntilIdle()
		s.Cluster.SetTemplate(csi, model.Template{Image: "v2"})
		s.onlyNodeA()
		s.Kill()
		driver, storage := sim.Spec("gpu", "driver"), sim.Spec("storage", "csi")
		driver.Hooks, storage.Hooks = []event.Hook{jobHook("slurm")}, []event.Hook{jobHook("ceph")}
		driver.WhileClaimed, storage.WhileClaimed = busyWhileClaimed, busyWhileClaimed
		s.Cluster.AddRollout("driver", driver)
		s.Cluster.AddRollout("csi", storage)
		tries := s.recordHooks()
		s.Start()
		s.RunUntilIdle()
		assert.Len(t, *tries, 4)
		assert.Equal(t, 1, s.a.Cordons)
	})
}

func TestANodeIsRebootedOnceEachTimeThatItAsks(t *testing.T) {
	runLongScript(t, func(s fixture) {
		var rebooted []string
		s.Cluster.Rebooting = func(n *model.Node, _ time.Duration) { rebooted = append(rebooted, n.Name) }
		s.a.AfterBoot = event.RebootRequired
		oneRequest(s)
		s.RunUntilIdle()
		require.Equal(t, []string{"a", "a"}, rebooted)

		s.Cluster.Node("c").AfterBoot = event.RebootStale
		s.askForReboot(s.Cluster.Node("c"))
		s.RunUntilIdle()
		assert.Equal(t, []string{"a", "a", "c"}, rebooted)
		assert.Equal(t, event.StaleSentinel, s.View().Progress.Get("driver", "c").Reason.Code)
	})
}

func TestAGatesForBeginsAgainAtEachRelease(t *testing.T) {
	runScript(t, func(s fixture) {
		// The gate is asked for b while a is in progress, and a's release comes before its time is over.
		b := s.Cluster.Node("b")
		s.onlyNodeA()
		s.addRollout(func(spec *event.Spec) {
			allAtOnce(spec)
			spec.Gates = []event.Gate{{Name: "ceph", Kind: event.HTTPGate, Hash: "1", For: time.Minute}}
		})
		s.waitForPhase(event.Cordoning)
		s.Wait(1500 * time.Millisecond)
		s.Cluster.EditNode(b, func() { b.Marks.Skip = false })
		require.True(t, s.Until(func() bool { return s.a.Marks.Claim == nil }))
		s.Wait(time.Minute - time.Millisecond)
		assert.Nil(t, b.Marks.Claim)
	})
}

func TestTheBeforeThatStallsTheRolloutStaysItsNodesReason(t *testing.T) {
	runLongScript(t, func(s fixture) {
		s.breakHooks(event.Before, model.HookFails)
		r := s.addRollout(withHooks(httpHook("ceph")))
		for range 3 {
			n := s.waitForPhase(event.Releasing)
			require.Equal(t, event.BeforeHookFailed, s.View().Progress.Get("driver", n.Name).Reason.Code)
			s.Until(func() bool { return !s.View().Progress.Get("driver", n.Name).Claimed })
		}
		require.Equal(t, event.BeforeHookFailing, s.rolloutReason())
		s.Cluster.FixHooks()
		s.Retry(r)
	})
}

func TestANodesReasonFollowsWhyItsHookGetsNoAnswer(t *testing.T) {
	var problem error
	unreachable := withCalls(func(ctx context.Context, next guard.Hooks, r guard.RolloutCopy, c event.Command) (guard.HookReply, error) {
		if problem != nil {
			return guard.HookReply{}, problem
		}
		return next.CallHook(ctx, r, &c)
	})
	result := runOnce(t, 1, sim.Options{Hooks: unreachable}, func(s fixture) {
		s.addRollout(withHooks(httpHook("ceph")))
		for _, text := range []string{"it refused the connection", "its certificate is from an unknown authority"} {
			problem = errors.New(text)
			s.Wait(time.Minute)
			assert.Equal(t, text, s.View().Progress.Get("driver", "a").Reason.Detail)
		}
		problem = nil
	})
	require.Nil(t, result.Violation)
}

func TestAnAfterThatKeepsFailingIsTriedSlowly(t *testing.T) {
	for _, hook := range []event.Hook{jobHook("ceph"), httpHook("ceph")} {
		runLongScript(t, func(s fixture) {
			s.onlyNodeA()
			s.breakHooks(event.After, model.HookFails)
			s.addRollout(withHooks(hook))
			s.WatchWhileBlocked()
			s.Cluster.FixHooks()
		})
	}
}

func TestAGangStartsTogetherAgainAfterOneOfItsNodesHasRunItsAfter(t *testing.T) {
	runScript(t, func(s fixture) {
		s.addFullWorkload(model.Workload{App: "train", Controller: model.Job, Gang: "train"}, 1, 1)
		s.a.RefusesClaims = true
		s.addRollout(func(spec *event.Spec) {
			allAtOnce(spec)
			spec.Together, spec.Hooks = []string{model.GangLabel}, []event.Hook{jobHook("slurm")}
		})
		s.waitForHook(event.After)
		s.a.RefusesClaims = false
		s.RunUntilIdle()
		assert.Equal(t, 1, s.a.Cordons)
	})
}

func TestDrainDelayBeginsAgainWithABeforeThatARestoreHasUndone(t *testing.T) {
	runScript(t, func(s fixture) {
		s.onlyNodeA()
		s.addRollout(func(spec *event.Spec) { spec.Drain.Delay, spec.Hooks = time.Minute, []event.Hook{httpHook("lb")} })
		s.waitForHook(event.Before)
		backup := s.BackUpEtcd()
		s.Wait(30 * time.Second)
		s.RestoreEtcd(backup, 0)
		s.waitForHook(event.Before)
		s.Wait(time.Minute)
		assert.Equal(t, event.StateClaimed, s.a.Marks.State)
	})
}

func TestARolloutThatIsCreatedAgainSkipsNoNodeThatIsOlder(t *testing.T) {
	runLongScript(t, func(s fixture) {
		nodeJoinsLater(s)
		s.RunUntilIdle()
		s.Cluster.DeleteRollout(s.Cluster.Rollout("driver"), false)
		s.Wait(time.Minute)
		s.addRebootRollout(func(v *event.VersionSpec) { v.Version, v.SkipNewNodes = "march", true })
		s.RunUntilIdle()
		assert.Equal(t, 1, s.Cluster.Node("d").Cordons)
	})
}

func TestTwoRolloutsAdoptHooksOfTheSameNameTogether(t *testing.T) {
	runScript(t, func(s fixture) {
		s.onlyNodeA()
		csi := s.Cluster.AddDaemonSet("storage", "csi", "csi", model.Template{Image: "v1"}, true)
		s.RunUntilIdle()
		s.Cluster.SetTemplate(csi, model.Template{Image: "v2"})
		addBoth := func() (both []*model.Rollout) {
			for _, ds := range s.Cluster.DaemonSets {
				spec := sim.Spec(ds.Namespace, ds.App)
				spec.Hooks = []event.Hook{httpHook("ceph")}
				both = append(both, s.Cluster.AddRollout(ds.App, spec))
			}
			return both
		}
		s.breakHooks(event.After, model.HookFails)
		first := addBoth()
		s.Wait(3 * time.Minute)
		for _, r := range first {
			s.Cluster.DeleteRollout(r, true)
		}
		s.Wait(time.Minute)
		require.Len(t, s.a.Marks.Claim.Abandoned, 2)

		// Both have their finalizers when rollbook starts, so one patch adopts both entries.
		s.Kill()
		s.Cluster.FixHooks()
		for _, r := range addBoth() {
			r.HasFinalizer = true
		}
		s.Start()
	})
}

func TestAfterJobsThatKeepFailingAreNoWriteLoop(t *testing.T) {
	runLongScript(t, func(s fixture) {
		hooks := []event.Hook{jobHook("ceph"), jobHook("lb"), jobHook("slurm")}
		for i := range hooks {
			hooks[i].Timeout = time.Minute
		}
		s.breakHooks(event.After, model.HookFails)
		s.addRollout(func(spec *event.Spec) {
			withoutLimits(spec)
			spec.Hooks = hooks
		})
		s.WatchWhileBlocked()
		s.Cluster.FixHooks()
	})
}
