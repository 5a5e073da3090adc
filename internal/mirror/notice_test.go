package mirror

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

const rollout = "gpu-driver"

func noticesFor(fixture *querytest.Fixture, bodies ...event.Body) []notice {
	before := fixture.View()
	batch := fixture.Append(bodies...)
	return noticesOf(before, fixture.View(), batch)
}

func eventsFor(fixture *querytest.Fixture, bodies ...event.Body) (reasons []string) {
	for _, n := range noticesFor(fixture, bodies...) {
		reasons = append(reasons, n.on.Name+" "+n.reason)
	}
	return reasons
}

func move(from, to event.NodePhase, code event.Code) *event.Progress {
	p := querytest.Progress(rollout, "n5", to, event.Reason{Code: code})
	p.From = from
	return p
}

func TestAHealthyUpgradeIsTwoEvents(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	var messages []string
	for _, step := range []*event.Progress{
		move(event.Pending, event.Cordoning, event.Claiming), move("", event.Cordoning, event.Refused),
		move(event.Cordoning, event.Draining, event.Evicting), move(event.Draining, event.Cordoning, event.Recordoning),
		move(event.Cordoning, event.Upgrading, event.Replacing), move(event.Upgrading, event.Verifying, event.MinReady),
		move(event.Verifying, event.Releasing, event.Verified), move("", event.Releasing, event.Verified), move(event.Releasing, event.Current, ""),
	} {
		for _, n := range noticesFor(fixture, step) {
			e := n.event(fixture.View())
			assert.EqualValues(t, querytest.UID("n5"), e.InvolvedObject.UID)
			messages = append(messages, e.Type+" "+e.Reason+" "+e.Message)
		}
	}
	assert.Equal(t, []string{
		"Normal UpgradeStarted Rollout gpu-driver is bringing node n5 to target 6f7d9c (driver:v2).",
		"Normal Upgraded Rollout gpu-driver verified node n5 on target 6f7d9c (driver:v2).",
	}, messages)
}

func TestEachProblemOnANodeGetsOneEvent(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	assert.Equal(t, []string{"n5 DrainTimeout", "gpu-driver DrainTimeout"}, eventsFor(fixture, move(event.Draining, event.Releasing, event.DrainTimeout)))
	assert.Empty(t, eventsFor(fixture, move(event.Releasing, event.Pending, event.DrainTimeout)))
	assert.Equal(t, []string{"n5 UpgradeFailed", "gpu-driver UpgradeFailed"}, eventsFor(fixture, move(event.Verifying, event.Failed, event.CrashLoop)))
	assert.Empty(t, eventsFor(fixture, move("", event.Failed, event.CrashLoop)))
	assert.Equal(t, []string{"n5 Abandoned"}, eventsFor(fixture, &event.NodeLeft{Rollout: rollout, Node: "n5", Reason: event.Reason{Code: event.Abandoned}}))
	assert.Len(t, eventsFor(fixture, move("", event.Failed, event.Adopted), move("", event.Failed, event.Adopted)), 2, "it joins as Failed")
}

func TestEachNewStallGetsAnEvent(t *testing.T) {
	fixture := querytest.New(t)
	stalled := func(code event.Code) event.Body {
		return querytest.RolloutStatus(rollout, event.Stalled, event.Reason{Code: code})
	}
	assert.Equal(t, []string{"gpu-driver Stalled"}, eventsFor(fixture, querytest.Rollout(rollout), stalled(event.NoDaemonSet)))
	assert.Empty(t, eventsFor(fixture, stalled(event.NoDaemonSet)))
	assert.Len(t, eventsFor(fixture, stalled(event.RollingUpdate), stalled(event.RollingUpdate)), 1)
}

func TestEventNamesAreValidAndDistinct(t *testing.T) {
	fixture := querytest.New(t)
	name := strings.Repeat("n", 199) + "." + strings.Repeat("n", 53)
	notices := noticesFor(fixture, querytest.Rollout(name), querytest.Progress(name, name, event.Failed, querytest.CrashLoop))
	require.Len(t, notices, 2)
	onNode, onRollout := notices[0].event(fixture.View()), notices[1].event(fixture.View())
	assert.Empty(t, validation.IsDNS1123Subdomain(onNode.Name))
	assert.Empty(t, validation.IsDNS1123Subdomain(onRollout.Name))
	assert.NotEqual(t, onNode.Name, onRollout.Name)
	assert.LessOrEqual(t, len(onNode.Message), messageLength)
}

func TestTheBacklogIsBoundedAndKeepsRoomForWarnings(t *testing.T) {
	m, err := New(&rest.Config{}, nil)
	require.NoError(t, err)
	for range 3 * backlogLimit {
		m.enqueue(notice{})
	}
	assert.Len(t, m.backlog, backlogLimit)
	for range 3 * backlogLimit {
		m.enqueue(notice{warning: true})
	}
	assert.Len(t, m.backlog, 2*backlogLimit)
	assert.EqualValues(t, 4*backlogLimit, m.dropped.Load())
}

func TestAForbiddenWriteIsLoggedOnceWithItsFix(t *testing.T) {
	var log bytes.Buffer
	failures := failureLog{log: slog.New(slog.NewTextHandler(&log, nil)), what: "Events", needs: event.Right{Verb: "create", Resource: "events"}}
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "events"}, "", errors.New("no"))
	for range 3 {
		failures.failed(forbidden, "alice")
	}
	assert.Equal(t, 1, strings.Count(log.String(), "\n"))
	assert.Contains(t, log.String(), "--verb=create --resource=events")
	assert.Contains(t, log.String(), "--user=alice")
	assert.True(t, isPermanent(forbidden))
	assert.False(t, isPermanent(apierrors.NewTooManyRequests("later", 1)))
	assert.False(t, isPermanent(errors.New("connection refused")))
}
