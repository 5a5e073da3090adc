package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// retried is what retry -o json prints.
type retried struct {
	Rollout string   `json:"rollout"`
	Nodes   []string `json:"nodes"`
}

func newRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry ROLLOUT [NODE...]",
		Short: "Try a rollout's failed nodes again",
		Long: `Try a rollout's failed nodes again, or only those that are named. It puts the rollout's
name in each node's annotation ` + v1alpha1.UpgradeRequested + `, with your own
permissions, so it also works while the controller is down.`,
		Example: "  rollbook retry kubernetes\n  rollbook retry gpu-driver gpu-07 gpu-12",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf("name a rollout; try: %s ROLLOUT", cmd.CommandPath())
			}
			return nil
		},
	}
	flags := addControlFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		done := retried{Rollout: rolloutArgument(args[:1])}
		caller, err := flags.connect(done.Rollout)
		if err != nil {
			return err
		}
		var nodes []string
		for _, arg := range args[1:] {
			nodes = append(nodes, nodeArgument(arg))
		}
		if done.Nodes, err = control.Retry(cmd.Context(), caller, done.Rollout, nodes); err != nil {
			return err
		}
		if *flags.format == jsonOutput {
			return printJSON(cmd.OutOrStdout(), done)
		}
		return printLine(cmd.OutOrStdout(), fmt.Sprintf("asked rollout %s to try %s again", done.Rollout, wording.Names(done.Nodes)))
	}
	return cmd
}
