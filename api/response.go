package api

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
)

// writeTimeout is how long one write may wait for the client.
const writeTimeout = time.Minute

func writeError(w http.ResponseWriter, err error) {
	p, ok := errors.AsType[*client.Problem](err)
	if !ok {
		p = query.Problem(http.StatusInternalServerError, err.Error())
	}
	if p.Status == http.StatusTooManyRequests && w.Header().Get("Retry-After") == "" {
		w.Header().Set("Retry-After", "1")
	}
	// Two strings and a number always encode.
	body, _ := printable.JSON(p)
	write(w, p.Status, problemType, body)
}

func writeJSON[T any](w http.ResponseWriter, value T) error {
	body, err := printable.JSON(value)
	if err == nil {
		write(w, http.StatusOK, jsonType, body)
	}
	return err
}

func write(w http.ResponseWriter, status int, mediaType string, body []byte) {
	body = append(body, '\n')
	setType(w, mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	// An error means that the client has gone, so it cannot be reported.
	_, _ = (&deadlineWriter{to: w}).Write(body)
}

func setType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

// deadlineWriter sets a new deadline for each write. A stalled client is cut off, and a slow but steady one is not.
type deadlineWriter struct {
	to      http.ResponseWriter
	started bool
}

func (w *deadlineWriter) Write(p []byte) (int, error) {
	w.started = true
	// Only a ResponseWriter without a connection has no deadlines.
	_ = http.NewResponseController(w.to).SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.to.Write(p)
}

// send writes and flushes, and reports whether the client is still connected.
func (w *deadlineWriter) send(p []byte) bool {
	_, err := w.Write(p)
	return err == nil && http.NewResponseController(w.to).Flush() == nil
}
