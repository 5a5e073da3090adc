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

// cancelKey marks the context of a watch, and its value cancels that context. If the
// request gets no response, [watchTransport] cancels it with that error as the cause.
type cancelKey struct{}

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
