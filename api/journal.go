package api

import (
	"fmt"
	"net/http"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
)

// maxWholeReads bounds the verifications and backups under way, which compete with the writer for the disk.
const maxWholeReads = 4

func (s *server) describe(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, history.Journal(s.journal))
}

func (s *server) verify(w http.ResponseWriter, r *http.Request) error {
	head := r.URL.Query().Get("head")
	// A script whose lookup of the head came back empty must not pass.
	if head == "" && r.URL.Query().Has("head") {
		return query.Problem(http.StatusBadRequest, "head is empty: give 16 to 64 hex digits")
	}
	return s.readWhole(w, func() error {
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
	return s.readWhole(w, func() error {
		body := &impatientWriter{to: w}
		err := s.journal.Backup(body)
		if err != nil && body.begun {
			// Only a broken connection can still tell the reader that the tar is not whole.
			panic(http.ErrAbortHandler)
		}
		return err
	})
}

func (s *server) readWhole(w http.ResponseWriter, read func() error) error {
	select {
	case s.wholeReads <- struct{}{}:
		defer func() { <-s.wholeReads }()
		return read()
	default:
		w.Header().Set("Retry-After", "5")
		return query.Problem(http.StatusTooManyRequests, fmt.Sprintf("%d backups or verifications are under way, which is the limit; try again shortly", maxWholeReads))
	}
}
