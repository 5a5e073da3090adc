package main

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/control"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// These are in bytes, and less than the length at which the journal cuts text.
const (
	maxClaimedName = 256
	maxReason      = 256
)

// parseReason returns the value of a --reason flag.
func parseReason(given string) (string, error) {
	reason := strings.TrimSpace(given)
	if len(reason) > maxReason || !utf8.ValidString(reason) {
		return "", usageErrorf("--reason takes at most %d bytes of UTF-8", maxReason)
	}
	return reason, nil
}

// asControl completes a command whose only argument is the rollout.
func asControl(cmd *cobra.Command, act func(context.Context, *control.Caller, string) (control.Result, error)) *cobra.Command {
	cmd.Long += "\n\nIt goes through the Kubernetes API with your own permissions, so it also works while the\ncontroller is down."
	cmd.Args = requireArguments(exactlyOne, "name one rollout", "ROLLOUT")
	return withControl(cmd, act)
}

// withControl adds the flags that all controls share, and has the command apply act to the rollout in its first argument.
func withControl[T fmt.Stringer](cmd *cobra.Command, act func(context.Context, *control.Caller, string) (T, error)) *cobra.Command {
	cluster, format := addClusterFlags(cmd), addOutputFlag(cmd)
	by := cmd.Flags().String("by", "", "the `name` that the journal records as claimed (default: the cluster's name for you)")
	given := cmd.Flags().String("reason", "", fmt.Sprintf("the `text` that says why, for the journal; at most %d bytes", maxReason))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		rollout := rolloutArgument(args[:1])
		reason, err := parseReason(*given)
		switch {
		case err != nil:
			return err
		case len(validation.IsDNS1123Subdomain(rollout)) > 0:
			return usageErrorf("%q is not a name that a rollout can have; try: kubectl get noderollouts", rollout)
		case len(*by) > maxClaimedName:
			return usageErrorf("--by takes at most %d bytes", maxClaimedName)
		}
		noteNamespace(cmd, "a rollout has no namespace"+wording.If(cmd.Flags().Lookup("daemonset") != nil, "; to choose a DaemonSet, give --daemonset NAMESPACE/NAME"))
		config, _, err := cluster.load()
		if err != nil {
			return err
		}
		caller, err := control.New(config, control.Statement{By: strings.TrimSpace(*by), Reason: reason}, func(warning string) { note(cmd, warning) })
		if err != nil {
			return err
		}
		done, err := act(cmd.Context(), caller, rollout)
		caller.NoteOutage(cmd.Context())
		if err != nil {
			return err
		}
		return printResult(cmd, *format, done, done.String())
	}
	return cmd
}
