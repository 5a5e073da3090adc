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

// stallLimit is how long a reader may leave one write waiting.
const stallLimit = time.Minute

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
	// There is no one to tell that the reader has gone.
	_, _ = (&impatientWriter{to: w}).Write(body)
}

func setType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

// impatientWriter gives up on a reader that has stalled, however long a steady one takes.
type impatientWriter struct {
	to    http.ResponseWriter
	begun bool
}

func (w *impatientWriter) Write(p []byte) (int, error) {
	w.begun = true
	// Only a ResponseWriter without a connection has no deadlines.
	_ = http.NewResponseController(w.to).SetWriteDeadline(time.Now().Add(stallLimit))
	return w.to.Write(p)
}

// send writes and flushes, and reports whether the reader is still there.
func (w *impatientWriter) send(p []byte) bool {
	_, err := w.Write(p)
	return err == nil && http.NewResponseController(w.to).Flush() == nil
}
