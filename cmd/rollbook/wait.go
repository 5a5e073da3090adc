package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/wait"
)

type waitCommand struct {
	*cobra.Command
	cluster clusterFlags
	format  *output
	goal    wait.Goal
	timeout time.Duration
}

func newWaitCommand() *cobra.Command {
	c := &waitCommand{Command: &cobra.Command{
		Use:   "wait ROLLOUT | daemonset/NAME",
		Short: "Wait until the live template is on every node that can take it",
		Long: `Wait until the template that is live now is on every node that can take it. Nodes
that are deleted, cordoned or NotReady are not waited for, and are listed at the end.
It reads the Kubernetes API with your own permissions, and changes nothing.
daemonset/NAME needs neither a NodeRollout nor the controller. If the controller
is needed and is not running, it says so and goes on waiting.

The exit code is 0 on Complete; 1 on Halted or Aborted, or when nodes are Deferred
and none is on the target; and 70 at the timeout.`,
		Example: `  rollbook wait gpu-driver --image nvcr.io/nvidia/driver:580.95.05 --timeout 4h
  rollbook wait daemonset/fluent-bit -n logging`,
		Args: requireArguments(exactlyOne, "name one rollout, or one DaemonSet", "daemonset/NAME -n NAMESPACE"),
	}}
	c.cluster = addClusterFlags(c.Command)
	c.format = addOutputFlag(c.Command)
	c.Flags().StringArrayVar(&c.goal.Images, "image", nil, "also wait until a live template has the image `REF`; may be repeated")
	c.Flags().BoolVar(&c.goal.Strict, "strict", false, "wait for Deferred nodes too")
	c.Flags().DurationVar(&c.timeout, "timeout", 30*time.Minute, "give up after this long; 0 waits without end")
	c.RunE = func(_ *cobra.Command, args []string) error { return c.run(args[0]) }
	return c.Command
}

func (c *waitCommand) run(argument string) error {
	target, err := parseWaitTarget(argument)
	switch {
	case err != nil:
		return err
	case c.timeout < 0:
		return usageErrorf("--timeout must not be negative")
	case slices.Contains(c.goal.Images, ""):
		return usageErrorf("--image is empty")
	}
	if !target.daemonSet {
		noteNamespace(c.Command, "a rollout has no namespace")
	}
	cfg, namespace, err := c.cluster.load()
	if err != nil {
		return err
	}
	ctx := c.Context()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	controller, err := wait.NewControllerCheck(cfg)
	if err != nil {
		return err
	}
	follow := func(show func(wait.Report)) error {
		if target.daemonSet {
			return wait.DaemonSet(ctx, cfg, namespace, target.name, c.goal, show)
		}
		return wait.Rollout(ctx, cfg, target.name, c.goal, show)
	}
	view := newWaitPrinter(c.Command, *c.format)
	last, err := view.during(follow, func(s wait.Report) wait.Report { return controller.AddTo(ctx, s) })
	if last.Outcome == "" {
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return err
		}
		last = last.TimedOut()
	}
	if err := view.printResult(target, last); err != nil {
		return err
	}
	return c.exitError(target, last)
}

func (c *waitCommand) exitError(target waitTarget, last wait.Report) error {
	switch last.Outcome {
	case wait.Complete:
		return nil
	case wait.TimedOut:
		return exitError{exitTimedOut, fmt.Errorf("timed out after %s waiting for %s: %s", c.timeout, target, withWarning(last.Message, last.Warning))}
	case wait.AllDeferred:
		return fmt.Errorf("%s reached no node: %s", target, last.Message)
	}
	return fmt.Errorf("%s is %s: %s", target, last.Outcome, last.Message)
}

// withWarning adds to the last line of a wait, which is often all that a CI pipeline shows.
func withWarning(message, warning string) string {
	if warning == "" {
		return message
	}
	return strings.TrimSuffix(message, ".") + ". Warning: " + warning
}
