package wording

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// upgradeWords must not appear in what a maintenance rollout says. upgrade-requested is the name of an annotation.
const upgradeWords = `(?i)template|target|kubelet of|upgrad(e[^-]|ing)|new pod|the step|dev/skip`

func TestTheMessagesOfAMaintenanceRollout(t *testing.T) {
	f := querytest.New(t)
	f.Holds()
	down := event.Reason{Code: event.ReadyTimeout, Cause: event.NodeNotReady}
	f.Append(querytest.Progress("hw", "n6", event.Failed, down))
	var all strings.Builder
	say := func(s Situation) {
		s.Rollout, s.State = "hw", f.View()
		fmt.Fprintf(&all, "%s\n    %s\n", s.Code, s.Message())
		assert.NotRegexp(t, upgradeWords, s.Message())
		// The journal's lines and a node's timeline are worded without a state.
		if s.State = nil; s.Code != event.Recordoning {
			assert.NotRegexp(t, upgradeWords, s.Sentence())
		}
	}
	for _, code := range []event.Code{
		event.Recordoning, event.Confirming, event.DrainTimeout, event.CordonContested, event.MinReady, event.ValidatorStale, event.PodStatusStale,
		event.MirrorPodMissing, event.NetworkUnavailable, event.DevicesMissing, event.Verified, event.AlreadyCurrent, event.NotSelected, event.InProgress,
		event.MaxFailed, event.NodesFailed, event.RolloutDeleted, event.RolloutAborted, event.UpToDate, event.Quorum, event.ClaimLost, event.ReplicasNotBack,
	} {
		say(example(code))
	}
	say(Situation{Reason: event.Reason{Code: event.Conflict, Via: "first", Object: event.Ref{Name: "h1"}}})
	say(Situation{Reason: event.RolloutAborted.Reason(), Nodes: []string{"h1", "h2"}})
	say(Situation{Reason: event.NodesHeld.Reason(), Nodes: []string{"h1"}})
	say(Situation{Reason: event.Recording.Reason(), Node: "h1", Phase: event.Upgrading})
	say(Situation{Reason: event.NodeNotReady.Reason(), Node: "h1", Phase: event.Verifying})
	say(Situation{Reason: down, Node: "n6", Phase: event.Failed})
	say(Situation{Reason: event.Reason{Code: event.ReadyTimeout, Cause: event.DevicesMissing, Via: "nvidia.com/gpu", Count: 1}, Node: "n6", Phase: event.Failed})
	for _, kind := range []event.Kind{event.NodeBudgets, event.NodeMaintenances} {
		say(Situation{Reason: event.Reason{Code: event.NotSynced, Via: string(kind)}})
		say(Situation{Reason: event.LacksPermission(event.ListAndWatch(kind))})
	}

	row, request := querytest.Progress("hw", "n2", event.Draining, event.NoReason), querytest.Request("driver", "n2")
	request.Asks.Timeout, request.Asks.WaitFor = 5*time.Minute, &event.WaitFor{Timeout: time.Hour}
	row.Drain = &event.NodeDrain{Requests: []event.DrainRequest{request.Asks}}
	f.Append(request, row)
	all.WriteString("\nWith the drain that a request names:\n")
	for _, code := range []event.Code{event.EmptyDir, event.NoController, event.WaitingForPods, event.PodReturns, event.DrainTimeout} {
		say(example(code))
	}
	matchesFile(t, "testdata/hold_messages.txt", all.String())
}

func TestTheLinesForOneHold(t *testing.T) {
	marks := func(hold *event.Hold) event.Marks {
		holder := event.Holder{Rollout: "hw", State: event.StateClaimed}
		if hold != nil {
			holder.State, holder.Hold = event.StateChanged, hold
		}
		return event.Marks{Cordoned: true, Claim: &event.Claim{Holders: []event.Holder{holder}}}
	}
	patch := func(from, to event.Marks) event.Body {
		return &event.Command{Action: event.PatchNode, Rollout: "hw", Node: event.Ref{Name: "h1"}, Patch: &event.Patch{From: from, To: to}}
	}
	annotation, both := marks(&event.Hold{Annotation: true}), marks(&event.Hold{Annotation: true, Requests: []event.UID{"nic"}})
	abandoned := event.Marks{Cordoned: true, Claim: &event.Claim{Abandoned: annotation.Claim.Holders}}
	failed, run := querytest.Request("nic", "h1"), event.Run{Rollout: "hw", Number: 1, Target: querytest.HoldTarget}
	failed.Failed, failed.Failure, failed.Answer = true, "flash\x1b failed", "Ready"
	ended := run
	ended.Ended, ended.Outcome = 7_200_000, event.RunComplete
	var account strings.Builder
	for _, body := range append(querytest.Freeze(querytest.Budget("fleet", 2), "year end"),
		&event.View{Kind: event.NodeMaintenances, Synced: true, NotServed: true},
		&run, patch(marks(nil), annotation), querytest.HeldNode("h1", "a", event.Hold{Annotation: true}), querytest.Request("nic", "h1"), patch(annotation, both),
		failed, patch(both, marks(&event.Hold{})), patch(annotation, abandoned), &ended,
	) {
		fmt.Fprintf(&account, "%-30s %-2s %s\n", TopicOf(body).Type, TopicOf(body).Node, Line(body))
	}
	matchesFile(t, "testdata/hold_account.txt", account.String())
}
