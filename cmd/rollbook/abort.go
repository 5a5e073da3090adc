package main

import (
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
)

func newAbortCommand() *cobra.Command {
	return asControl(&cobra.Command{
		Use:   "abort ROLLOUT",
		Short: "Stop rolling out the current target",
		Long: `Stop rolling out the current target. No new node starts. Nodes that are already changed
finish, and the other claimed nodes are released. Nothing is undone: use rollback for that.
A new target or resume ends the abort. It exits 1 if the rollout is Complete.`,
		Example: "  rollbook abort gpu-driver",
	}, control.Abort)
}
