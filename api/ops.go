package api

import (
	"net/http"

	"github.com/rollbook/rollbook/internal/query"
)

// NewOpsHandler returns /healthz, which passes while the process serves, and
// /readyz, which passes while ready returns nil. It accepts any Host, because
// the kubelet probes the pod's address.
func NewOpsHandler(ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/healthz", probe(func() error { return nil }))
	mux.Handle("/readyz", probe(ready))
	mux.Handle("/", noRoute("this is the ops address, with /healthz, /readyz and /metrics; the API is at the --listen address"))
	return readOnly(mux)
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			writeError(w, query.Problem(http.StatusServiceUnavailable, err.Error()))
			return
		}
		write(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok"))
	})
}
