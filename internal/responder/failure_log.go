package responder

import (
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// failureLog logs a series of failed calls once, and not for each request and retry.
type failureLog struct {
	log *slog.Logger
	// failing has the kinds of call whose series has been logged, and whether that was as forbidden.
	failing map[event.Right]bool
}

func (l *failureLog) note(batch []*request, results []result, user string) {
	if l.failing == nil {
		l.failing = map[event.Right]bool{}
	}
	for i, got := range results {
		wasFailing := len(l.failing) > 0
		for _, right := range got.used {
			delete(l.failing, right)
		}
		if wasFailing && len(l.failing) == 0 {
			l.log.Info("can answer NodeMaintenance objects again")
		}
		forbidden := apierrors.IsForbidden(got.err)
		if was, logged := l.failing[got.needs]; !got.failed() || logged && (was || !forbidden) {
			continue
		}
		l.failing[got.needs] = forbidden
		attrs := []any{"request", printable.Text(batch[i].fact.String()), "error", printable.Text(got.err.Error())}
		if forbidden {
			attrs = append(attrs, "fix", wording.MissingPermission(user, got.needs.Permission()))
		}
		l.log.Warn("cannot answer NodeMaintenance objects", attrs...)
	}
}
