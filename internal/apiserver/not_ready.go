package apiserver

import (
	"io"
	"net/http"
	"net/url"
	"strings"
)

// notReadyTransport turns a 403 into a 503 while the API server is not ready. An API server listens before
// it has loaded RBAC and forbids everything for a moment, which would look like a missing permission.
type notReadyTransport struct {
	next http.RoundTripper
	// server is the API server's URL, which may have a path.
	server *url.URL
}

func (w notReadyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	if !w.ready(request) {
		_ = response.Body.Close()
		response.StatusCode, response.Status = http.StatusServiceUnavailable, "503 Service Unavailable"
		response.Header, response.ContentLength = http.Header{"Content-Type": {"text/plain"}}, -1
		response.Body = io.NopCloser(strings.NewReader("the request was forbidden while the API server was not ready"))
		return response, nil
	}
	if request.Method != http.MethodGet {
		return response, nil
	}
	// The server may have become ready after it answered, so the request is sent again.
	_ = response.Body.Close()
	return w.next.RoundTrip(request)
}

func (w notReadyTransport) ready(forbidden *http.Request) bool {
	probe := forbidden.Clone(forbidden.Context())
	probe.Method, probe.URL, probe.Body, probe.GetBody, probe.ContentLength = http.MethodGet, w.server.JoinPath("/readyz"), nil, nil, 0
	probe.Header.Set("Accept", "*/*")
	response, err := w.next.RoundTrip(probe)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}
