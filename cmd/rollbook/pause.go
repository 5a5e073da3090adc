package main

import (
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
)

func newPauseCommand() *cobra.Command {
	return asControl(&cobra.Command{
		Use:   "pause ROLLOUT",
		Short: "Pause a rollout",
		Long: `Pause a rollout by setting spec.paused. No node starts and no pod is
evicted. Claimed nodes stay cordoned, and those that are already changed finish.
The rollout stays paused if its target changes.`,
		Example: `  rollbook pause gpu-driver --reason "incident 4711"`,
	}, control.Pause)
}
