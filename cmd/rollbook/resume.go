package main

import (
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
)

func newResumeCommand() *cobra.Command {
	return asControl(&cobra.Command{
		Use:   "resume ROLLOUT",
		Short: "Resume a paused or aborted rollout",
		Long: `Resume a paused or aborted rollout. It exits 1 if the rollout is neither: a
Halted one needs retry, rollback or a new target.`,
		Example: "  rollbook resume gpu-driver",
	}, control.Resume)
}
