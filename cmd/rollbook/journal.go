package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func newJournalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "journal",
		Short: "Verify or back up the journal",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownCommand(cmd, args[0])
			}
			return usageErrorf("say what to do with the journal: verify or backup")
		},
	}
	cmd.AddCommand(newJournalVerifyCommand(), newJournalBackupCommand())
	return cmd
}

func printJournal(cmd *cobra.Command, format output, j *client.Journal, verdict string) error {
	events := fmt.Sprintf("events %d to %d", j.First, j.Last)
	if j.First > j.Last {
		events = "no events"
	}
	return printResult(cmd, format, j, fmt.Sprintf("Journal %s %s: %s in %s, %d bytes, head %s",
		j.ID, verdict, events, wording.Count(j.Segments, "segment"), j.Size, j.Head))
}
