package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/refusal"
)

const (
	pollEvery = 500 * time.Millisecond
	// answerTimeout bounds a question that a healthy server answers in well under a second.
	answerTimeout = 30 * time.Second
)

// outputError is a failure to print, which asking again would not cure.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

// poll calls ask until ctx ends. Once the server has answered, poll outlasts its
// restarts and those of the API server, and tells warn of each once.
func poll(ctx context.Context, warn func(string), ask func() error) error {
	var refusals refusal.Series
	for answered, away := false, false; ; {
		err := ask()
		switch lasting := isLasting(err, &refusals); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is how following is meant to end.
		case err == nil:
			answered, away = true, false
		case lasting || !answered:
			return err
		case !away:
			away = true
			warn("still trying: " + err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
	}
}

// isLasting reports whether asking again would not cure err.
func isLasting(err error, refusals *refusal.Series) bool {
	var status int
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		status = problem.Status
	}
	// With TLS, rollbook has the API server check each reader, and passes on its refusal or its absence.
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	if lasts := refusals.Lasts(refused); refused {
		return lasts
	}
	_, unprinted := errors.AsType[outputError](err)
	return unprinted || status != 0 && status != http.StatusServiceUnavailable && status != http.StatusTooManyRequests
}
