package query

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Line tells an event in one line, from the event alone. What rollbook decided
// and did starts with the rollout and the node, and what it saw with "saw".
func Line(body event.Body) string {
	if text := deedLine(body); text != "" {
		t := topicOf(body)
		return Plain(strings.TrimSpace(t.rollout+" "+t.node) + ": " + text)
	}
	return Plain(cmp.Or(after("saw ", sightLine(body)), processLine(body)))
}

func deedLine(body event.Body) string {
	switch b := body.(type) {
	case *event.Progress:
		return transition(string(b.From), string(b.Phase)) + because(situation{Reason: b.Reason, rollout: b.Rollout, node: b.Node, phase: b.Phase})
	case *event.NodeLeft:
		return "left the rollout" + because(situation{Reason: b.Reason, rollout: b.Rollout, node: b.Node})
	case *event.RolloutStatus:
		return transition(string(b.From), string(b.Phase)) + because(situation{Reason: b.Reason, rollout: b.Rollout})
	case *event.RolloutLeft:
		return "the rollout is over"
	case *event.Control:
		return "heard " + ControlText(b)
	case *event.WindowState:
		if b.Open {
			return "a window is open" + when(b.Until != 0, ", until "+b.Until.UTC().Format(time.DateTime+" MST"))
		}
		return "no window is open" + when(b.Until != 0, " before "+b.Until.UTC().Format(time.DateTime+" MST"))
	case *event.GateAnswer:
		return "gate " + b.Gate + when(b.Passes, " passes") + when(!b.Passes, " does not pass") + after(": ", quoted(b.Answer))
	case *event.Run:
		return runLine(b)
	case *event.Command:
		if b.Patch != nil {
			return "asks to " + patchLine(b.Patch)
		}
		return "asks to " + request(b.Action, b.Object)
	case *event.Withdrawn:
		return "no longer asks to " + request(b.Action, b.Object)
	case *event.Result:
		return resultLine(b)
	}
	return ""
}

func transition(from, to string) string {
	return when(from != "", from+" -> ") + cmp.Or(to, "no phase")
}

func because(s situation) string {
	return when(s.Code != "", " ("+string(s.Code)+"): "+s.advice().cause)
}

func runLine(r *event.Run) string {
	if r.Outcome == "" {
		return fmt.Sprintf("run %d started, to %s", r.Number, targetText(r.Target))
	}
	took := r.Ended.UTC().Sub(r.Started.UTC())
	if took >= time.Minute {
		took = took.Round(time.Second)
	}
	return fmt.Sprintf("run %d to %s ended after %s: %s", r.Number, targetText(r.Target), span(took), r.Outcome)
}

// patchLine says what a patch changes, after "to".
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
		moved := from.Claim.State() != to.Claim.State()
		note(moved, "mark the node "+string(to.Claim.State()))
		note(!moved, "update the claim"+after(" of ", Names(holderNames(to.Claim))))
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
	note(from.Installed != to.Installed, "record the version as installed")
	note(from.Requested != to.Requested, "take the upgrade request")
	for driver := range from.Nvidia {
		note(from.Nvidia[driver].Requested && !to.Nvidia[driver].Requested, "take NVIDIA's upgrade request")
		note(from.Nvidia[driver].SafeLoad && !to.Nvidia[driver].SafeLoad, fmt.Sprintf("let the %s driver load", event.NvidiaDriver(driver)))
	}
	return cmp.Or(firstOf(changes, len(changes)), "tidy the node's marks")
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
	asked, detail := request(r.Action, r.Object), after(": ", quoted(r.Detail))
	switch r.Outcome {
	case event.Done:
		return doneLine(r)
	case event.AlreadyDone:
		return "no need to " + asked + ", it was already done"
	case event.PremiseFalse:
		return "did not " + asked + ", a premise no longer held" + detail
	case event.Expired:
		return "did not " + asked + ", the decision had grown too old" + detail
	case event.Denied:
		if r.ByBudget {
			return "a disruption budget refused to " + asked + detail
		}
		return "the API server refused to " + asked + when(r.Status != 0, " (HTTP "+strconv.Itoa(r.Status)+")") + detail
	}
	return "no answer to the request to " + asked + ", so it may have landed" + detail
}

func doneLine(r *event.Result) string {
	switch {
	case r.LiveRead != nil:
		return fmt.Sprintf("read the node: %scordoned, %s running, %d terminating",
			when(!r.LiveRead.Cordoned, "not "), Count(len(r.LiveRead.Running), "pod"), len(r.LiveRead.Terminating)) +
			after(", not yet unmounted: ", Names(r.LiveRead.Volumes)) + when(r.LiveRead.VolumesUnknown, ", volumes in use that may be theirs")
	case r.Action == event.PatchNode:
		return "patched the node"
	case r.Action == event.Evict:
		return "evicted pod " + r.Object.String()
	case r.Action == event.DeletePod:
		return "deleted pod " + r.Object.String()
	case r.Action == event.CreateJob:
		return "created Job " + r.Object.String() + ", suspended"
	case r.Action == event.ResumeJob:
		return "started Job " + r.Object.String()
	case r.Action == event.DeleteJob:
		return "deleted Job " + r.Object.String()
	case r.Action == event.CheckJobs:
		return "the rollout's Jobs passed a dry run"
	case r.Action == event.CheckGates:
		return "all gates passed"
	case r.Action == event.AddFinalizer:
		return "added the finalizer"
	case r.Action == event.RemoveFinalizer:
		return "removed the finalizer"
	}
	return "did " + request(r.Action, r.Object)
}
