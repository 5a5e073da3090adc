package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

type statusCommand struct {
	*cobra.Command
	from     *sourceFlags
	format   *output
	contexts contextsFlags
	watch    bool
	rollout  string
}

func newStatusCommand() *cobra.Command {
	c := &statusCommand{Command: &cobra.Command{
		Use:   "status [ROLLOUT]",
		Short: "Show progress, and the nodes that are in flight, blocked or failed",
		Long: `Show the progress of every rollout, the time that it has to go, and its first nodes
that are failed, blocked, held or in flight. Then show the NodeBudgets. With a rollout's
name, show that one with all such nodes, and the budgets that it waits for.

If rollbook does not answer, for example while its own node reboots, the command shows
the last status of each rollout and the claims on the nodes, and exits 1.

With --contexts or --all-contexts, show one row for each rollout of several clusters.
That needs only the right to list NodeRollouts. A cluster that cannot be read within
--request-timeout (10s) is a row that says so, and the command then exits 1.`,
		Example: `  rollbook status --watch
  rollbook status gpu-driver --at 2h
  rollbook status gpu-driver --contexts prod-eu,prod-us
  rollbook status gpu-driver --journal ./journal -o json`,
		Args: cobra.MaximumNArgs(1),
	}}
	c.from, c.format = addSourceFlags(c.Command).withAt(c.Command), addOutputFlag(c.Command)
	c.Flags().BoolVarP(&c.watch, "watch", "w", false, "keep showing changes until interrupted")
	c.addContextsFlags()
	c.RunE = func(_ *cobra.Command, args []string) error {
		c.rollout = rolloutArgument(args)
		return c.run()
	}
	return c.Command
}

func (c *statusCommand) run() error {
	if c.asksContexts() {
		return c.showContexts()
	}
	show := c.showOnce
	if c.watch {
		show = c.showChanges
		if err := c.from.needServer(c.Command, "--watch"); err != nil {
			return err
		}
	}
	if err := c.from.check(c.Command); err != nil {
		return err
	}
	err := c.from.read(c.Command, show)
	_, answered := errors.AsType[*client.Problem](err)
	_, printFailed := errors.AsType[outputError](err)
	// There is no fallback with these flags. The cluster shows only the present, and
	// may not be the one that --journal or --server belongs to.
	if err == nil || answered || printFailed || cmp.Or(c.from.journal, c.from.server, c.from.at) != "" {
		return err
	}
	return c.showFromCluster(err)
}

func (c *statusCommand) showOnce(from source) error {
	list, err := c.ask(from)
	if err != nil {
		return err
	}
	now := c.from.asOf(c.Command, *c.format, list.View)
	if list.NodeBudgetsWarning != "" {
		note(c.Command, list.NodeBudgetsWarning)
	}
	if err := printResult(c.Command, *c.format, list, fit(list.lines(now))...); err != nil {
		return outputError{err}
	}
	return nil
}

// screen returns nil unless --watch is to redraw in place.
func (c *statusCommand) screen() *screen {
	if *c.format != textOutput {
		return nil
	}
	return screenOf(c.OutOrStdout())
}

func (c *statusCommand) showChanges(from source) error {
	live := c.screen()
	warn := func(message string) {
		live.keep()
		note(c.Command, message)
	}
	var shown *statusReport
	return poll(c.Context(), warn, func() error {
		list, err := c.ask(from)
		if err != nil {
			return err
		}
		if list.Warning != "" && (shown == nil || shown.Warning != list.Warning) {
			warn(list.Warning)
		}
		if warning := list.NodeBudgetsWarning; warning != "" && (shown == nil || shown.NodeBudgetsWarning != warning) {
			warn(warning)
		}
		if live != nil {
			err = live.draw(list.lines(time.Now()))
		} else if shown == nil || shown.Synced != list.Synced || !slices.EqualFunc(shown.Items, list.Items, equalIgnoringEstimate) ||
			!reflect.DeepEqual(shown.NodeBudgets, list.NodeBudgets) {
			err = printChange(c.OutOrStdout(), *c.format, list, list.lines(time.Now()))
		}
		if shown = list; err != nil {
			return outputError{err}
		}
		return nil
	})
}

// equalIgnoringEstimate compares two rollouts without their estimates. Every event in the
// cluster changes the estimate, so --watch would otherwise print each time.
func equalIgnoringEstimate(a, b client.Rollout) bool {
	a.Estimate, b.Estimate = nil, nil
	return reflect.DeepEqual(a, b)
}

// printChange appends one report to the output of --watch.
func printChange[T any](w io.Writer, format output, value T, lines []string) error {
	if format == textOutput {
		return printText(w, append(fit(lines), ""))
	}
	line, err := printable.JSON(value)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", line)
	}
	return err
}

func (c *statusCommand) ask(from source) (*statusReport, error) {
	ctx, cancel := context.WithTimeout(c.Context(), answerTimeout)
	defer cancel()
	rollouts, err := from.Rollouts(ctx)
	if err != nil {
		return nil, err
	}
	list := &statusReport{List: *rollouts}
	// A relative --at such as 2h has moved since the first request, so the others ask for the same sequence.
	if server, ok := from.(*client.Client); ok && c.from.at != "" {
		from = server.At(strconv.FormatUint(list.Sequence, 10))
	}
	if err := list.addBudgets(ctx, from, c.rollout); err != nil || c.rollout == "" {
		return list, err
	}
	var names []string
	for _, r := range list.Items {
		names = append(names, r.Name)
	}
	at := slices.Index(names, c.rollout)
	if at < 0 {
		return nil, query.Problem(http.StatusNotFound, wording.NoSuchRollout(c.rollout, names)+wording.Prefixed(". ", list.Warning))
	}
	list.Items = list.Items[at : at+1]
	if r := &list.Items[0]; r.Unlisted > 0 && *c.format == textOutput {
		nodes, err := from.Nodes(ctx, c.rollout)
		if err != nil {
			return nil, err
		}
		listAll(r, nodes.Items)
	}
	return list, nil
}

// listAll replaces the short lists of a rollout with whole ones.
func listAll(r *client.Rollout, nodes []client.Node) {
	r.Failed, r.Blocked, r.InFlight, r.Unlisted = nil, nil, nil, 0
	for _, n := range nodes {
		switch phase := event.NodePhase(n.Phase); {
		case phase == event.Failed:
			r.Failed = append(r.Failed, n)
		case n.Blocked:
			r.Blocked = append(r.Blocked, n)
		case phase.InFlight():
			r.InFlight = append(r.InFlight, n)
		}
	}
}

func statusLines(list *client.List[client.Rollout], now time.Time) (lines []string) {
	if len(list.Items) == 0 {
		return []string{"No rollouts."}
	}
	for i, r := range list.Items {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, progressLines(r, now, detailLines(r, now.Sub(list.Time), now)...)...)
	}
	return lines
}

// detailLines returns the lines for the wave, the estimate and the last
// control. sinceEvent is the time since the state's last event.
func detailLines(r client.Rollout, sinceEvent time.Duration, now time.Time) (lines []string) {
	if r.Wave != "" {
		lines = append(lines, "  Wave: "+r.Wave)
	}
	if e := r.Estimate; e != nil {
		soak := e.SoakSeconds
		if r.Reason == string(event.Soaking) {
			soak = max(0, soak-max(0, sinceEvent.Seconds()))
		}
		line := "  Estimate: about " + formatSeconds(max(1, math.Round(e.Seconds-e.SoakSeconds+soak))) + " to go"
		if r.Phase != string(event.Progressing) && r.Reason != string(event.Soaking) {
			line += " once it goes on"
		} else if slices.ContainsFunc(r.Blocked, func(n client.Node) bool { return n.Phase != string(event.Deferred) }) {
			line += " once nothing is blocked"
		}
		line += fmt.Sprintf(", at %s a node (from %s), %d at a time", formatSeconds(e.NodeSeconds), wording.Count(e.Samples, "node"), e.Parallel)
		line += wording.If(soak > 0, ", with "+formatSeconds(soak)+" of soak")
		lines = append(lines, line)
	}
	if c := r.LastControl; c != nil {
		lines = append(lines, fmt.Sprintf("  Last asked, %s ago: %s", age(c.Time, now), wording.Control(*c)))
	}
	return lines
}
