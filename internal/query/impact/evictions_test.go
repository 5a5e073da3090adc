package impact

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

// serverError is how the executor reports HTTP 500 for an eviction.
func (s *story) serverError(name string) *story {
	return s.add(&event.Result{CommandRef: s.commands[name].Ref(), Outcome: event.Denied, Status: http.StatusInternalServerError})
}

func TestAPodIsEvictedOnceAndOnlyIfRollbookRemovedIt(t *testing.T) {
	const once = "Deployment/web: 1 evicted, 5s short, 2 Ready, 0 not back"
	replaced := func(tell func(*story)) func(*story) {
		return func(s *story) { tell(s); s.replace("web-4", web, 5) }
	}
	checkWorkloads(t, map[string]workloadCase{
		"refused": {func(s *story) { s.ask("web-1").answer("web-1", event.Denied) }, ""},
		"refused, and asked again": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Denied).wait(60).evict("web-1")
		}), once},
		"a retry succeeds, and the watch shows it first": {func(s *story) {
			s.ask("web-1").answer("web-1", event.Denied).wait(60).gone("web-1").create("web-4", web).withdraw("web-1").answer("web-1", event.Done).wait(5).edit("web-4", ready)
		}, once},
		"a retry has no answer, and the watch shows it first": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Denied).wait(60).gone("web-1").withdraw("web-1").answer("web-1", event.Unknown)
		}), once},
		"answered twice": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Done).answer("web-1", event.Done).gone("web-1")
		}), once},
		"refused, and deleted by a person": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Denied).wait(60).gone("web-1").withdraw("web-1")
		}), ""},
		"someone else was first": {replaced(func(s *story) {
			s.ask("web-1").gone("web-1").withdraw("web-1").answer("web-1", event.AlreadyDone)
		}), ""},
		"withdrawn, and deleted later": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Unknown).withdraw("web-1").wait(60).gone("web-1")
		}), ""},
		"withdrawn on its way, and deleted later": {replaced(func(s *story) {
			s.ask("web-1").withdraw("web-1").answer("web-1", event.Unknown).wait(3600).gone("web-1")
		}), ""},
		"withdrawn without an answer, and it lands": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Unknown).withdraw("web-1").wait(10).gone("web-1")
		}), once},
		"the same, after the run's end": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Unknown).withdraw("web-1").end("gpu", event.RunAborted).wait(10).gone("web-1")
		}), once},
		"withdrawn on its way, and carried out after the run's end": {replaced(func(s *story) {
			s.ask("web-1").withdraw("web-1").end("gpu", event.RunAborted).answer("web-1", event.Done).gone("web-1")
		}), once},
		"carried out, though the answer is a server error": {replaced(func(s *story) {
			s.ask("web-1").serverError("web-1").gone("web-1").withdraw("web-1")
		}), once},
		"the same, and the watch shows it first": {replaced(func(s *story) {
			s.ask("web-1").gone("web-1").withdraw("web-1").serverError("web-1")
		}), once},
		"it has two budgets, and a person deletes it": {replaced(func(s *story) {
			s.ask("web-1").serverError("web-1").wait(30).gone("web-1").answer("web-1", event.AlreadyDone)
		}), ""},
		"the reply is lost, and the retry finds the pod gone": {replaced(func(s *story) {
			s.ask("web-1").answer("web-1", event.Unknown).answer("web-1", event.AlreadyDone).gone("web-1")
		}), once},
		"a crash before it was sent": {replaced(func(s *story) {
			s.ask("web-1").wait(600).restart(func() {}).edit("web-1", terminating).answer("web-1", event.Done).gone("web-1")
		}), once},
		"deleted, not evicted": {replaced(func(s *story) {
			s.command(event.DeletePod, "gpu", "web-1").answer("web-1", event.Done).gone("web-1")
		}), ""},
		"evicted by another rollout": {replaced(func(s *story) {
			s.begin("os").command(event.Evict, "os", "web-1").answer("web-1", event.Done).gone("web-1")
		}), ""},
	})
}

func TestAnEvictionWhoseReplyIsLostInACrashIsCountedAndNamed(t *testing.T) {
	s := newStory(t)
	s.ask("web-1").wait(20).restart(func() { s.create("web-4", web).gone("web-1") }).withdraw("web-1").wait(5).edit("web-4", ready)

	impact := s.impactOf("gpu", 1)
	assert.Equal(t, []string{"Deployment/web: 1 evicted, 25s short, 2 Ready, 0 not back"}, workloadsOf(impact))
	assert.Equal(t, []string{
		"rollbook did not watch the cluster for up to 20s. Changes in that time may be missed, or dated late.",
		"1 eviction had no answer, and is counted because the pod then left.",
	}, impact.Missing)
}
