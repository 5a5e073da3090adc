package wording

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// jobAdvice covers the reasons of a node while a Job or an agent works on it.
func jobAdvice(s Situation) advice {
	switch s.Code {
	case event.StartingJob:
		return advice{cause: "starting Job " + s.Object.String()}
	case event.JobRunning:
		return advice{fmt.Sprintf("Job %s has not finished%s", s.Object, s.detail()), If(s.Detail != "" || s.Phase == event.Failed, seeJobLogs(s.Object))}
	case event.RemovingJob:
		return advice{cause: fmt.Sprintf("waiting for Job %s and its pods to be gone", s.Object)}
	case event.Recording:
		return advice{cause: "recording the node's progress in its claim"}
	case event.AwaitingAgent:
		if s.Detail == "" {
			return advice{"the node's agent has not answered the instruction to install " + s.Via, "If this lasts, check that an agent runs there and watches " + v1alpha1.UpgradeTo + "."}
		}
		return advice{cause: fmt.Sprintf("the node's agent says %s, and has not yet reported %s installed", s.Detail, s.Via)}
	case event.AwaitingVersion:
		return advice{cause: fmt.Sprintf("the step has ended, and the kubelet reports %s, not %s", cmp.Or(s.Detail, "no version"), s.Via)}
	case event.AwaitingReboot:
		return advice{cause: "the step has ended, and the node has not rebooted, or may be about to"}
	case event.StaleHold:
		if s.Cause != "" {
			blocker := s.causeAdvice()
			return advice{"the step's Job or instruction is gone or out of date, and the step cannot start again: " + blocker.cause, blocker.next}
		}
		return advice{"the step's instructions are gone or out of date", "The node is instructed afresh."}
	case event.StepFailed:
		if s.Object.Name == "" {
			return advice{fmt.Sprintf("the node's agent reports that attempt %d failed", s.Count), "Read the agent's log on the node."}
		}
		return advice{fmt.Sprintf("attempt %d, Job %s, failed%s", s.Count, s.Object, s.detail()), seeJobLogs(s.Object)}
	case event.NoAttemptLeft:
		return advice{cause: "the step failed earlier, and the retry or the edit that allowed another attempt was taken back before it began"}
	case event.ValidationFailed:
		return advice{fmt.Sprintf("validation Job %s failed%s", s.Object, s.detail()), seeJobLogs(s.Object)}
	}
	return advice{}
}

// baselineAdvice covers things that were healthy before a node-version step or a hold, and are not healthy again yet.
func baselineAdvice(s Situation) advice {
	work := s.ifUpgrade("the step", "the work on the node")
	switch s.Code {
	case event.PodStatusStale:
		return advice{cause: fmt.Sprintf("the kubelet has not reported on pod %s since the node booted", s.Object)}
	case event.MirrorPodMissing:
		return advice{
			fmt.Sprintf("static pod %s ran before %s, and is not back", s.Object, work),
			"If this lasts, check its manifest and the kubelet's log on the node.",
		}
	case event.NetworkUnavailable:
		return advice{"the node's network was available before " + work + ", and is not now", "See: kubectl describe node " + nodeArgument(s)}
	case event.DevicesMissing:
		return advice{
			fmt.Sprintf("the node offers %d fewer of %s than before %s", s.Count, s.Via, work),
			"If this lasts, check the driver and the device plugin. See: kubectl describe node " + nodeArgument(s),
		}
	}
	return advice{}
}

// versionAdvice covers the reasons for which a node-version rollout cannot start nodes.
func versionAdvice(s Situation) advice {
	allow := "To do it all the same: " + patchSpecCommand(s, `"nodeVersion":{"allowSkew":true}`)
	switch s.Code {
	case event.InvalidVersion:
		return advice{"there is no version to move to: " + s.Detail, "Give it in nodeVersion.version or in the rollout's annotation " + v1alpha1.UpgradeTo + "; if in both, the same."}
	case event.Downgrade:
		return advice{fmt.Sprintf("%s would be a downgrade for node %s, which has %s", s.Via, s.Object.Name, s.Detail), allow}
	case event.SkippedMinor:
		return advice{
			fmt.Sprintf("%s would skip a minor version on node %s, which has %s", s.Via, s.Object.Name, s.Detail),
			"Upgrade one minor version at a time. " + allow,
		}
	case event.AheadOfServer:
		return advice{
			fmt.Sprintf("%s would put kubelets ahead of the API server, which has %s", s.Via, s.Detail),
			"Upgrade the control plane first. " + allow,
		}
	case event.JobRefused:
		return advice{
			"the API server refuses the rollout's Job" + s.detail(),
			"Correct the pod template or, if a right is missing, bind the Role in deploy/rbac/jobs.yaml in rollbook's namespace.",
		}
	case event.ControlPlaneFirst:
		return advice{cause: fmt.Sprintf("the control plane goes first, and node %s is not done", s.Object.Name)}
	case event.AwaitingControlPlane:
		a := advice{cause: fmt.Sprintf("rollout %s upgrades the control plane first, and node %s is not done", s.Via, s.Object.Name)}
		if other := (Situation{Rollout: s.Via, State: s.State}); other.Spec().Paused {
			a.next = "That rollout is paused. To go on: " + controlCommand(other, event.Resume)
		}
		return a
	case event.ControlPlaneBehind:
		if s.Via != "" {
			return advice{
				fmt.Sprintf("rollout %s cannot finish control-plane node %s%s, so no worker may start", s.Via, s.Object.Name, causeCode(s)),
				"Get that rollout going. See: rollbook status " + shellQuote(s.Via),
			}
		}
		return advice{
			fmt.Sprintf("control-plane node %s is below the target and will not be upgraded%s, so no worker may start", s.Object.Name, causeCode(s)),
			"Let this rollout or another take that node, or upgrade it in another way.",
		}
	}
	return advice{}
}

// JobKept says that a Job has ended, and that its log can still be read.
func JobKept(job *event.Job, keptFor time.Duration) string {
	outcome := "failed"
	if job.Succeeded {
		outcome = "succeeded"
	}
	return printable.Text(fmt.Sprintf("Job %s %s, and is kept for up to %s. %s", job.Ref, outcome, shortDuration(keptFor), seeJobLogs(job.Ref)))
}
