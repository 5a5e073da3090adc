package mirror

import (
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const (
	firstBackoff = 250 * time.Millisecond
	// longestBackoff is short because pipelines wait on the status.
	longestBackoff = 5 * time.Second
)

func backoff(failures int) time.Duration {
	return min(firstBackoff<<min(failures-1, 10), longestBackoff)
}

// failureLog logs a series of failed writes once, and not at every retry.
type failureLog struct {
	log   *slog.Logger
	what  string
	needs event.Right

	failing, forbidden bool
}

func (t *failureLog) failed(err error, user string) {
	switch forbidden := apierrors.IsForbidden(err); {
	case forbidden && !t.forbidden:
		t.forbidden = true
		t.log.Warn("cannot write "+t.what, "error", printable.Text(err.Error()), "fix", wording.MissingPermission(user, t.needs.Permission()))
	case !forbidden && !t.failing:
		t.failing = true
		t.log.Warn("cannot write "+t.what, "error", printable.Text(err.Error()))
	}
}

func (t *failureLog) succeeded() {
	if t.failing || t.forbidden {
		t.log.Info("can write " + t.what + " again")
	}
	t.failing, t.forbidden = false, false
}
