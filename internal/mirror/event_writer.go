package mirror

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

const (
	component = "rollbook"
	// eventNamespace is where Kubernetes keeps the Events of objects that have no namespace.
	eventNamespace = metav1.NamespaceDefault
	messageLength  = 1024
	// backlogLimit is enough for the Events of a run over 5,000 nodes.
	backlogLimit = 10_000
)

// enqueue drops the notice if the backlog is full. Warnings have extra room, so that routine
// Events cannot push them out. It never blocks, because its caller holds m.mu and is the only sender.
func (m *Mirror) enqueue(n notice) {
	if waiting := len(m.backlog); waiting == cap(m.backlog) || waiting >= backlogLimit && !n.warning {
		m.dropped.Add(1)
		return
	}
	m.backlog <- &n
}

func (m *Mirror) writeEvents(ctx context.Context, ended <-chan struct{}) {
	t := failureLog{log: m.log, what: "Kubernetes Events", needs: event.Right{Verb: "create", Resource: "events"}}
	for failures := 0; ; {
		next, later := m.backlog, (<-chan time.Time)(nil)
		if m.sendBacklog(ctx, &t) {
			failures = 0
		} else {
			failures++
			next, later = nil, time.After(backoff(failures))
		}
		select {
		case m.sending = <-next:
		case <-later:
		case <-ended:
			m.sendBacklog(ctx, &t)
			return
		}
	}
}

// sendBacklog sends the waiting notices. It returns false if it stopped at one that should be retried.
func (m *Mirror) sendBacklog(ctx context.Context, t *failureLog) bool {
	for ; m.sending != nil || len(m.backlog) > 0; m.sending = nil {
		if m.sending == nil {
			m.sending = <-m.backlog
		}
		view, _ := m.latest()
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		_, err := m.client.CoreV1().Events(eventNamespace).Create(request, m.sending.event(view), metav1.CreateOptions{FieldManager: component})
		cancel()
		switch {
		case err == nil, apierrors.IsAlreadyExists(err):
			t.succeeded()
		case ctx.Err() != nil:
			return false
		default:
			t.failed(err, view.Process.User)
			if !isPermanent(err) {
				return false
			}
		}
	}
	if dropped := m.dropped.Swap(0); dropped > 0 {
		m.log.Warn("dropped Kubernetes Events that had piled up; the journal has them all", "count", dropped)
	}
	return true
}

// isPermanent reports whether retrying an Event would fail again, and only delay the ones behind it.
func isPermanent(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	code := refusal.Status().Code
	return code < http.StatusInternalServerError &&
		code != http.StatusUnauthorized && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
}

// event returns the Kubernetes Event. Its name is the same on every try,
// so that a lost reply does not create a second one.
func (n notice) event(view *state.State) *corev1.Event {
	at := metav1.NewTime(n.decision.Time.UTC())
	// The digits have a fixed width, so that Events of one second list in the journal's order.
	suffix := fmt.Sprintf(".%011x%010x", int64(n.decision.Time), n.decision.Sequence)
	prefix := strings.TrimRight(n.on.Name[:min(len(n.on.Name), 200)], ".-")
	kind := corev1.EventTypeNormal
	if n.warning {
		kind = corev1.EventTypeWarning
	}
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: eventNamespace, Name: prefix + suffix + strings.ToLower(n.on.Kind)},
		InvolvedObject: n.on,
		Type:           kind, Reason: n.reason, Message: printable.Clip(query.Notice(view, n.decision.Body), messageLength),
		Source: corev1.EventSource{Component: component}, ReportingController: component,
		FirstTimestamp: at, LastTimestamp: at, Count: 1,
	}
}
