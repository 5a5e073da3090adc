package informers

import (
	"context"
	"net/http"
)

// When the connection for a new watch is closed or times out, client-go tries ten
// more times, and then returns an empty watch and no error. The view would count
// as synced through a whole outage. So such a watch is cancelled at its first failure.

type cancelKey struct{}

// withCancelOnFailure returns a context that ends when a request made with it
// gets no response. Its cause is that request's error.
func withCancelOnFailure(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	return context.WithValue(ctx, cancelKey{}, cancel), cancel
}

// cancellingTransport ends the contexts of [withCancelOnFailure].
type cancellingTransport struct{ http.RoundTripper }

func (t cancellingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(r)
	if cancel, ok := r.Context().Value(cancelKey{}).(context.CancelCauseFunc); ok && err != nil {
		cancel(err)
	}
	return response, err
}
