package main

import (
	"cmp"
	"context"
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

func (r retried) String() string {
	return fmt.Sprintf("asked rollout %s to try %s again", r.Rollout, cmp.Or(wording.Names(r.Nodes), "its hooks"))
}

func newRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry ROLLOUT [NODE...]",
		Short: "Try a rollout's failed nodes again",
		Long: `Try a rollout's failed nodes again, or only those that are named. It puts the rollout's
name in each node's annotation ` + v1alpha1.UpgradeRequested + `, with your own
permissions, so it also works while the controller is down.`,
		Example: "  rollbook retry kubernetes\n  rollbook retry gpu-driver gpu-07 gpu-12",
		Args:    requireArguments(func(args []string) bool { return len(args) > 0 }, "name a rollout", "ROLLOUT"),
	}
	return withControl(cmd, func(ctx context.Context, caller *control.Caller, rollout string) (retried, error) {
		var named []string
		for _, arg := range cmd.Flags().Args()[1:] {
			named = append(named, nodeArgument(arg))
		}
		nodes, err := control.Retry(ctx, caller, rollout, named)
		return retried{rollout, nodes}, err
	})
}
