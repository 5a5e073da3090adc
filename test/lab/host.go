package lab

import (
	"context"

	"github.com/rollbook/rollbook/test/host"
)

// DefaultTimeout bounds a wait whose context has no deadline.
const DefaultTimeout = host.DefaultTimeout

type (
	// Process is a child process whose output goes to a log file.
	Process = host.Process
	// Result is the output and exit code of a finished command.
	Result = host.Result
)

// Wait calls check until it returns nil, as [host.Wait] does.
func Wait(ctx context.Context, check func(context.Context) error) error { return host.Wait(ctx, check) }
