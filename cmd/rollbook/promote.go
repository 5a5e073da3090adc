package main

import (
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
)

func newPromoteCommand() *cobra.Command {
	return asControl(&cobra.Command{
		Use:   "promote ROLLOUT",
		Short: "Approve the wave that a rollout waits on",
		Long: `Approve the current wave, which must have approval: Manual. The approval applies to the
current target only. If the wave is still soaking, it takes effect when the soak is over.
It exits 1 if no wave is waiting for approval.`,
		Example: "  rollbook promote gpu-driver",
	}, control.Promote)
}
