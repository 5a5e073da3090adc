package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
)

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback ROLLOUT",
		Short: "Put the last good template of a rollout's DaemonSets back",
		Long: `Put the last good template back into a rollout's DaemonSets: the last one that the
fleet has run, which the status records. If there is none, it takes the previous one.
That is a new target: failed nodes are repaired first, and nodes that never left the
template are not touched.

A second rollback undoes the first, but it returns to a revision that has failed only with
--to-revision. If there is no other, it lists the revisions and exits 1. It also exits 1 if
an operator, Argo CD, Flux or Helm owns a DaemonSet, and then names what to revert.`,
		Example: `  rollbook rollback gpu-driver --reason "Xid 79 on the canary"
  rollbook rollback gpu-ofed --daemonset gpu-operator/driver --to-revision 3 --dry-run`,
	}
	var o control.RollbackOptions
	cmd.Flags().BoolVar(&o.Force, "force", false, "roll back though an operator or a GitOps tool owns the DaemonSet")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "say what would be rolled back, and change nothing")
	cmd.Flags().StringSliceVar(&o.DaemonSets, "daemonset", nil, "roll back this DaemonSet, as `[NAMESPACE/]NAME`, and no other; may be repeated")
	number := cmd.Flags().Int64("to-revision", 0, "go to the revision that kubectl rollout history lists as `N`, and not to the last good one")
	return asControl(cmd, func(ctx context.Context, c *control.Caller, name string) (control.Result, error) {
		if cmd.Flags().Changed("to-revision") {
			o.ToRevision = number
		}
		return control.Rollback(ctx, c, name, o)
	})
}
