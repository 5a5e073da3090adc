package history

import (
	"encoding/binary"
	"encoding/json"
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
	"github.com/rollbook/rollbook/internal/query/wording"
)

// everyType gets the event types from the codec, so that a new type is tested without being added to a list.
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
		assert.NotEmpty(t, wording.Line(body), name)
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

func idsOf(t *testing.T, fixture *querytest.Fixture, q client.EventQuery) string {
	var ids []string
	for more := true; more; {
		page, err := Events(t.Context(), fixture.Journal, q, querytest.Start.Add(time.Minute))
		require.NoError(t, err)
		for _, e := range page.Items {
			ids = append(ids, e.ID())
		}
		q.Continue, more = page.Continue, page.More
	}
	return strings.Join(ids, " ")
}

func TestFiltersApplyAcrossPages(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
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
			assert.Equal(t, want, idsOf(t, fixture, q), "%+v", q)
		}
	}
}

func TestTheLastTokenPollsForNewEvents(t *testing.T) {
	fixture := querytest.New(t)
	page, err := Events(t.Context(), fixture.Journal, client.EventQuery{}, querytest.Start)
	require.NoError(t, err)
	assert.Empty(t, idsOf(t, fixture, client.EventQuery{Continue: page.Continue}))
	fixture.Append(&event.TimeReached{})
	assert.Equal(t, "9", idsOf(t, fixture, client.EventQuery{Continue: page.Continue}))

	_, err = Events(t.Context(), querytest.New(t).Journal, client.EventQuery{Continue: page.Continue}, querytest.Start)
	assert.ErrorContains(t, err, "the journal was replaced")
}
