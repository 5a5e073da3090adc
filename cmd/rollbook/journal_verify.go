package main

import (
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func newJournalVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check the whole journal and its hash chain",
		Long: `Check every page and frame of the journal and the hash chain over them, and decode
every event. Damage is reported with its location, and nothing is repaired.

A journal that was rewritten as a whole passes this check. To rule that out, give
--head a hash that was kept elsewhere, such as a NodeRollout's status.journalHead.`,
		Example: `  rollbook journal verify --journal ./journal
  rollbook journal verify --server http://127.0.0.1:8080 \
    --head "$(kubectl get noderollout gpu-driver -o jsonpath='{.status.journalHead}')"`,
		Args: cobra.NoArgs,
	}
	flags, format := addSourceFlags(cmd), addOutputFlag(cmd)
	head := cmd.Flags().String("head", "", "the chain must pass through `HASH`; its first 16 digits will do")
	cmd.RunE = func(*cobra.Command, []string) error {
		// A script whose lookup of the head came back empty must not pass.
		if *head == "" && cmd.Flags().Changed("head") {
			return usageErrorf("--head is empty: give 16 to 64 hex digits")
		}
		if err := history.CheckHead(*head); err != nil {
			return usageErrorf("--head: %w", err)
		}
		return flags.read(cmd, func(from source) error {
			checked, err := from.Verify(cmd.Context(), *head)
			if err != nil {
				return err
			}
			return printJournal(cmd, *format, checked, "is intact"+wording.Prefixed(" and passes through ", *head))
		})
	}
	return cmd
}
