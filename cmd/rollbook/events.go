package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/history"
)

// eventsPerPage is small enough for the first lines to appear at once.
const eventsPerPage = 2000

type eventsCommand struct {
	*cobra.Command
	from    *sourceFlags
	format  *output
	follow  bool
	query   client.EventQuery
	printed int
}

func newEventsCommand() *cobra.Command {
	c := &eventsCommand{query: client.EventQuery{Limit: eventsPerPage}, Command: &cobra.Command{
		Use:   "events",
		Short: "Print what rollbook saw, decided and did",
		Long: `Print the journal, oldest first: what rollbook saw, decided and asked for, and the
results. With --rollout it prints only the events of that rollout. With -o json
each line is one CloudEvent.`,
		Example: `  rollbook events --journal ./journal --rollout gpu-driver
  rollbook events --node gpu-7 --since 1h --follow`,
		Args: cobra.NoArgs,
	}}
	c.from, c.format = addSourceFlags(c.Command), addOutputFlag(c.Command)
	c.Flags().StringVar(&c.query.Node, "node", "", "only events about the node `NAME` and its pods")
	c.Flags().StringVar(&c.query.Rollout, "rollout", "", "only events of the rollout `NAME`")
	c.Flags().StringVar(&c.query.Type, "type", "", "only these `TYPES`: fact, decision, command, result, or such as result.evict, with commas between them")
	c.Flags().StringVar(&c.query.Since, "since", "", "start at `WHEN`: a sequence number, a time, or a duration ago such as 90m")
	c.Flags().BoolVarP(&c.follow, "follow", "f", false, "keep printing new events until interrupted")
	c.RunE = func(*cobra.Command, []string) error { return c.run() }
	return c.Command
}

func (c *eventsCommand) run() error {
	since, err := history.ParsePosition(c.query.Since, time.Now())
	if err != nil {
		return usageErrorf("--since: %w", err)
	}
	if err := history.CheckTypes(c.query.Type); err != nil {
		return usageErrorf("--type: %w", err)
	}
	c.query.Since, c.query.Node, c.query.Rollout = since.String(), nodeArgument(c.query.Node), rolloutArgument([]string{c.query.Rollout})
	if c.follow {
		if err := c.from.needServer(c.Command, "--follow"); err != nil {
			return err
		}
	}
	return c.from.read(c.Command, func(from source) error {
		if c.follow {
			// An unknown name is only a warning here, because the node or the rollout may be created later.
			if err := c.unknownName(from); err != nil {
				note(c.Command, err.Error())
			}
			return poll(c.Context(), func(message string) { note(c.Command, message) }, func() error { return c.printRest(from) })
		}
		if err := c.printRest(from); err != nil || c.printed > 0 {
			return err
		}
		if err := c.unknownName(from); err != nil {
			return fmt.Errorf("no event matches: %w", err)
		}
		note(c.Command, "no event matches")
		return nil
	})
}

// unknownName returns an error if the source does not know the node or the
// rollout in the filter. The error suggests the nearest name.
func (c *eventsCommand) unknownName(from source) (err error) {
	ctx, cancel := context.WithTimeout(c.Context(), answerTimeout)
	defer cancel()
	if c.query.Node != "" {
		_, err = from.Node(ctx, c.query.Node)
	}
	if err == nil && c.query.Rollout != "" {
		_, err = from.Runs(ctx, c.query.Rollout)
	}
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound {
		return err
	}
	return nil
}

// printRest prints from where it last stopped to the end of the journal.
func (c *eventsCommand) printRest(from source) error {
	for more := true; more; {
		ctx, cancel := context.WithTimeout(c.Context(), answerTimeout)
		page, err := from.Events(ctx, c.query)
		cancel()
		if err != nil {
			return err
		}
		if err := c.print(page.Items); err != nil {
			return outputError{err}
		}
		c.query.Continue, more = page.Continue, page.More
	}
	return nil
}

func (c *eventsCommand) print(events []cloudevent.Event) error {
	var lines bytes.Buffer
	for _, e := range events {
		if *c.format == jsonOutput {
			encoded, err := history.EventJSON(e)
			if err != nil {
				return err
			}
			lines.Write(encoded)
		} else {
			lines.WriteString(eventLine(e))
		}
		lines.WriteByte('\n')
	}
	c.printed += len(events)
	_, err := lines.WriteTo(c.OutOrStdout())
	return err
}

func eventLine(e cloudevent.Event) string {
	sequence, _ := e.Extensions()[history.SequenceAttribute].(string)
	summary, _ := e.Extensions()[history.SummaryAttribute].(string)
	return printable.Text(fmt.Sprintf("%s %6s  %s", formatTimeMillis(e.Time()), strings.TrimLeft(sequence, "0"), summary))
}
