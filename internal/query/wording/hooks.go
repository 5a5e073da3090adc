package wording

import (
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// hookAdvice covers spec.hooks.
func hookAdvice(s Situation) advice {
	const tryAgain = "The node is tried again in an hour, after an edit of the rollout, or with: "
	before, after := "hook "+s.Via+" (before)", "hook "+s.Via+" (after)"
	spec := s.Spec()
	hook := spec.Hook(s.Via)
	timeout := setting("its timeout", hook.Timeout)
	logs := If(s.Object.Name != "", " "+seeJobLogs(s.Object))
	switch s.Code {
	case event.BeforeHook:
		return advice{before + " has to succeed before any pod is evicted" + s.detail(), runningHook(s, hook.Before)}
	case event.BeforeHookFailed:
		return advice{before + " has failed" + s.detail(), tryAgain + retryCommand(s) + If(logs != "", "; its log: "+jobLogsCommand(s.Object))}
	case event.BeforeHookTimeout:
		return advice{before + " did not succeed within " + timeout + s.detail(), unscheduledHint(s) + tryAgain + retryCommand(s)}
	case event.BeforeHookFailing:
		return advice{
			fmt.Sprintf("hooks have failed on %d nodes in a row, the last being %s on node %s", s.Count, before, s.Object.Name) + If(s.Cause == event.BeforeHookTimeout, ", which timed out") + s.detail(),
			"An edit of the rollout lets it go on. If the cause lies elsewhere, fix that and run: " + controlCommand(s, event.Retry),
		}
	case event.AfterHook:
		if s.Via == "" {
			return advice{cause: "the work on the node has ended, and its hooks (after) come next"}
		}
		return advice{after + " has to succeed before the node is released" + s.detail(), runningHook(s, hook.After)}
	case event.AfterHookTimeout:
		return advice{after + " did not succeed within " + timeout + s.detail(), unscheduledHint(s) + "It is still tried, and the node stays claimed until it succeeds. To give it up, take it out of the rollout." + logs}
	case event.AfterHookRemoved:
		return advice{after + " was owed, and is not run because the rollout no longer has it", "Undo by hand what the hook did for this node."}
	case event.AfterHookLost:
		return advice{"node " + s.Node + " was deleted before its hooks (after) had run", "Undo by hand what the hooks did for this node."}
	case event.AnotherHook:
		if s.Via == "" {
			return advice{cause: fmt.Sprintf("pod %s runs here for a hook of another node, and has to end first", s.Object)}
		}
		return advice{cause: fmt.Sprintf("the drain is shared with rollout %s, and has to wait for its hooks (before) and its drain.delay", s.Via)}
	}
	return advice{}
}

// runningHook says where a stage that is under way can be followed.
func runningHook(s Situation, action event.HookAction) string {
	switch {
	case s.Object.Name != "":
		return unscheduledHint(s) + seeJobLogs(s.Object)
	case action.Host != "":
		return "rollbook asks " + action.Host + " again for as long as it answers 202, is busy or cannot be reached."
	}
	return ""
}

// unscheduledHint is a sentence if the scheduler has found no node for a hook's pod, as in a cluster whose only node is cordoned.
func unscheduledHint(s Situation) string {
	return If(strings.Contains(s.Detail, "nodes are available"), "To run the hook on the cordoned node itself, set onNode: true. ")
}

// hookText follows the text of a command that is for a hook.
func hookText(c *event.Command) string {
	call := c.HookCall()
	name := If(c.Action != event.CallHook, " for hook "+call.Name)
	return If(call.Name != "", name+" ("+string(call.Stage)+Prefixed(", outcome ", string(call.Outcome))+")")
}

func whileClaimedClash(s Situation) advice {
	edit := "kubectl edit noderollout " + shellQuote(s.Rollout)
	if s.Via != "" {
		return advice{
			fmt.Sprintf("spec.whileClaimed.labels has %s, and on the same nodes rollout %s selects by that label or gives it another value", s.Detail, s.Via),
			"Take it out of one of them, or keep the two to different nodes: " + edit,
		}
	}
	return advice{
		fmt.Sprintf("the rollout's own DaemonSet %s selects its nodes by the label %s, which is in spec.whileClaimed.labels", s.Object, s.Detail),
		"Take that label out: " + edit,
	}
}
