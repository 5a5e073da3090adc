package wording

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// hookAdvice covers spec.hooks.
func hookAdvice(s Situation) advice {
	const tryAgain = "The node is tried again in an hour, after an edit of the rollout, or with: "
	before, after := "hook "+s.Via+" (before)", "hook "+s.Via+" (after)"
	spec := s.Spec()
	timeout := setting("its timeout", spec.Hook(s.Via).Timeout)
	logs := If(s.Object.Name != "", " "+seeJobLogs(s.Object))
	switch s.Code {
	case event.BeforeHook:
		return advice{cause: before + " has to succeed before any pod is evicted" + s.detail()}
	case event.BeforeHookFailed:
		return advice{before + " has failed" + If(s.Object.Name != "", " in Job "+s.Object.String()) + s.detail(), tryAgain + retryCommand(s)}
	case event.BeforeHookTimeout:
		return advice{before + " did not succeed within " + timeout + s.detail(), tryAgain + retryCommand(s)}
	case event.BeforeHookFailing:
		return advice{
			fmt.Sprintf("hooks have failed on %d nodes in a row, the last being %s on node %s", s.Count, before, s.Object.Name) + If(s.Cause == event.BeforeHookTimeout, ", which timed out") + s.detail(),
			"An edit of the rollout lets it go on. If the cause lies elsewhere, fix that and run: " + controlCommand(s, event.Retry),
		}
	case event.AfterHook:
		if s.Via == "" {
			return advice{cause: "the work on the node has ended, and its hooks (after) come next"}
		}
		return advice{cause: after + " has to succeed before the node is released" + s.detail()}
	case event.AfterHookTimeout:
		return advice{after + " did not succeed within " + timeout + s.detail(), "It is still tried, and the node stays claimed until it succeeds. To give it up, take it out of the rollout." + logs}
	case event.AfterHookRemoved:
		return advice{after + " was owed, and is not run because the rollout no longer has it", "Undo by hand what the hook did for this node."}
	case event.AfterHookLost:
		return advice{"node " + s.Node + " was deleted before its hooks (after) had run", "Undo by hand what the hooks did for this node."}
	case event.AnotherHook:
		if s.Via == "" {
			return advice{cause: fmt.Sprintf("pod %s runs here for a hook of another node, and has to end first", s.Object)}
		}
		return advice{cause: fmt.Sprintf("rollout %s shares the drain, and its hooks (before) have to succeed first", s.Via)}
	}
	return advice{}
}

// hookText follows the text of a command that is for a hook.
func hookText(call event.HookCall) string {
	return If(call.Name != "", fmt.Sprintf(" (%s of %s%s)", call.Stage, call.Name, Prefixed(", outcome ", string(call.Outcome))))
}

func whileClaimedClash(s Situation) advice {
	edit := "kubectl edit noderollout " + shellQuote(s.Rollout)
	if s.Via != "" {
		return advice{
			fmt.Sprintf("spec.whileClaimed.labels gives %s another value than rollout %s does on the same nodes", s.Detail, s.Via),
			"Give it the same value in both, or take it out: " + edit,
		}
	}
	return advice{
		fmt.Sprintf("spec.whileClaimed.labels has %s, by which the rollout's own DaemonSet %s selects its nodes", s.Detail, s.Object),
		"Take that label out: " + edit,
	}
}
