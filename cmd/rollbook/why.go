package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NODE | pod/NAMESPACE/NAME | rollout/NAME",
		Short: "Say what a node or a rollout waits for, or who evicted a pod",
		Long: `For a node, say where it stands in each rollout: the objects that block it, since when,
the command or field that would free it, and its latest changes of phase.

For a rollout, follow the chain of waits to the object at its end.

For a pod, also one that is long gone, say which run evicted it and for what, what held
the eviction up, and when its replacement was Ready.`,
		Example: `  rollbook why gpu-7
  rollbook why rollout/gpu-driver
  rollbook why pod/shop/web-5d8f7-x7k2p
  rollbook why gpu-7 --journal ./journal --at "2026-01-31 03:00 Europe/Berlin"`,
		Args: requireArguments(func(args []string) bool { return len(args) == 1 && nodeArgument(args[0]) != "" }, "name one node, pod/NAMESPACE/NAME or rollout/NAME", "NODE"),
	}
	c := &whyCommand{Command: cmd, flags: addSourceFlags(cmd).withAt(cmd), format: addOutputFlag(cmd)}
	cmd.RunE = func(_ *cobra.Command, args []string) error { return c.run(strings.TrimSpace(args[0])) }
	return cmd
}

type whyCommand struct {
	*cobra.Command
	flags  *sourceFlags
	format *output
}

func (c *whyCommand) run(argument string) error {
	kind, rest, qualified := strings.Cut(argument, "/")
	if !qualified {
		kind, rest = "node", argument
	}
	show, timeout := c.showNode, answerTimeout
	switch strings.ToLower(kind) {
	case "node", "nodes":
	case "pod", "pods", "po":
		if namespace, name, _ := strings.Cut(rest, "/"); namespace == "" || name == "" || strings.Contains(name, "/") {
			return usageErrorf("%q does not have a pod's namespace and name; try: rollbook why pod/NAMESPACE/NAME", argument)
		}
		show, timeout = c.showPod, readTimeout
	case "rollout", "rollouts", "noderollout", "noderollouts", "nro", "noderollout.rollbook.dev", "noderollouts.rollbook.dev":
		if rest == "" {
			return usageErrorf("%q has no name; try: rollbook why rollout/NAME", argument)
		}
		show = c.showRollout
	default:
		return usageErrorf("%q is not a node, a pod or a rollout; try: rollbook why pod/NAMESPACE/NAME", argument)
	}
	return c.flags.read(c.Command, func(from source) error {
		ctx, cancel := context.WithTimeout(c.Context(), timeout)
		defer cancel()
		return show(ctx, from, rest)
	})
}

func (c *whyCommand) showNode(ctx context.Context, from source, name string) error {
	node, err := from.Node(ctx, name)
	if err != nil {
		return err
	}
	now := c.flags.asOf(c.Command, *c.format, node.View)
	return printResult(c.Command, *c.format, node, fit(whyLines(node, now))...)
}

func (c *whyCommand) showPod(ctx context.Context, from source, qualifiedName string) error {
	namespace, name, _ := strings.Cut(qualifiedName, "/")
	pod, err := from.Pod(ctx, namespace, name)
	if err != nil {
		return err
	}
	now := c.flags.asOf(c.Command, *c.format, pod.View)
	return printResult(c.Command, *c.format, pod, fit(whyPodLines(pod, now))...)
}

func (c *whyCommand) showRollout(ctx context.Context, from source, name string) error {
	rollout, view, err := askRollout(ctx, from, name)
	if err != nil {
		return err
	}
	now := c.flags.asOf(c.Command, *c.format, view)
	return printResult(c.Command, *c.format, rollout, fit(whyRolloutLines(rollout, now))...)
}
