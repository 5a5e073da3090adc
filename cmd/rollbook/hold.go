package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/hold"
)

func newHoldCommand() *cobra.Command {
	c := newNodesCommand(&cobra.Command{
		Use:   "hold NODE... --reason TEXT",
		Short: "Have nodes drained, and kept out of service until they are released",
		Long: `Have nodes drained, and kept out of service until rollbook release. It sets the annotation
` + v1alpha1.Hold + `, with your own permissions. A NodeRollout with spec.maintenance does
the rest, within its limits and the NodeBudgets.

Do not power a node off before --wait has ended with exit code 0.

It changes nothing and exits 1 if a node does not exist, if rollbook's own pod cannot leave
one, or if no such rollout selects one. In that last case it prints a rollout to apply.
With --wait it also exits 1 if a hold is removed or a node is deleted, and 70 at the timeout.`,
		Example: `  rollbook hold gpu-07 --reason "fan, ticket 4711" --wait
  rollbook hold $(kubectl get nodes -l rack=r12 -o name) --reason "new PDU" --wait --timeout 4h`,
	}, "NODE --reason TEXT", "wait until every node is safe to power off")
	given := c.Flags().String("reason", "", "the `text` that says why, for whoever finds the node out of service (required)")
	c.RunE = func(_ *cobra.Command, args []string) error {
		reason, err := parseReason(*given)
		switch {
		case err != nil:
			return err
		case reason == "":
			return usageErrorf(`say why with --reason; try: %s NODE --reason "replace a fan"`, c.CommandPath())
		}
		err = c.run(args, func(cluster *hold.Cluster, ctx context.Context, names []string) ([]hold.Node, error) {
			return cluster.Hold(ctx, names, reason)
		}, (*hold.Cluster).WaitHeld)
		if missing, ok := errors.AsType[hold.NoRolloutError](err); ok {
			return cmp.Or(c.printManifest(missing.Manifest), err)
		}
		return err
	}
	return c.Command
}

// printManifest prints nothing else on stdout, so that the output can be piped to kubectl apply.
func (c *nodesCommand) printManifest(m hold.Manifest) error {
	text, err := yaml.Marshal(m)
	if err != nil {
		return err
	}
	return printResult(c.Command, *c.format, m, strings.Split(strings.TrimSpace(string(text)), "\n")...)
}
