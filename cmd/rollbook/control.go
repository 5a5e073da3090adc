package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
	"github.com/rollbook/rollbook/internal/printable"
)

// maxClaimedName is in bytes. It is less than the length at which the journal cuts text.
const maxClaimedName = 256

// controlFlags are those that all controls share.
type controlFlags struct {
	cmd     *cobra.Command
	cluster clusterFlags
	format  *output
	by      *string
}

func addControlFlags(cmd *cobra.Command) controlFlags {
	return controlFlags{cmd, addClusterFlags(cmd), addOutputFlag(cmd),
		cmd.Flags().String("by", "", "the `name` that the journal records as claimed (default: the cluster's name for you)")}
}

func (f controlFlags) connect(rollout string) (*control.Caller, error) {
	switch {
	case len(validation.IsDNS1123Subdomain(rollout)) > 0:
		return nil, usageErrorf("%q is not a name that a rollout can have; try: kubectl get noderollouts", rollout)
	case len(*f.by) > maxClaimedName:
		return nil, usageErrorf("--by takes at most %d bytes", maxClaimedName)
	}
	config, _, err := f.cluster.load()
	if err != nil {
		return nil, err
	}
	return control.New(config, strings.TrimSpace(*f.by), func(warning string) { note(f.cmd, warning) })
}

// asControl completes a command that applies one control to one rollout.
func asControl(cmd *cobra.Command, act func(context.Context, *control.Caller, string) (control.Result, error)) *cobra.Command {
	cmd.Long += "\n\nIt goes through the Kubernetes API with your own permissions, so it also works while the\ncontroller is down."
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageErrorf("name one rollout; try: %s ROLLOUT", cmd.CommandPath())
		}
		return nil
	}
	flags := addControlFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name := rolloutArgument(args)
		caller, err := flags.connect(name)
		if err != nil {
			return err
		}
		done, err := act(cmd.Context(), caller, name)
		if err != nil {
			return err
		}
		if *flags.format == jsonOutput {
			return printJSON(cmd.OutOrStdout(), done)
		}
		return printLine(cmd.OutOrStdout(), printable.Text(done.Message))
	}
	return cmd
}
