package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

const (
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 30 * time.Second
	// giveUpAfter is how long a webhook may refuse one message. The message itself
	// may be the cause, as with a filter in a proxy, and must not keep the others back for ever.
	giveUpAfter = time.Hour
)

// attempts is how the tries of one message have gone.
type attempts struct {
	message *message
	backoff time.Duration
	// refusedSince is zero unless the last answer was a refusal.
	refusedSince time.Time
}

// send works through an outbox in order, until that is empty or the notifier stops.
func (n *Notifier) send(ctx context.Context, credentials string, o *outbox) {
	log := n.log.With("credentials", credentials)
	var tries attempts
	var lastError string
	for {
		m, dropped := n.next(o)
		if m == nil {
			return
		}
		if m != tries.message {
			tries = attempts{message: m}
		}
		refused, err := n.post(ctx, credentials, m.format(n.clusterName, dropped, n.now()))
		if err == nil {
			n.recordSent(o, m, dropped)
			if lastError != "" {
				lastError = ""
				log.Info("the chat webhook takes messages again")
			}
			continue
		}
		if ctx.Err() != nil {
			return
		}
		n.failures.Add(1)
		if err.Error() != lastError {
			lastError = err.Error()
			log.Warn("a chat message could not be sent to its webhook; it is tried again, and rollouts go on", "rollout", m.Rollout, "error", err)
		}
		if tries.fail(refused, n.now()) {
			log.Error("a chat message was dropped, because its webhook has refused it for an hour; check the file url", "rollout", m.Rollout, "event", m.Event, "error", err)
			n.recordDropped(o, m)
		}
		select {
		case <-n.after(tries.backoff):
		case <-n.stopping:
			return
		}
	}
}

// fail records a failed try, and reports whether it was the last.
func (a *attempts) fail(refused bool, now time.Time) (giveUp bool) {
	a.backoff = min(max(2*a.backoff, firstBackoff), lastBackoff)
	if !refused {
		a.refusedSince = time.Time{}
	} else if a.refusedSince.IsZero() {
		a.refusedSince = now
	}
	return refused && now.Sub(a.refusedSince) >= giveUpAfter
}

// next returns the oldest message, and how many were dropped before it. If there is none, the caller must stop sending.
func (n *Notifier) next(o *outbox) (m *message, dropped int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if o.sending = len(o.Queue) > 0; !o.sending {
		return nil, 0
	}
	return o.Queue[0], o.Dropped
}

// post sends one message. refused is set for a 4xx status that does not ask for another try.
func (n *Notifier) post(ctx context.Context, credentials, text string) (refused bool, err error) {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
	}{text})
	if err != nil {
		return false, err
	}
	reply, err := n.client.PostJSON(ctx, "", credentials, body)
	if err != nil || reply.Succeeded() {
		return false, err
	}
	refused = reply.Status/100 == 4 && reply.Status != http.StatusRequestTimeout && reply.Status != http.StatusTooManyRequests
	return refused, errors.New(reply.Message())
}

// recordSent is for a message that has told of toldDropped lost ones.
func (n *Notifier) recordSent(o *outbox, m *message, toldDropped int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	o.Dropped -= toldDropped
	if !o.remove(m) {
		// It was counted as dropped while it was on its way.
		o.Dropped--
	}
	n.save()
	n.sent.Add(1)
}

func (n *Notifier) recordDropped(o *outbox, m *message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if o.remove(m) {
		o.Dropped++
		n.save()
		n.dropped.Add(1)
	}
}
