package responder

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

const (
	// batchSize is how many requests are answered at once. A grant waits for one batch at most.
	batchSize      = 8
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 5 * time.Second
	// watchLag is how long a write gets to show in the state before its object is read again.
	watchLag = 2 * time.Second
	// messagePeriod is the least time between two looks at one request's message, and between two batches of messages.
	messagePeriod = time.Second
	// pendingPeriod is what each request adds to the time between two looks at a Pending one's message.
	pendingPeriod = 20 * time.Millisecond
	// rereadLooks is after how many looks an object is read again. The state shows if someone overwrites the reason, but not the rest of the condition.
	rereadLooks = 300
)

func backoff(failures int) time.Duration {
	return min(firstBackoff<<min(failures-1, 10), longestBackoff)
}

// urgency orders the writes.
type urgency int

const (
	// A requestor acts on the reason Ready, and waits for the finalizer to go.
	grantOrFinalizer urgency = iota
	otherReason
	messageOnly
	notDue
)

// request is what is remembered about one NodeMaintenance.
type request struct {
	// fact, reason and finalizer are the object and its answer in the latest state.
	fact      *event.NodeMaintenance
	reason    query.RequestReason
	finalizer bool
	// seen is its condition Ready as last read or written, or nil before the first read.
	seen *metav1.Condition
	// foreign is set while it is known to be another controller's.
	foreign bool
	// notBefore delays the next attempt, unless the object or its answer changes.
	notBefore time.Time
	failures  int
	// message is that of the last look, at lookedAt. stale is set if the object has to be read for the sake of its message.
	message  string
	lookedAt time.Time
	looks    int
	stale    bool
}

// schedule chooses which requests to answer next. It does no I/O.
type schedule struct {
	requests map[event.UID]*request
	// restUntil delays all writes of an urgency.
	restUntil [notDue]time.Time
	// failedBatches counts the batches in a row in which nothing succeeded.
	failedBatches int
}

func (s *schedule) isEmpty() bool { return len(s.requests) == 0 }

// next returns up to a batch of the most urgent requests that are due.
func (s *schedule) next(view *state.State, now time.Time) []*request {
	if s.requests == nil {
		s.requests = map[event.UID]*request{}
	}
	var due [notDue][]*request
	answers, answered := query.NewRequestAnswers(view), 0
	for fact := range view.NodeMaintenances.All() {
		answer := answers.To(fact)
		if answer.Reason == "" {
			delete(s.requests, fact.UID)
			continue
		}
		answered++
		r := s.requests[fact.UID]
		if r == nil {
			r = &request{}
			s.requests[fact.UID] = r
		}
		r.update(fact, answer)
		if u := r.urgency(answer, view.NodeMaintenances.Len(), now); u != notDue && !now.Before(s.restUntil[u]) {
			due[u] = append(due[u], r)
		}
	}
	if answered < len(s.requests) {
		s.forgetGone(view)
	}
	for u, requests := range due {
		if len(requests) == 0 {
			continue
		}
		if urgency(u) == messageOnly {
			s.restUntil[u] = now.Add(messagePeriod)
		}
		// Those that have waited longest go first, so that a few which keep failing starve no others.
		slices.SortStableFunc(requests, func(a, b *request) int { return a.notBefore.Compare(b.notBefore) })
		return requests[:min(len(requests), batchSize)]
	}
	return nil
}

func (s *schedule) forgetGone(view *state.State) {
	for uid, r := range s.requests {
		if view.NodeMaintenances.Get(r.fact.Namespace, r.fact.Name) != r.fact {
			delete(s.requests, uid)
		}
	}
}

func (r *request) update(fact *event.NodeMaintenance, answer query.RequestAnswer) {
	r.foreign = r.foreign && answer.Leftover && r.fact == fact
	if r.fact != fact || r.reason != answer.Reason || r.finalizer != answer.Finalizer {
		r.fact, r.reason, r.finalizer, r.notBefore = fact, answer.Reason, answer.Finalizer, time.Time{}
	}
}

func (r *request) urgency(answer query.RequestAnswer, requests int, now time.Time) urgency {
	// The state may not show the last write yet.
	inState, written := query.RequestReason(r.fact.Answer), r.reason
	if r.seen != nil {
		written = query.RequestReason(r.seen.Reason)
	}
	differs := inState != r.reason || written != r.reason
	switch {
	case r.foreign || now.Before(r.notBefore):
		return notDue
	case r.fact.HasFinalizer != r.finalizer, differs && slices.Contains([]query.RequestReason{r.reason, inState, written}, query.RequestReady):
		return grantOrFinalizer
	case differs:
		return otherReason
	}
	period := messagePeriod
	if r.reason == query.RequestPending {
		period = max(period, time.Duration(requests)*pendingPeriod)
	}
	if now.Sub(r.lookedAt) >= period {
		r.look(answer.Message(), now)
	}
	if r.stale {
		return messageOnly
	}
	return notDue
}

// look takes a new message to be worth writing if the last look had it too.
func (r *request) look(message string, now time.Time) {
	r.looks++
	r.stale = r.seen == nil || r.looks >= rereadLooks || r.seen.ObservedGeneration != r.fact.Generation || message == r.message && message != r.seen.Message
	r.message, r.lookedAt = message, now
}

// record takes the results of a batch from next.
func (s *schedule) record(batch []*request, results []result, now time.Time) {
	s.failedBatches++
	for i, r := range batch {
		got := results[i]
		if got.seen != nil {
			r.seen = got.seen
		}
		if got.err != nil {
			r.failures++
			r.notBefore = now.Add(backoff(r.failures))
		} else {
			r.foreign, r.failures, r.looks, r.stale, r.notBefore = got.foreign, 0, 0, false, now.Add(watchLag)
		}
		if !got.failed() {
			s.failedBatches = 0
		}
	}
	// Without a right, thousands of requests would each be tried in turn.
	if s.failedBatches > 0 {
		s.restUntil[otherReason] = now.Add(backoff(s.failedBatches))
		s.restUntil[messageOnly] = now.Add(max(messagePeriod, backoff(s.failedBatches)))
	}
}
