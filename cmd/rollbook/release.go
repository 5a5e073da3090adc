package main

import (
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/hold"
)

func newReleaseCommand() *cobra.Command {
	c := newNodesCommand(&cobra.Command{
		Use:   "release NODE...",
		Short: "Have held nodes verified, and returned to service",
		Long: `Have held nodes verified, and returned to service. It removes the annotation
` + v1alpha1.Hold + `, with your own permissions, and says what happens next. A node stays
cordoned until all that was healthy before its hold is healthy again. Releasing twice is harmless.

It changes nothing and exits 1 if a node does not exist. With --wait it also exits 1 if a
node fails, is held again or deleted, or has no rollout to verify it, and 70 at the timeout.`,
		Example: "  rollbook release gpu-07 --wait",
	}, "NODE", "wait until every node is verified, and no longer held by anyone")
	c.RunE = func(_ *cobra.Command, args []string) error {
		return c.run(args, (*hold.Cluster).Release, (*hold.Cluster).WaitReleased)
	}
	return c.Command
}
