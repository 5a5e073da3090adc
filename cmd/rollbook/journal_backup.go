package main

import (
	"context"
	"errors"
	"maps"
	"slices"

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
		Args: requireArguments(func(args []string) bool { return len(args) == 1 && args[0] != "" },
			"name one folder for the copy", "./backup --server "+exampleServer),
	}
	flags, format := addSourceFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return flags.read(cmd, func(from source) error {
			copied, err := copyJournal(cmd.Context(), from, args[0])
			if err != nil {
				return err
			}
			return errors.Join(noteDamagedSummaries(cmd, copied), printJournal(cmd, *format, history.Journal(copied), "is backed up to "+args[0]), copied.Close())
		})
	}
	return cmd
}

// copyJournal copies the source's journal into dir, and opens the copy.
func copyJournal(ctx context.Context, from source, dir string) (*journal.Journal, error) {
	archive, err := from.Backup(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(journal.Unpack(archive, dir), archive.Close()); err != nil {
		return nil, err
	}
	return journal.OpenReadOnly(dir)
}

// noteDamagedSummaries names them without failing the backup, which has everything else.
func noteDamagedSummaries(cmd *cobra.Command, j *journal.Journal) error {
	sizes, _, err := j.Summaries()
	for _, digest := range slices.Sorted(maps.Keys(sizes)) {
		if _, damage := j.ReadSummary(digest); damage != nil {
			note(cmd, damage.Error())
		}
	}
	return err
}
