package audit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func (s *scenario) leaveNote(verb event.Verb, by string) {
	s.wait(100 * time.Millisecond)
	s.emit(&event.Control{Rollout: "os", At: s.last.Time, Request: event.ControlRequest{Verb: verb, Manager: verb.FieldManager(), ClaimedBy: by, Reason: by + " says so"}})
}

func (s *scenario) rollBack(target string) {
	s.supersede(target)
	s.lastRun.Manager = event.Rollback.FieldManager()
	s.emit(new(s.lastRun))
}

func (s *scenario) askers() map[string]string {
	askers := map[string]string{}
	for _, u := range s.auditor.Report().Upgrades {
		askers[u.Node] = u.AskedBy + ": " + u.AskedReason
	}
	return askers
}

func TestARollbackWithoutANoteDoesNotGetAnEarlierOne(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.rollBack("v1")
	s.upgrade("a1")
	s.leaveNote(event.Rollback, "alice")
	s.wait(time.Hour)
	s.upgrade("a2")
	s.rollBack("v2")
	s.upgrade("b1")
	assert.Equal(t, map[string]string{"a1": "alice: alice says so", "a2": "alice: alice says so", "b1": "rollbook-rollback: "}, s.askers())
}

func TestARollbackKeepsItsNoteIfItsRunBeginsLate(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.leaveNote(event.Rollback, "alice")
	s.wait(20 * time.Second)
	s.rollBack("v1")
	s.upgrade("a1")
	assert.Equal(t, map[string]string{"a1": "alice: alice says so"}, s.askers())
}

func TestARollbackWithoutANoteDoesNotGetThatOfOneJustBefore(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.rollBack("v1")
	s.leaveNote(event.Rollback, "alice")
	s.wait(30 * time.Second)
	s.rollBack("v2")
	s.upgrade("a1")
	assert.Equal(t, map[string]string{"a1": "rollbook-rollback: "}, s.askers())
}

func TestEachRetriedNodeGetsTheNoteOfItsOwnRetry(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	retry := func(name string) {
		s.editNode(name, func(n *event.Node) { n.Marks.Requested, n.Requester = "os", event.Retry.FieldManager() })
	}
	retry("a1")
	s.leaveNote(event.Retry, "alice")
	s.wait(2 * time.Second)
	retry("a2")
	s.leaveNote(event.Retry, "bob")
	s.wait(time.Minute)
	retry("b1")
	s.wait(time.Hour)
	retry("b2")
	s.leaveNote(event.Retry, "carol")
	for _, name := range []string{"a1", "a2", "b1", "b2"} {
		s.upgrade(name)
	}
	assert.Equal(t, map[string]string{"a1": "alice: alice says so", "a2": "bob: bob says so", "b1": "rollbook-retry: ", "b2": "carol: carol says so"}, s.askers())
}
