package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func TestARestoreOfEtcdIsAGap(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.upgrade("a1")
	s.emit(&event.EtcdRestored{})
	restored := s.last.Sequence
	s.upgrade("a1")

	report := s.auditor.Report()
	assert.True(t, report.Passed)
	require.Len(t, report.Gaps, 1)
	assert.Equal(t, audit.EtcdRestored, report.Gaps[0].Kind)
	assert.Equal(t, restored, report.Gaps[0].To.Sequence)
}

func TestAPodMayBeDeletedAgainOnlyIfARestoreHasUndoneItsDeletion(t *testing.T) {
	for _, undone := range []bool{false, true} {
		s := newScenario(audit.Scope{}, func(*event.Spec) {})
		pod := event.Pod{Ref: ref("gpu", "driver"), Node: "a1", Controller: "DaemonSet", DaemonSet: "driver"}
		s.emit(new(pod))
		s.patch("a1", claim("a1", event.Holder{State: event.StateChanged, Replacing: []event.Replacement{{Pod: pod.UID}}}))
		for range 2 {
			c := &event.Command{Action: event.DeletePod, Rollout: "os", Holder: "os", Node: s.nodes["a1"].Ref, Object: pod.Ref}
			s.emit(c)
			s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.Done})
			pod.Terminating = !undone
			s.emit(new(pod))
		}

		// These deletions have no live read, which breaks other promises.
		repeated := false
		for _, f := range s.auditor.Report().Findings {
			repeated = repeated || f.Promise == audit.Once
		}
		assert.Equal(t, !undone, repeated)
	}
}
