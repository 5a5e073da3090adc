package labtest

import (
	"context"
	"testing"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

// Witness starts a witness, and fails the test at its end if rollbook has broken a promise.
func Witness(t testing.TB, l *lab.Lab, options witness.Options) *witness.Witness {
	t.Helper()
	// The test's context cannot be used, because it is cancelled before the cleanup runs.
	ctx := context.Background()
	w, err := witness.Start(ctx, l, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer w.Stop()
		if err := l.StartAPIServer(ctx); err != nil {
			t.Error(err)
		} else if report, err := w.Report(ctx); err != nil {
			t.Error(err)
		} else if err := report.Err(); err != nil {
			t.Errorf("the witness saw promises broken:\n%v", err)
		}
	})
	return w
}
