package api

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
)

// maxBackups limits how many backups run at once, because they compete with the writer for the disk.
// They need no queue, since each holds only a small buffer.
const maxBackups = 4

func (s *server) describe(w http.ResponseWriter, r *http.Request) error {
	return s.queues.status.answer(w, r, jsonType, func() ([]byte, error) { return printable.JSON(history.Journal(s.journal)) })
}

func (s *server) verify(w http.ResponseWriter, r *http.Request) error {
	head := r.URL.Query().Get("head")
	// If a script failed to look up the head and sends an empty one, the check must not pass.
	if head == "" && r.URL.Query().Has("head") {
		return query.Problem(http.StatusBadRequest, "head is empty: give 16 to 64 hex digits")
	}
	return s.queues.verifications.answer(w, r, jsonType, func() ([]byte, error) {
		checked, err := history.Verify(s.journal, head)
		if err != nil {
			return nil, err
		}
		return printable.JSON(checked)
	})
}

func (s *server) backup(w http.ResponseWriter, r *http.Request) error {
	setType(w, tarType)
	if r.Method == http.MethodHead {
		return nil
	}
	if !s.backups.TryAcquire(1) {
		w.Header().Set("Retry-After", "5")
		return busy(fmt.Sprintf("%d backups are under way, which is the limit", maxBackups))
	}
	defer s.backups.Release(1)
	body := &deadlineWriter{to: w}
	write := s.journal.Backup
	// The Go client of earlier releases sends no Accept, and refuses a backup with any file but a segment.
	if r.Header.Get("Accept") == "" {
		write = s.backUpSegments
	}
	err := write(body)
	if err != nil && body.started {
		// The status was already sent, so breaking the connection is the only way to report an incomplete tar.
		panic(http.ErrAbortHandler)
	}
	return err
}

// backUpSegments writes a backup without its summaries.
func (s *server) backUpSegments(w io.Writer) error {
	source, sink := io.Pipe()
	defer func() { _ = source.Close() }()
	go func() { sink.CloseWithError(s.journal.Backup(sink)) }()
	whole, segments := tar.NewReader(source), tar.NewWriter(w)
	for {
		header, err := whole.Next()
		if errors.Is(err, io.EOF) {
			return segments.Close()
		}
		if err == nil && path.Ext(header.Name) == ".segment" {
			if err = segments.WriteHeader(header); err == nil {
				_, err = io.Copy(segments, whole)
			}
		}
		if err != nil {
			return err
		}
	}
}
