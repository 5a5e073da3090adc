package query_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// requestScene is a request for n1, and the rollout hw that serves it. Each method takes it a step further.
type requestScene struct {
	request *event.NodeMaintenance
	node    *event.Node
	rollout *event.Rollout
	row     *event.Progress
	more    []event.Body
}

func requestFor(name string, created event.Time) *event.NodeMaintenance {
	return &event.NodeMaintenance{Ref: event.Ref{Namespace: "nic", Name: name, UID: querytest.UID(name)}, Created: created, Node: "n1", Requestor: "nic.example.com"}
}

func (s *requestScene) in(phase event.NodePhase, reason event.Code) {
	s.row = querytest.Progress("hw", "n1", phase, event.Reason{Code: reason, Object: event.Ref{Namespace: "shop", Name: "web-1"}})
}

func (s *requestScene) claimed(phase event.NodePhase, reason event.Code, hold *event.Hold) {
	s.in(phase, reason)
	s.node.Marks.Cordoned = true
	s.node.Marks.Claim = &event.Claim{Cordon: event.CordonOurs, Holders: []event.Holder{{Rollout: "hw", UID: querytest.UID("hw"), Mode: event.Drain, Hold: hold}}}
}

func (s *requestScene) granted() {
	s.claimed(event.Held, event.HeldForRequest, &event.Hold{Requests: []event.UID{s.request.UID}})
	s.request.HasFinalizer = true
}

func (s *requestScene) returning() {
	s.claimed(event.Verifying, event.NodeNotReady, &event.Hold{})
	s.request.HasFinalizer, s.request.Deleting = true, true
}

func (s *requestScene) abandoned() {
	s.granted()
	claim := s.node.Marks.Claim
	claim.Abandoned, claim.Holders, s.rollout, s.row = claim.Holders, nil, nil, nil
}

func (s *requestScene) answer(t *testing.T) query.RequestAnswer {
	f := querytest.New(t)
	bodies := []event.Body{&event.View{Kind: event.NodeMaintenances, Synced: true}, s.node, s.request}
	if s.rollout != nil {
		bodies = append(bodies, s.rollout, querytest.RolloutStatus("hw", event.Progressing, event.NotSynced.Reason()))
	}
	if s.row != nil {
		bodies = append(bodies, s.row)
	}
	f.Append(append(bodies, s.more...)...)
	return query.NewRequestAnswers(f.View()).To(s.request)
}

func newRequestScene() *requestScene {
	s := &requestScene{request: requestFor("r", 2), node: querytest.Node("n1"), rollout: querytest.Rollout("hw")}
	s.rollout.Spec.Groups, s.rollout.Spec.NodeSelector, s.rollout.Spec.Maintenance = nil, event.Selector{}, &event.MaintenanceSpec{NodeMaintenance: true}
	return s
}

func TestTheAnswerToARequest(t *testing.T) {
	const keep, none = true, false
	earlier := func(s *requestScene, count int) {
		s.claimed(event.Draining, event.Evicting, nil)
		for i := range count {
			s.more = append(s.more, requestFor(fmt.Sprint("z", i), 1))
		}
	}
	for _, test := range []struct {
		name      string
		arrange   func(*requestScene)
		reason    query.RequestReason
		finalizer bool
		message   string
	}{
		{"unknown node", func(s *requestScene) { s.request.Node = "n\x1b2" }, "Pending", none, "There is no node"},
		{"invalid", func(s *requestScene) { s.request.Invalid = "spec.drainSpec.podSelector: \x1bbad" }, "Pending", none, "not valid: spec.drainSpec.podSelector"},
		{"invalid on a claimed node", func(s *requestScene) { s.claimed(event.Draining, event.Evicting, nil); s.request.Invalid = "x" }, "Pending", none, "not valid"},
		{"not selected", func(s *requestScene) {
			s.rollout.Spec.NodeSelector.Requirements = []event.Requirement{{Key: "gpu", Operator: event.Exists}}
		}, "Pending", none, "No NodeRollout"},
		{"no row yet", func(*requestScene) {}, "Pending", none, "rollbook"},
		{"deferred", func(s *requestScene) { s.in(event.Deferred, event.BeingRemoved) }, "Pending", none, "remov"},
		{"blocked", func(s *requestScene) { s.in(event.Pending, event.EmptyDir) }, "Pending", none, "shop/web-1"},
		{"about to be claimed", func(s *requestScene) { s.in(event.Cordoning, event.Claiming) }, "Scheduled", keep, ""},
		{"cordoned", func(s *requestScene) { s.claimed(event.Waiting, event.RolloutPaused, nil) }, "Cordon", keep, "paused"},
		{"waiting for pods", func(s *requestScene) { s.claimed(event.Waiting, event.WaitingForPods, nil) }, "WaitForPodCompletion", keep, ""},
		{"draining", func(s *requestScene) { s.claimed(event.Draining, event.Evicting, nil) }, "Draining", keep, ""},
		{"drain given up", func(s *requestScene) { s.in(event.Pending, event.DrainTimeout); s.request.HasFinalizer = true }, "Pending", keep, ""},
		{"deleted too early for a finalizer", func(s *requestScene) {
			s.granted()
			s.request.HasFinalizer, s.request.Deleting, s.request.OtherRequestors = false, true, []string{"b"}
		}, "Pending", none, "cannot be granted"},
		{"the last within the limit", func(s *requestScene) { earlier(s, event.MaxRequestsOnNode-1) }, "Draining", keep, ""},
		{"past the limit", func(s *requestScene) { earlier(s, event.MaxRequestsOnNode) }, "Pending", none, "16 earlier requests"},
		{"held for someone else", func(s *requestScene) { s.claimed(event.Held, event.OnHold, &event.Hold{Annotation: true}) }, "Pending", none, "held"},

		{"listed without the finalizer", func(s *requestScene) { s.granted(); s.request.HasFinalizer = false }, "Draining", keep, "finalizer"},
		{"granted", (*requestScene).granted, "Ready", keep, "Delete the request"},
		{"granted while a newcomer is drained for", func(s *requestScene) { s.granted(); s.in(event.Draining, event.Evicting) }, "Ready", keep, ""},
		{"granted and then made invalid", func(s *requestScene) { s.granted(); s.request.Invalid = "x" }, "Ready", keep, ""},
		{"granted and uncordoned", func(s *requestScene) { s.granted(); s.node.Marks.Cordoned = false }, "Cordon", keep, "uncordoned"},
		{"granted without a cordon", func(s *requestScene) {
			s.granted()
			s.node.Marks.Cordoned, s.node.Marks.Claim.Holders[0].Mode = false, event.Replace
		}, "Ready", keep, ""},
		{"failed", func(s *requestScene) { s.granted(); s.request.Failed, s.request.Failure = true, "no \x1bfirmware" }, "RequestorFailed", keep, "firmware"},
		{"shared and deleted", func(s *requestScene) {
			s.granted()
			s.request.Deleting, s.request.OtherRequestors = true, []string{"b"}
		}, "Ready", keep, ""},
		{"node gone", func(s *requestScene) { s.request.Node, s.request.HasFinalizer = "n2", true }, "Pending", keep, "There is no node"},
		{"abandoned", (*requestScene).abandoned, "Ready", keep, ""},

		{"ended and still listed", func(s *requestScene) { s.granted(); s.request.Deleting = true }, "Pending", keep, "has ended"},
		{"ended and being verified", (*requestScene).returning, "Pending", keep, "stays until the node is back"},
		{"ended and the node has failed", func(s *requestScene) { s.returning(); s.in(event.Failed, event.ReadyTimeout) }, "Pending", keep, "rollbook retry"},
		{"ended in the drain", func(s *requestScene) { s.returning(); s.claimed(event.Draining, event.Evicting, nil) }, "Pending", keep, ""},
		{"ended and abandoned", func(s *requestScene) { s.abandoned(); s.request.Deleting = true }, "Pending", keep, "hw was deleted"},
		{"ended with an unreadable claim", func(s *requestScene) { s.returning(); s.row, s.node.Marks = nil, event.Marks{Unreadable: true} }, "Pending", keep, "claim"},
		{"ended and back", func(s *requestScene) { s.returning(); s.row, s.node.Marks = nil, event.Marks{} }, "Pending", none, "has ended"},
		{"ended and the node is gone", func(s *requestScene) { s.returning(); s.request.Node = "n2" }, "Pending", none, ""},
		{"ended and held for others", func(s *requestScene) {
			s.returning()
			s.claimed(event.Held, event.OnHold, &event.Hold{Annotation: true})
		}, "Pending", none, ""},
		{"ended and wanted by the annotation", func(s *requestScene) { s.returning(); s.node.Marks.Hold = "fan" }, "Pending", none, ""},
		{"ended and wanted by another request", func(s *requestScene) { s.returning(); s.more = append(s.more, requestFor("next", 3)) }, "Pending", none, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newRequestScene()
			test.arrange(s)
			answer := s.answer(t)
			require.Equal(t, test.reason, answer.Reason)
			assert.Equal(t, test.finalizer, answer.Finalizer, "the finalizer")
			assert.False(t, answer.Leftover)
			assert.NotEmpty(t, answer.Message())
			assert.Contains(t, answer.Message(), test.message)
			assert.NotContains(t, answer.Message(), "\x1b")
		})
	}
}

func TestThereIsNoAnswerFromAViewThatMayBeBehind(t *testing.T) {
	for _, lost := range []event.Body{&event.Lease{}, &event.View{Kind: event.Nodes}, &event.View{Kind: event.NodeMaintenances}} {
		s := newRequestScene()
		s.granted()
		s.more = append(s.more, lost)
		assert.Empty(t, s.answer(t).Reason, "after %+v", lost)
	}
}

func TestWithoutAServingRolloutARequestIsAtMostALeftover(t *testing.T) {
	s := newRequestScene()
	s.rollout.Spec.Maintenance.NodeMaintenance = false
	assert.Empty(t, s.answer(t).Reason)

	s.returning()
	answer := s.answer(t)
	assert.True(t, answer.Leftover && answer.Finalizer)

	s.row, s.node.Marks = nil, event.Marks{}
	answer = s.answer(t)
	assert.True(t, answer.Leftover && !answer.Finalizer)
}
