package impact

import (
	"net/http"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	// landsWithin is how long a request that had no answer can still be carried out. The API server then gives up on it.
	landsWithin = time.Minute
	// seenWithin is how soon the watch shows an eviction that was carried out although its answer was HTTP 500. It is
	// short, because that is also the answer for a pod with two budgets, which a person may well delete.
	seenWithin = 5 * time.Second
)

// request is rollbook's latest command to remove a pod, and what is known of its fate.
type request struct {
	command event.ID
	run     client.RunID
	// pending is set until the command has a clear answer or is withdrawn.
	pending, withdrawn bool
	// lost is set if it may have been carried out without rollbook hearing of it.
	lost bool
	// doubtUntil is when the pod's leaving is no longer put down to a request that has failed or was withdrawn.
	doubtUntil event.Time
	// podLeft is set once the pod is seen to be terminating or gone.
	podLeft bool
	// removed says that the request is why the pod left. Until an answer comes, that is presumed if the pod left while it was pending.
	removed bool
}

func (r *request) ask(c *event.Command) {
	// A command that takes the place of one whose answer is lost inherits the doubt.
	r.lost = r.lost && r.pending
	r.command, r.run, r.pending, r.withdrawn = c.ID, client.RunID{Rollout: c.Rollout, Number: c.Run}, true, false
}

func (r *request) loseAnswer() { r.lost = r.lost || r.pending }

func (r *request) withdraw(now event.Time) {
	if r.pending && r.lost {
		r.doubtUntil = now + milliseconds(landsWithin)
	}
	r.pending, r.withdrawn = false, true
}

func (r *request) seePodLeave(now event.Time) {
	if r.podLeft {
		return
	}
	inDoubt := now < r.doubtUntil
	r.podLeft, r.removed, r.lost = true, r.removed || r.pending || inDoubt, r.lost || inDoubt
}

// answer applies a result, and reports whether it is certain that the request has removed the pod.
func (r *request) answer(result *event.Result, now event.Time) (done bool) {
	unanswered, serverError := result.Outcome == event.Unknown, result.Status == http.StatusInternalServerError
	switch {
	case result.Outcome == event.Done:
		r.podLeft, r.removed, r.pending, r.lost = true, true, false, false
		return true
	case result.Command != r.command:
	case r.podLeft && (r.lost || unanswered || serverError), result.Outcome == event.AlreadyDone && (r.lost || now < r.doubtUntil):
		r.podLeft, r.removed, r.pending, r.lost = true, true, false, true
	case unanswered && r.withdrawn:
		r.lost, r.doubtUntil = true, now+milliseconds(landsWithin)
	case unanswered:
		r.lost, r.pending = true, true
	case serverError:
		r.pending, r.lost, r.doubtUntil = false, false, now+milliseconds(seenWithin)
	default:
		r.removed, r.pending, r.lost, r.doubtUntil = false, false, false, 0
	}
	return false
}
