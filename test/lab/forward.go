package lab

import (
	"context"
	"io"
	"maps"
	"net/http"
	"time"
)

// exchange is one request on its way through a proxy. The request uses the proxy's context, not the client's, so
// it can still arrive after the client has died, as on a real network.
type exchange struct {
	call    Call
	request *http.Request
	arrived time.Time
	faults  Faults
	fault   Fault
}

const (
	throttled = `{"kind":"Status","apiVersion":"v1","status":"Failure","code":429,"reason":"TooManyRequests",` +
		`"message":"throttled by the lab's proxy","details":{"retryAfterSeconds":%d}}`
	// The API server reports an expired watch inside the stream, under a 200.
	expired = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","code":410,` +
		`"reason":"Expired","message":"too old resource version, says the lab's proxy"}}`

	// minRecordedDelay tells a hook that blocked apart from the proxy's own overhead.
	minRecordedDelay = 50 * time.Millisecond
)

// forward sends the request on and copies the reply to w, if there is one. It
// reports whether the whole reply got there.
func (p *Proxy) forward(e exchange, w http.ResponseWriter) bool {
	delayed := e.fault == Delay || e.fault == DeliverLate
	if delayed {
		select {
		case <-time.After(e.faults.Duration):
		case <-p.ctx.Done():
			return false
		}
	}
	if delay := time.Since(e.arrived); delayed || delay > minRecordedDelay {
		e.request.Header.Set("User-Agent", e.request.UserAgent()+delayMarker+delay.Round(time.Millisecond).String())
	}
	response, err := p.upstream.RoundTrip(e.request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	if e.faults.After != nil {
		e.faults.After(e.call, response.StatusCode)
	}
	if w == nil {
		return false
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	to := flushWriter{w}
	// The empty write flushes the header. An idle watch would otherwise never send it.
	if _, err := to.Write(nil); err != nil {
		return false
	}
	_, err = io.Copy(to, response.Body)
	return err == nil
}

// stream forwards a watch until the client or the API server closes it, or the proxy cuts it.
func (p *Proxy) stream(client context.Context, e exchange, w http.ResponseWriter) {
	p.mu.Lock()
	ctx, cut := context.WithCancel(p.watches)
	p.mu.Unlock()
	defer cut()
	defer context.AfterFunc(client, cut)()
	if e.fault == CutWatch {
		defer time.AfterFunc(e.faults.Duration, cut).Stop()
	}
	e.request = e.request.WithContext(ctx)
	if !p.forward(e, w) {
		breakConnection()
	}
}

type flushWriter struct{ w http.ResponseWriter }

func (f flushWriter) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

func writeJSON(w http.ResponseWriter, code int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, body+"\n")
}

// breakConnection ends the handler so that the client sees a network error, not a status.
func breakConnection() { panic(http.ErrAbortHandler) }
