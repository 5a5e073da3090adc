package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/httpserver"
	"github.com/rollbook/rollbook/internal/query/wording"
)

type replayCommand struct {
	*cobra.Command
	from    *sourceFlags
	format  *output
	run     int
	all     bool
	address string
}

func newReplayCommand() *cobra.Command {
	c := &replayCommand{Command: &cobra.Command{
		Use:   "replay [ROLLOUT]",
		Short: "Show a run as a timeline, with where the time went",
		Long: `Show a run as a timeline: each node's phases, the time that each phase took, and the
longest waits. Without ROLLOUT and --run it is the run that started last.

With --serve, serve the page and the API over a stopped journal until interrupted.`,
		Example: `  rollbook replay gpu-driver --run 3
  rollbook replay --journal ./backup --serve 127.0.0.1:8080`,
		Args: cobra.MaximumNArgs(1),
	}}
	c.from, c.format = addSourceFlags(c.Command), addOutputFlag(c.Command)
	c.Flags().IntVar(&c.run, "run", 0, "the run with the number `N` (default: the latest)")
	c.Flags().BoolVar(&c.all, "all", false, fmt.Sprintf("draw every node, not only the %d slowest", nodesDrawn))
	c.Flags().StringVar(&c.address, "serve", "", "serve the page and the API at the loopback address `ADDR`; needs --journal")
	c.RunE = func(_ *cobra.Command, args []string) error {
		if err := c.check(); err != nil {
			return err
		}
		if c.address != "" {
			noteIgnored(c.Command, "with --serve, which shows the page", "all", "output")
		}
		return c.from.read(c.Command, func(from source) error { return c.replay(from, rolloutArgument(args)) })
	}
	return c.Command
}

func (c *replayCommand) check() error {
	if c.Flags().Changed("run") && c.run < 1 {
		return usageErrorf("--run counts from 1; try: %s history", c.Root().CommandPath())
	}
	if !c.Flags().Changed("serve") {
		return nil
	}
	if !isLoopback(c.address) {
		return usageErrorf("--serve %q is not a loopback address with a port, and the page asks for no token; try: %s --journal DIR --serve 127.0.0.1:8080", c.address, c.CommandPath())
	}
	if c.from.journal == "" {
		return usageErrorf("--serve needs --journal, since a running rollbook serves the page itself; try: %s journal backup DIR", c.Root().CommandPath())
	}
	return nil
}

func (c *replayCommand) replay(from source, rollout string) error {
	ctx, cancel := context.WithTimeout(c.Context(), 4*answerTimeout)
	defer cancel()
	runs, err := from.Runs(ctx, rollout)
	if err != nil {
		return err
	}
	stopped, _ := from.(*stoppedJournal)
	if c.address != "" && c.run == 0 && rollout == "" {
		return c.serve(stopped, "")
	}
	if rollout == "" {
		if rollout, err = c.defaultRollout(runs.Items); err != nil {
			return err
		}
	}
	line, err := from.Timeline(ctx, rollout, c.run)
	switch {
	case err != nil:
		return err
	case c.address != "":
		return c.serve(stopped, fmt.Sprintf("#rollout=%s&run=%d", line.Rollout, line.Number))
	case *c.format == jsonOutput:
		return printJSON(c.OutOrStdout(), line)
	}
	if line.Partial {
		note(c.Command, "retention has dropped the beginning of this run")
	}
	return printText(c.OutOrStdout(), fit(replayLines(line, c.all)))
}

// defaultRollout returns the rollout to show when none is named.
func (c *replayCommand) defaultRollout(runs []client.Run) (string, error) {
	if len(runs) == 0 {
		return "", errors.New("there is no run to replay: no node has needed an upgrade")
	}
	var names []string
	for _, r := range runs {
		if r.Number == c.run {
			names = append(names, r.Rollout)
		}
	}
	switch len(names) {
	case 0:
		return slices.MaxFunc(runs, func(a, b client.Run) int { return a.Started.Compare(b.Started) }).Rollout, nil
	case 1:
		return names[0], nil
	}
	return "", usageErrorf("%s each have a run %d; try: %s %s --run %d", wording.Names(names), c.run, c.CommandPath(), names[0], c.run)
}

func (c *replayCommand) serve(from *stoppedJournal, fragment string) error {
	listener, err := new(net.ListenConfig).Listen(c.Context(), "tcp", c.address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --serve", err)
	}
	// The handler replays the journal itself, so this reader's copy of the state can be freed.
	from.reader = nil
	server := httpserver.New(api.NewHandler(nil, from.journal), httpserver.APIConnections)
	defer context.AfterFunc(c.Context(), func() { _ = server.Close() })()
	note(c.Command, fmt.Sprintf("serving journal %s until interrupted, at http://%s/%s", c.from.journal, listener.Addr(), fragment))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
