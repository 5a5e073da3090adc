package main

import (
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
)

// waitTarget is the rollout or the DaemonSet that an argument names.
type waitTarget struct {
	name      string
	daemonSet bool
}

func parseWaitTarget(argument string) (waitTarget, error) {
	kind, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		kind, name = "noderollout", argument
	}
	a := waitTarget{name: name}
	switch strings.ToLower(kind) {
	case "daemonset", "daemonsets", "ds", "daemonset.apps", "daemonsets.apps":
		a.daemonSet = true
	case "noderollout", "noderollouts", "nro", "noderollout.rollbook.dev", "noderollouts.rollbook.dev":
	default:
		return a, usageErrorf("cannot wait for %q: give a rollout's name, or daemonset/NAME with -n NAMESPACE", argument)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return a, usageErrorf("%q is not a name that a rollout or a DaemonSet can have", name)
	}
	return a, nil
}

func (a waitTarget) String() string {
	if a.daemonSet {
		return "daemonset/" + a.name
	}
	return "rollout " + a.name
}

// rolloutArgument returns the rollout's name, or nothing if there is no argument.
// It also accepts the form that kubectl get -o name prints.
func rolloutArgument(args []string) string {
	name := strings.Join(args, "")
	if named, err := parseWaitTarget(name); err == nil && !named.daemonSet {
		return named.name
	}
	return name
}

// nodeArgument returns a node's name. It also accepts the form that kubectl get -o name prints.
func nodeArgument(arg string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(arg), "node/"), "nodes/")
}

// requireArguments rejects arguments that are not valid. The error states the problem, and suggests the command with the example.
func requireArguments(valid func(args []string) bool, problem, example string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if !valid(args) {
			return usageErrorf("%s; try: %s %s", problem, cmd.CommandPath(), example)
		}
		return nil
	}
}

func exactlyOne(args []string) bool { return len(args) == 1 }
