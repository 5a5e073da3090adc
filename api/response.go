package api

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
)

// A client has writeTimeout to take each chunkSize bytes of an answer.
const (
	writeTimeout = time.Minute
	chunkSize    = 32 << 10
)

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

// write responds at once. It is for small answers that cost little: all others go through a queue.
func write(w http.ResponseWriter, status int, mediaType string, body []byte) {
	(&deadlineWriter{to: w}).respond(status, mediaType, body)
}

func setType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

// deadlineWriter sets a new deadline for each chunk. A stalled client is cut off, and a slow but steady one is not.
type deadlineWriter struct {
	to      http.ResponseWriter
	started bool
	// progress is when the client last took a chunk, or was first offered one.
	progress atomic.Pointer[time.Time]
}

func (w *deadlineWriter) markProgress() { w.progress.Store(new(time.Now())) }

func (w *deadlineWriter) sinceProgress() time.Duration { return time.Since(*w.progress.Load()) }

// setDeadline also applies to a write that is blocked in another goroutine.
func (w *deadlineWriter) setDeadline(deadline time.Time) {
	// Only a ResponseWriter without a connection has no deadlines.
	_ = http.NewResponseController(w.to).SetWriteDeadline(deadline)
}

func (w *deadlineWriter) Write(p []byte) (written int, err error) {
	w.started = true
	for chunk := range slices.Chunk(p, chunkSize) {
		w.setDeadline(time.Now().Add(writeTimeout))
		n, err := w.to.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
		w.markProgress()
	}
	return written, nil
}

// respond sends a whole response, and ends its body with a newline.
func (w *deadlineWriter) respond(status int, mediaType string, body []byte) {
	setType(w.to, mediaType)
	w.to.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.to.WriteHeader(status)
	// An error means that the client has gone, so it cannot be reported.
	if _, err := w.Write(body); err == nil {
		_, _ = w.Write([]byte("\n"))
	}
}

// send writes and flushes, and reports whether the client is still connected.
func (w *deadlineWriter) send(p []byte) bool {
	_, err := w.Write(p)
	return err == nil && http.NewResponseController(w.to).Flush() == nil
}
