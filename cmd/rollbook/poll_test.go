package main

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/refusal"
)

func TestPollingRetriesARefusalForALimitedTimeAndAnOutageForever(t *testing.T) {
	const interrupted = time.Hour
	for status, endsAfter := range map[int]time.Duration{
		http.StatusNotFound:           pollEvery,
		http.StatusUnauthorized:       pollEvery + refusal.Limit,
		http.StatusForbidden:          pollEvery + refusal.Limit,
		http.StatusTooManyRequests:    interrupted,
		http.StatusServiceUnavailable: interrupted,
	} {
		synctest.Test(t, func(t *testing.T) {
			problem := query.Problem(status, "no")
			assert.ErrorIs(t, poll(t.Context(), nil, func() error { return problem }), problem, "as the first answer")

			ctx, cancel := context.WithTimeout(t.Context(), interrupted)
			defer cancel()
			began := time.Now()
			err := poll(ctx, func(string) {}, func() error {
				if time.Since(began) == 0 {
					return nil
				}
				return problem
			})
			assert.Equal(t, endsAfter, time.Since(began), status)
			assert.Equal(t, endsAfter == interrupted, err == nil, status)
		})
	}
}
