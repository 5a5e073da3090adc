package informers

import (
	"context"
	"net/http"
)

// watchTransport keeps client-go from hiding an outage, during which the view would count as synced.
//
// If the connection is closed or times out, client-go tries ten more times, and then returns
// an empty watch and no error. It also obeys ten Retry-After headers, of up to 30 s each.
type watchTransport struct{ http.RoundTripper }

type cancelKey struct{}

// watchContext returns the context for a watch. If its request gets no response,
// [watchTransport] cancels the context with that error as the cause.
func watchContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	return context.WithValue(ctx, cancelKey{}, cancel), func() { cancel(nil) }
}

func (t watchTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(r)
	cancel, isWatch := r.Context().Value(cancelKey{}).(context.CancelCauseFunc)
	switch {
	case !isWatch:
	case err != nil:
		cancel(err)
	case response.Header.Get("Retry-After") != "1":
		// Waits of one second are left to client-go: a new list would add to the server's load.
		response.Header.Del("Retry-After")
	}
	return response, err
}
