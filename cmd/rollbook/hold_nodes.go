package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/hold"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// nodesCommand is what hold and release share: each changes the named nodes, and can wait for the outcome.
type nodesCommand struct {
	*cobra.Command
	cluster clusterFlags
	format  *output
	wait    bool
	timeout time.Duration
}

type (
	changeNodes func(*hold.Cluster, context.Context, []string) ([]hold.Node, error)
	awaitNodes  func(*hold.Cluster, context.Context, []hold.Node, func([]hold.Node)) error
)

// changedNodes is what hold and release print with -o json.
type changedNodes struct {
	Action string      `json:"action"`
	Nodes  []hold.Node `json:"nodes"`
}

func newNodesCommand(cmd *cobra.Command, example, waitUsage string) *nodesCommand {
	c := &nodesCommand{Command: cmd, cluster: addClusterFlags(cmd), format: addOutputFlag(cmd)}
	c.Args = requireArguments(func(args []string) bool { return len(args) > 0 }, "name at least one node", example)
	c.Flags().BoolVar(&c.wait, "wait", false, waitUsage)
	c.Flags().DurationVar(&c.timeout, "timeout", 30*time.Minute, "with --wait, give up after this long; 0 waits without end")
	return c
}

func (c *nodesCommand) run(args []string, change changeNodes, await awaitNodes) error {
	names, err := nodeArguments(args)
	switch {
	case err != nil:
		return err
	case c.timeout < 0:
		return usageErrorf("--timeout must not be negative")
	case !c.wait:
		noteIgnored(c.Command, "without --wait", "timeout")
	}
	noteNamespace(c.Command, "a node has no namespace")
	config, _, err := c.cluster.load()
	if err != nil {
		return err
	}
	cluster, err := hold.New(config, func(warning string) { note(c.Command, warning) })
	if err != nil {
		return err
	}
	nodes, err := change(cluster, c.Context(), names)
	switch {
	case err != nil:
		return err
	case c.wait:
		return c.follow(cluster, nodes, await)
	}
	lines := make([]string, len(nodes))
	for i, n := range nodes {
		lines[i] = n.Message
	}
	return printResult(c.Command, *c.format, changedNodes{c.Name(), nodes}, lines...)
}

// follow prints each node's message whenever it changes, until the wait ends.
func (c *nodesCommand) follow(cluster *hold.Cluster, nodes []hold.Node, await awaitNodes) error {
	progress := c.OutOrStdout()
	if *c.format == jsonOutput {
		progress = c.ErrOrStderr()
	}
	printed := make([]string, len(nodes))
	show := func(nodes []hold.Node) {
		var lines []string
		for i, n := range nodes {
			if n.Message != printed[i] {
				lines, printed[i] = append(lines, n.Message), n.Message
			}
		}
		// The wait continues even if its progress cannot be printed.
		_ = printText(progress, lines)
	}
	show(nodes)
	ctx := c.Context()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	err := await(cluster, ctx, nodes, show)
	switch {
	case err == nil:
		show(nodes)
	case errors.Is(err, context.DeadlineExceeded):
		err = c.timedOut(nodes, cluster.Warning())
	}
	return cmp.Or(err, printResult(c.Command, *c.format, changedNodes{c.Name(), nodes}))
}

func (c *nodesCommand) timedOut(nodes []hold.Node, warning string) error {
	var names []string
	var first string
	for _, n := range nodes {
		if !n.Done {
			names, first = append(names, n.Name), cmp.Or(first, n.Message)
		}
	}
	message := fmt.Sprintf("timed out after %s%s, and the %s still stands%s",
		c.timeout, wording.Prefixed(" waiting for ", wording.Names(names)), c.Name(), wording.Prefixed("; ", first))
	return exitError{exitTimedOut, errors.New(withWarning(message, warning))}
}

// nodeArguments returns the nodes' names in the order given, each once.
func nodeArguments(args []string) (names []string, err error) {
	for _, arg := range args {
		name := nodeArgument(arg)
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, usageErrorf("%q is not a name that a node can have; try: kubectl get nodes", arg)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}
