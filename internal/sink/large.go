package sink

import (
	"context"
	"errors"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
)

const (
	// safeSize is the size of event that CloudEvents asks every receiver to accept.
	safeSize = 64 << 10
	// largeAttempts is how often a larger event may fail before its size is taken for the cause.
	// Not every receiver answers 413: some answer 400 or 500, or close the connection.
	largeAttempts = 3
)

// deliver sends an event. If the receiver does not take one of that size, it sends the event without
// its data, because otherwise anyone who can create a large object could stop delivery for ever.
func (s *Sink) deliver(ctx context.Context, e cloudevent.Event) (retryAfter time.Duration, err error) {
	retryAfter, err = s.to.send(ctx, e)
	tooLarge := errors.Is(err, errTooLarge) || err != nil && len(e.Data()) > safeSize && s.attempts+1 >= largeAttempts
	if !tooLarge {
		return retryAfter, err
	}
	if retryAfter, err = s.to.send(ctx, withoutData(e)); err == nil {
		s.log.Warn("an event was too large for the sink, and was delivered without its data", "sequence", e.ID(), "bytes", len(e.Data()))
	}
	return retryAfter, err
}

// withoutData replaces the event's data with the attribute dataref, which says where rollbook's API has the whole event.
func withoutData(e cloudevent.Event) cloudevent.Event {
	short := cloudevent.Event{Context: e.Context.Clone()}
	short.SetDataContentType("")
	short.SetExtension("dataref", types.ParseURIRef("/api/v1/events?limit=1&since="+e.ID()))
	return short
}
