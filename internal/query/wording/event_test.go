package wording

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestTheLinesForOneUpgrade(t *testing.T) {
	const r = "gpu-driver"
	web, driver := event.Ref{Namespace: "shop", Name: "web-1"}, event.Ref{Namespace: "gpu", Name: "driver-x7k2p"}
	move := func(from, to event.NodePhase, code event.Code) event.Body {
		p := querytest.Progress(r, "n1", to, event.Reason{Code: code, Object: driver})
		p.From = from
		return p
	}
	marks := func(s event.ClaimState) event.Marks {
		return event.Marks{Cordoned: true, Claim: &event.Claim{Holders: []event.Holder{{Rollout: r, State: s}}}}
	}
	command := func(action event.Action, object event.Ref, patch *event.Patch) *event.Command {
		return &event.Command{Action: action, Rollout: r, Run: 1, Node: event.Ref{Name: "n1"}, Object: object, Patch: patch}
	}
	claim := command(event.PatchNode, event.Ref{Name: "n1"}, &event.Patch{From: event.Marks{Outdated: true}, To: marks(event.StateClaimed)})
	evict, confirm, remove := command(event.Evict, web, nil), command(event.Confirm, event.Ref{Name: r}, nil), command(event.DeletePod, driver, nil)
	run := event.Run{Rollout: r, Number: 1, Target: querytest.Target, Started: 1000}
	ended := run
	ended.Ended, ended.Outcome = 95_400, event.RunComplete

	var account strings.Builder
	for _, body := range []event.Body{
		&event.Started{Version: "v1.0.0", User: "rollbook"},
		&event.Rights{Missing: []event.Right{event.RightToEvict}},
		querytest.Rollout(r),
		&event.DaemonSet{Ref: querytest.DaemonSet, Generation: 2, Observed: true, OnDelete: true, Images: []string{"driver:v2"}},
		&run,
		move(event.Pending, event.Cordoning, event.Claiming),
		claim, &event.Result{CommandRef: claim.Ref(), Outcome: event.Unknown, Detail: "timeout"}, &event.Result{CommandRef: claim.Ref(), Outcome: event.AlreadyDone},
		&event.Node{Ref: event.Ref{Name: "n1"}, Ready: true, Marks: marks(event.StateClaimed)},
		move(event.Cordoning, event.Draining, event.Evicting),
		evict, &event.Result{CommandRef: evict.Ref(), Outcome: event.Denied, Status: 429, ByPDB: true}, &event.Withdrawn{CommandRef: evict.Ref()},
		&event.Budget{Ref: event.Ref{Namespace: "shop", Name: "web"}, Allowed: 1},
		evict, &event.Result{CommandRef: evict.Ref(), Outcome: event.Done},
		&event.Gone{Ref: web, Kind: event.Pods, Node: "n1"},
		confirm, &event.Result{CommandRef: confirm.Ref(), Outcome: event.Done, LiveRead: &event.LiveRead{Cordoned: true, Running: []event.UID{"driver"}}},
		command(event.PatchNode, event.Ref{Name: "n1"}, &event.Patch{From: marks(event.StateClaimed), To: marks(event.StateChanged)}),
		remove, &event.Result{CommandRef: remove.Ref(), Outcome: event.Done},
		&event.Pod{Ref: driver, Node: "n1", Revision: "6f7d9c", Restarts: 1, Problem: "Error:\n\x1b[1mno GPU"},
		move(event.Upgrading, event.Verifying, event.PodNotReady),
		move(event.Verifying, event.Releasing, event.Verified),
		command(event.PatchNode, event.Ref{Name: "n1"}, &event.Patch{From: marks(event.StateChanged)}),
		move(event.Releasing, event.Current, ""),
		&ended,
		querytest.RolloutStatus(r, event.Complete, event.Reason{Code: event.UpToDate}),
	} {
		fmt.Fprintf(&account, "%-28s %s\n", TopicOf(body).Type, Line(body))
	}
	matchesFile(t, "testdata/account.txt", account.String())
}
