package wording

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// Line describes an event in one line, using only the event. A line about what rollbook decided or did
// starts with the rollout and the node. A line about what it observed starts with "saw".
func Line(body event.Body) string {
	if d, ok := body.(*event.Disruption); ok {
		return printable.Text(d.Workload.String() + ": " + disruptionLine(d))
	}
	if f, ok := body.(*event.FreezeState); ok {
		return printable.Text(freezeLine(f))
	}
	if text := actionLine(body); text != "" {
		t := TopicOf(body)
		return printable.Text(strings.TrimSpace(t.Rollout+" "+t.Node) + ": " + text)
	}
	return printable.Text(cmp.Or(Prefixed("saw ", factLine(body)), processLine(body)))
}

func actionLine(body event.Body) string {
	switch b := body.(type) {
	case *event.Progress:
		return transition(string(b.From), string(b.Phase)) + Situation{Reason: b.Reason, Rollout: b.Rollout, Node: b.Node, Phase: b.Phase}.Suffix()
	case *event.NodeLeft:
		return "left the rollout" + Situation{Reason: b.Reason, Rollout: b.Rollout, Node: b.Node}.Suffix()
	case *event.RolloutStatus:
		return transition(string(b.From), string(b.Phase)) + Situation{Reason: b.Reason, Rollout: b.Rollout}.Suffix()
	case *event.RolloutLeft:
		return "the rollout is over"
	case *event.LoopLimit:
		return "the planner's " + string(b.Loop) + " loop did not settle and was stopped; this is a bug in rollbook, so please report it with the journal"
	case *event.Control:
		return "heard " + ControlText(b)
	case *event.WindowState:
		if b.Open {
			return "a window is open" + If(b.Until != 0, ", until "+utc(b.Until))
		}
		return "no window is open" + If(b.Until != 0, " before "+utc(b.Until))
	case *event.GateAnswer:
		return "gate " + b.Gate + If(b.Passes, " passes") + If(!b.Passes, " does not pass") + Prefixed(": ", Quote(b.Answer))
	case *event.Run:
		return runLine(b)
	case *event.Command:
		if b.Patch != nil {
			return "asks to " + patchLine(b.Patch)
		}
		return "asks to " + describeRequest(b.Action, b.Object) + hookText(b)
	case *event.Withdrawn:
		return "no longer asks to " + describeRequest(b.Action, b.Object)
	case *event.Result:
		return resultLine(b)
	}
	return ""
}

func disruptionLine(d *event.Disruption) string {
	switch {
	case d.Over:
		return "its evictions no longer count against workloads.maxUnavailable"
	case d.AllReadyAt != 0:
		return "its evictions count for 30s more, unless a pod is unready meanwhile"
	}
	return fmt.Sprintf("its evictions count against workloads.maxUnavailable until %d are Ready", d.Ready)
}

func transition(from, to string) string {
	return If(from != "", from+" -> ") + cmp.Or(to, "no phase")
}

func runLine(r *event.Run) string {
	took := r.Ended.UTC().Sub(r.Started.UTC())
	if took >= time.Minute {
		took = took.Round(time.Second)
	}
	switch {
	case IsHoldTarget(r.Target.Name):
		return holdRunLine(r, shortDuration(took))
	case r.Outcome == "":
		return fmt.Sprintf("run %d started, to %s", r.Number, targetText(r.Target))
	}
	return fmt.Sprintf("run %d to %s ended after %s: %s", r.Number, targetText(r.Target), shortDuration(took), r.Outcome)
}

// patchLine says what a patch changes, in a form that can follow "asks to".
func patchLine(p *event.Patch) string {
	from, to := p.From, p.To
	var changes []string
	note := func(changed bool, text string) {
		if changed {
			changes = append(changes, text)
		}
	}
	note(from.Claim == nil && to.Claim != nil, "claim the node")
	note(from.Claim != nil && to.Claim == nil, "release the node")
	if from.Claim != nil && to.Claim != nil && !from.Claim.Equal(to.Claim) {
		hold, is := holdChange(from.Claim, to.Claim), to.Claim.State()
		moved := from.Claim.State() != is
		note(hold != "", hold)
		note(moved && (hold == "" || is == event.StateFailed), "mark the node "+string(is))
		note(!moved && hold == "", "update the claim"+Prefixed(" of ", Names(holderNames(to.Claim))))
	}
	note(!from.Cordoned && to.Cordoned, "cordon")
	note(from.Cordoned && !to.Cordoned, "uncordon")
	note(from.Claim != nil && to.Claim == nil && to.Cordoned, "leave its cordon")
	note(!from.Outdated && to.Outdated, "add the outdated taint")
	note(from.Outdated && !to.Outdated, "remove the outdated taint")
	note(!from.KeepOff && to.KeepOff, "keep rollbook's own pod off the node")
	note(from.KeepOff && !to.KeepOff, "remove the keep-off taint")
	note(to.Agent.To != "" && to.Agent != from.Agent, "instruct the agent to install "+to.Agent.To)
	note(to.Agent.To == "" && from.Agent.To != "", "take back the agent's instruction")
	note(to.WhileClaimed != nil && !to.WhileClaimed.Equal(from.WhileClaimed), "set whileClaimed")
	note(to.WhileClaimed == nil && from.WhileClaimed != nil, "put whileClaimed back")
	note(from.Installed != to.Installed, "record the version as installed")
	note(from.Requested != to.Requested, "take the upgrade request")
	for driver := range from.Nvidia {
		note(from.Nvidia[driver].Requested && !to.Nvidia[driver].Requested, "take NVIDIA's upgrade request")
		note(from.Nvidia[driver].SafeLoad && !to.Nvidia[driver].SafeLoad, fmt.Sprintf("let the %s driver load", event.NvidiaDriver(driver)))
	}
	return cmp.Or(listNames(changes, len(changes)), "tidy the node's marks")
}

func holderNames(c *event.Claim) (names []string) {
	if c != nil {
		for _, h := range c.Holders {
			names = append(names, h.Rollout)
		}
	}
	return names
}

func resultLine(r *event.Result) string {
	if r.Altered != nil {
		return alteredLine(r.Altered)
	}
	asked, detail := describeRequest(r.Action, r.Object), Prefixed(": ", Quote(r.Detail))
	switch r.Outcome {
	case event.Done:
		return doneLine(r)
	case event.AlreadyDone:
		return "no need to " + asked + ", it was already done"
	case event.PremiseFalse:
		return "did not " + asked + ", a premise no longer held" + detail
	case event.Expired:
		return "did not " + asked + ", the decision had grown too old" + detail
	case event.Accepted:
		return "hook " + r.Object.Name + " is at work, and is asked again"
	case event.Rejected:
		return "hook " + r.Object.Name + " has failed" + detail
	case event.Denied:
		if r.Action == event.CheckReferences {
			return "did not find the rollout's credentials and kinds" + detail
		}
		if r.ByPDB {
			return "a disruption budget refused to " + asked + detail
		}
		return "the API server refused to " + asked + If(r.Status != 0, " (HTTP "+strconv.Itoa(r.Status)+")") + detail
	}
	return "no answer to the request to " + asked + ", so it may have landed" + detail
}

func doneLine(r *event.Result) string {
	if read := r.LiveRead; read != nil {
		return fmt.Sprintf("read the node: %scordoned, %s running, %d terminating",
			If(!read.Cordoned, "not "), Count(len(read.Running), "pod"), len(read.Terminating)) +
			Prefixed(", not yet unmounted: ", Names(read.Volumes)) + If(read.VolumesUnknown, ", volumes in use that may be theirs")
	}
	request, done := describeAction(r.Action, r.Object)
	return cmp.Or(done, "did "+request)
}

func describeRequest(action event.Action, object event.Ref) string {
	request, _ := describeAction(action, object)
	return request
}

// describeAction says what a command asks for, in a form that can follow "asks to", and
// what it has done once it succeeds. done is empty for an action without such a text.
func describeAction(action event.Action, object event.Ref) (request, done string) {
	name := object.String()
	switch action {
	case event.PatchNode:
		return "patch " + cmp.Or(Prefixed("node ", object.Name), "the node"), "patched the node"
	case event.Evict:
		return "evict pod " + name, "evicted pod " + name
	case event.Confirm:
		return "read the node, its pods and their DaemonSets", ""
	case event.DeletePod:
		return "delete pod " + name, "deleted pod " + name
	case event.CreateJob:
		return "create Job " + name, "created Job " + name + ", suspended"
	case event.ResumeJob:
		return "start Job " + name, "started Job " + name
	case event.DeleteJob:
		return "delete Job " + name, "deleted Job " + name
	case event.CheckJobs:
		return "try the rollout's Jobs in a dry run", "the rollout's Jobs passed a dry run"
	case event.CreatePullPod:
		return "pull the images with pod " + name, "created pod " + name + " to pull the images"
	case event.DeletePullPod:
		return "delete pull pod " + name, "deleted pull pod " + name
	case event.CheckClaim:
		return "try the claim in a dry run", "the claim passed a dry run"
	case event.CallHook:
		return "call hook " + name, "hook " + name + " answered that it is done"
	case event.CheckReferences:
		return "look for the rollout's credentials and kinds", "found the rollout's credentials and kinds"
	case event.CheckGates:
		return "check the gates", "all gates passed"
	case event.AddFinalizer:
		return "add the finalizer to rollout " + object.Name, "added the finalizer"
	case event.RemoveFinalizer:
		return "remove the finalizer from rollout " + object.Name, "removed the finalizer"
	}
	return "carry out " + string(action) + Prefixed(" on ", name), ""
}
