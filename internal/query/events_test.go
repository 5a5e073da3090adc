package query

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// everyType asks the codec, so that a new type of event cannot be left out of a list.
func everyType(t *testing.T) (bodies []event.Body) {
	for code := range uint64(256) {
		const emptyMap = 0xa0
		if e, err := event.Decode(1, append(binary.AppendUvarint(nil, code), 0, 0, emptyMap)); err == nil {
			bodies = append(bodies, e.Body)
		}
	}
	require.GreaterOrEqual(t, len(bodies), 26)
	return bodies
}

func TestEveryTypeOfEventIsAValidCloudEventWithALine(t *testing.T) {
	for _, body := range everyType(t) {
		name := reflect.TypeOf(body).String()
		exported, err := CloudEvent("id", event.Event{Sequence: 1, Time: 1, Body: body})
		require.NoError(t, err, name)
		assert.NotContains(t, exported.Type(), "unknown", name)
		assert.NotEmpty(t, Line(body), name)
		encoded, err := EventJSON(exported)
		require.NoError(t, err, name)
		var read cloudevent.Event
		require.NoError(t, json.Unmarshal(encoded, &read), name)
		assert.NoError(t, read.Validate(), name)
	}
}

func TestTheAttributesOfACloudEvent(t *testing.T) {
	body := &event.NodeLeft{Rollout: "r", Node: "n1", Run: 2, Reason: event.Reason{Code: event.NodeGone}}
	exported, err := CloudEvent("abc", event.Event{Sequence: 42, Cause: 40, Time: event.TimeOf(querytest.Start), Body: body})
	require.NoError(t, err)
	encoded, err := EventJSON(exported)
	require.NoError(t, err)
	assert.Equal(t, `{"causationid":"40","correlationid":"r/2","data":{"rollout":"r","node":"n1","run":2,"reason":{"code":"NodeGone"}},`+
		`"datacontenttype":"application/json","id":"42","node":"n1","rollout":"r","sequence":"00000000000000000042",`+
		`"source":"urn:rollbook:journal:abc","specversion":"1.0","subject":"nodes/n1",`+
		`"summary":"r n1: left the rollout (NodeGone): the node no longer exists","time":"2026-01-31T22:00:00Z","type":"dev.rollbook.decision.node-left"}`,
		string(encoded))
}

func TestTheJournalReadsAsAnAccount(t *testing.T) {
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
		evict, &event.Result{CommandRef: evict.Ref(), Outcome: event.Denied, Status: 429, ByBudget: true}, &event.Withdrawn{CommandRef: evict.Ref()},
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
		querytest.Standing(r, event.Complete, event.Reason{Code: event.UpToDate}),
	} {
		fmt.Fprintf(&account, "%-28s %s\n", topicOf(body).kind, Line(body))
	}
	matchesFile(t, "testdata/account.txt", account.String())
}

func idsOf(t *testing.T, story *querytest.Story, q client.EventQuery) string {
	var ids []string
	for more := true; more; {
		page, err := Events(t.Context(), story.Journal, q, querytest.Start.Add(time.Minute))
		require.NoError(t, err)
		for _, e := range page.Items {
			ids = append(ids, e.ID())
		}
		q.Continue, more = page.Continue, page.More
	}
	return strings.Join(ids, " ")
}

func TestFiltersHoldAcrossPages(t *testing.T) {
	story := querytest.New(t)
	story.MidRun()
	for q, want := range map[client.EventQuery]string{
		{Node: "n2"}:                        "10 14 18",
		{Rollout: "gpu-driver"}:             "15 16 17 18 19 20 21 22",
		{Rollout: "gpu-driver", Node: "n2"}: "18",
		{Rollout: "gpu"}:                    "",
		{Since: "21"}:                       "21 22",
		{Since: "999"}:                      "",
		{Since: "58s"}:                      "16 17 18 19 20 21 22",
		{Since: "2026-01-31T23:00:01+01:00", Node: "n1"}: "9 17",
		{Since: "2027-01-01"}:                            "",
	} {
		for _, q.Limit = range []int{0, 1, 2} {
			assert.Equal(t, want, idsOf(t, story, q), "%+v", q)
		}
	}
}

func TestTheLastTokenPollsForNewEvents(t *testing.T) {
	story := querytest.New(t)
	page, err := Events(t.Context(), story.Journal, client.EventQuery{}, querytest.Start)
	require.NoError(t, err)
	assert.Empty(t, idsOf(t, story, client.EventQuery{Continue: page.Continue}))
	story.Tell(&event.TimeReached{})
	assert.Equal(t, "9", idsOf(t, story, client.EventQuery{Continue: page.Continue}))

	_, err = Events(t.Context(), querytest.New(t).Journal, client.EventQuery{Continue: page.Continue}, querytest.Start)
	assert.ErrorContains(t, err, "the journal was replaced")
}

func TestPositions(t *testing.T) {
	for text, want := range map[string]string{
		"17": "17", "90m": "2026-01-31T20:30:00Z", "2d": "2026-01-29T22:00:00Z", "2026-01-02": "2026-01-02T00:00:00Z",
		"2026-01-02 03:04": "2026-01-02T03:04:00Z", "2026-01-02T03:04:05.678+01:00": "2026-01-02T02:04:05.678Z",
	} {
		position, err := ParsePosition(text, querytest.Start)
		require.NoError(t, err, text)
		assert.Equal(t, want, position.String(), text)
	}
	for _, text := range []string{"soon", "-1", "99999999999999999999999", "2026-13-01"} {
		_, err := ParsePosition(text, querytest.Start)
		assert.ErrorContains(t, err, "is not a sequence number", text)
	}
}
