package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/internal/printable"
)

const (
	exitFailed   = 1
	exitUsage    = 2
	exitTimedOut = 70
)

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usageErrorf returns an error for wrong usage. Unless it has a "try: " of its
// own, it is printed with the command that shows the help.
func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rollbook",
		Short: "Upgrade what runs on Kubernetes nodes, a few nodes at a time, with a journal of it all",
		Example: `  rollbook plan -f rollout.yaml
  rollbook status --watch
  rollbook why gpu-07
  rollbook audit gpu-driver`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return unknownCommand(cmd, args[0])
		},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(), newStatusCommand(), newWhyCommand(), newHistoryCommand(), newImpactCommand(), newEventsCommand(), newReplayCommand(),
		newAuditCommand(), newJournalCommand(), newPlanCommand(), newWaitCommand(), newPauseCommand(), newResumeCommand(),
		newPromoteCommand(), newAbortCommand(), newRollbackCommand(), newRetryCommand(), newHoldCommand(), newReleaseCommand(),
		newImportCommand(), newSentinelCommand(), newVersionCommand(),
	)
	return root
}

func unknownCommand(parent *cobra.Command, name string) error {
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return usageErrorf("unknown command %q; try: %s %s", name, parent.CommandPath(), near[0])
	}
	return usageErrorf("unknown command %q", name)
}

// execute runs the command line, reports its error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// Cobra's usage errors have no type of their own. They are recognized by happening before this hook runs.
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// A mistyped command is reported in place of the unknown flags that follow from it.
		if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 {
			return unknownCommand(cmd, words[0])
		}
		return err
	})
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(rollbook completion bash)\n  ln -s rollbook kubectl_complete-rollbook   # on PATH, for kubectl rollbook"
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code, message := exitFailed, err.Error()
	switch exit, ok := errors.AsType[exitError](err); {
	case ok:
		code = exit.code
	case !parsed:
		code = exitUsage
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		message = "interrupted"
	}
	if code == exitUsage && !strings.Contains(message, "try: ") {
		message += "; try: " + cmd.CommandPath() + " --help"
	}
	note(cmd, message)
	return code
}

// maxNote is in bytes. Only a message that quotes a huge value from a file is longer.
const maxNote = 16 << 10

// note prints one line to stderr.
func note(cmd *cobra.Command, message string) {
	if len(message) > maxNote {
		// The start has the cause, and the end has the next step.
		const kept = 400
		message = printable.Clip(message, kept) + strings.ToValidUTF8(message[len(message)-kept:], "")
	}
	cmd.PrintErrln("rollbook: " + printable.Text(asTyped(cmd, message)))
}
