package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/journal"
)

func newJournalBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the journal into a new folder",
		Long: `Copy the journal into DIR, which must be new or empty. The copy is consistent even
while rollbook runs, and is verified before it is put in place. It is a journal
itself: read it with --journal DIR, or restore it by copying the folder back.`,
		Example: "  rollbook journal backup ./backup --server http://127.0.0.1:8080",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return usageErrorf("name one folder for the copy; try: %s ./backup --server %s", cmd.CommandPath(), exampleServer)
			}
			return nil
		},
	}
	flags, format := addSourceFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir := args[0]
		err := flags.read(cmd, func(from source) error {
			archive, err := from.Backup(cmd.Context())
			if err != nil {
				return err
			}
			return errors.Join(journal.Unpack(archive, dir), archive.Close())
		})
		if err != nil {
			return err
		}
		copied, err := journal.OpenReadOnly(dir)
		if err != nil {
			return err
		}
		return errors.Join(printJournal(cmd, *format, history.Journal(copied), "is backed up to "+dir), copied.Close())
	}
	return cmd
}
