package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
)

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback ROLLOUT",
		Short: "Put the previous template of a rollout's DaemonSets back",
		Long: `Put the previous template back into the DaemonSets that the last change touched.
That is a new target: failed nodes are repaired first, and nodes that never left
the template are not touched. A second rollback undoes the first.

It exits 1 if there is no earlier revision, or if an operator, Argo CD, Flux or
Helm owns a DaemonSet, and then names what to revert.`,
		Example: "  rollbook rollback gpu-driver\n  rollbook rollback gpu-ofed --daemonset gpu-operator/driver --dry-run",
	}
	var o control.RollbackOptions
	cmd.Flags().BoolVar(&o.Force, "force", false, "roll back though an operator or a GitOps tool owns the DaemonSet")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "say what would be rolled back, and change nothing")
	cmd.Flags().StringSliceVar(&o.DaemonSets, "daemonset", nil, "roll back this DaemonSet, as `[NAMESPACE/]NAME`, whatever the last change touched; may be repeated")
	return asControl(cmd, func(ctx context.Context, c *control.Caller, name string) (control.Result, error) {
		return control.Rollback(ctx, c, name, o)
	})
}
