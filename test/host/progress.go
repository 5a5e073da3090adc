package host

import (
	"fmt"
	"io"
	"time"
)

const heartbeatEvery = 15 * time.Second

// Logf writes one line of progress.
func Logf(progress io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(progress, "lab: "+format+"\n", args...)
}

// WithHeartbeat runs work, and prints a progress line at intervals to show that it has not hung.
func WithHeartbeat(progress io.Writer, what string, work func() error) error {
	began := time.Now()
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			Logf(progress, "still %s (%s)", what, time.Since(began).Round(time.Second))
		}
	}
}
