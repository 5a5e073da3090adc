package main

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// awaited is a rollout or a DaemonSet, as an argument names it.
type awaited struct {
	name      string
	daemonSet bool
}

func parseAwaited(argument string) (awaited, error) {
	kind, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		kind, name = "noderollout", argument
	}
	a := awaited{name: name}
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

func (a awaited) String() string {
	if a.daemonSet {
		return "daemonset/" + a.name
	}
	return "rollout " + a.name
}

// rolloutArgument returns the optional name, also as kubectl get -o name prints it.
func rolloutArgument(args []string) string {
	name := strings.Join(args, "")
	if named, err := parseAwaited(name); err == nil && !named.daemonSet {
		return named.name
	}
	return name
}

// nodeArgument also takes a name as kubectl get -o name prints it.
func nodeArgument(arg string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(arg), "node/"), "nodes/")
}
