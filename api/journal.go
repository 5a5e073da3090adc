package api

import (
	"fmt"
	"net/http"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
)

// maxFullReads limits how many verifications and backups run at once, because they compete with the writer for the disk.
const maxFullReads = 4

func (s *server) describe(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, history.Journal(s.journal))
}

func (s *server) verify(w http.ResponseWriter, r *http.Request) error {
	head := r.URL.Query().Get("head")
	// If a script failed to look up the head and sends an empty one, the check must not pass.
	if head == "" && r.URL.Query().Has("head") {
		return query.Problem(http.StatusBadRequest, "head is empty: give 16 to 64 hex digits")
	}
	return s.limitFullReads(w, func() error {
		checked, err := history.Verify(s.journal, head)
		if err != nil {
			return err
		}
		return writeJSON(w, checked)
	})
}

func (s *server) backup(w http.ResponseWriter, r *http.Request) error {
	setType(w, tarType)
	if r.Method == http.MethodHead {
		return nil
	}
	return s.limitFullReads(w, func() error {
		body := &deadlineWriter{to: w}
		err := s.journal.Backup(body)
		if err != nil && body.started {
			// The status was already sent, so breaking the connection is the only way to report an incomplete tar.
			panic(http.ErrAbortHandler)
		}
		return err
	})
}

func (s *server) limitFullReads(w http.ResponseWriter, read func() error) error {
	if !s.fullReads.TryAcquire(1) {
		w.Header().Set("Retry-After", "5")
		return query.Problem(http.StatusTooManyRequests, fmt.Sprintf("%d backups or verifications are under way, which is the limit; try again shortly", maxFullReads))
	}
	defer s.fullReads.Release(1)
	return read()
}
