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
	// answerTimeout limits a request that a healthy server answers in well under a second.
	answerTimeout = 30 * time.Second
)

// outputError is a failure to print, which a retry would not fix.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

// poll calls ask until ctx ends. Once the server has answered, poll keeps retrying through
// restarts of rollbook and of the API server, and calls warn once for each outage.
func poll(ctx context.Context, warn func(string), ask func() error) error {
	var refusals refusal.Series
	for answered, down := false, false; ; {
		err := ask()
		switch permanent := isPermanent(err, &refusals); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is how following is meant to end.
		case err == nil:
			answered, down = true, false
		case permanent || !answered:
			return err
		case !down:
			down = true
			warn("still trying: " + err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
	}
}

// isPermanent reports whether retrying would not fix err.
func isPermanent(err error, refusals *refusal.Series) bool {
	var status int
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		status = problem.Status
	}
	// With TLS, rollbook asks the API server to check each client. It passes on a
	// refusal as 401 or 403, and an outage of the API server as 503.
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	if lasts := refusals.Lasts(refused); refused {
		return lasts
	}
	_, printFailed := errors.AsType[outputError](err)
	return printFailed || status != 0 && status != http.StatusServiceUnavailable && status != http.StatusTooManyRequests
}
