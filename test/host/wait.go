package host

import (
	"context"
	"fmt"
	"time"
)

const (
	// DefaultTimeout bounds a wait whose context has no deadline.
	DefaultTimeout = 2 * time.Minute

	pollEvery = 25 * time.Millisecond
)

// Wait calls check until it returns nil. On a timeout it returns check's last error, so that error should
// describe what check saw.
func Wait(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := WithDefaultTimeout(ctx)
	defer cancel()
	var last error
	err := Poll(ctx, func() (bool, error) {
		err := check(ctx)
		// If the deadline interrupted this check, the previous error is more informative.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("gave up waiting (%w): %w", err, last)
	}
	return nil
}

// WithDefaultTimeout applies [DefaultTimeout] unless ctx already has a deadline.
func WithDefaultTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, DefaultTimeout)
}

// Poll calls step until it is done or fails, for as long as ctx lasts.
func Poll(ctx context.Context, step func() (done bool, err error)) error {
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}
