package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// askRollout returns one rollout, and the view that it is from.
func askRollout(ctx context.Context, from source, name string) (client.Rollout, client.View, error) {
	list, err := from.Rollouts(ctx)
	if err != nil {
		return client.Rollout{}, client.View{}, err
	}
	var names []string
	for _, r := range list.Items {
		if r.Name == name {
			r.Warning = list.Warning
			return r, list.View, nil
		}
		names = append(names, r.Name)
	}
	return client.Rollout{}, list.View, query.Problem(http.StatusNotFound, wording.NoSuchRollout(name, names)+wording.Prefixed(". ", list.Warning))
}

func whyRolloutLines(r client.Rollout, now time.Time) []string {
	title := fmt.Sprintf("%s: %s for %s", r.Name, r.Phase, age(r.Since, now))
	title += wording.If(r.Run != 0, ", run "+strconv.Itoa(r.Run)) + wording.Prefixed(", target ", r.Target)
	// An older server gives only the message.
	rows := [][]string{{"Why", r.Reason + ": " + cmp.Or(r.Cause, r.Message)}}
	if r.Remedy != "" {
		rows = append(rows, []string{"Next", r.Remedy})
	}
	return paragraphs(append([]string{title}, subtable(rows)...), chainLines(r.Chain))
}

func chainLines(chain []client.Link) []string {
	if len(chain) == 0 {
		return nil
	}
	rows := make([][]string, len(chain))
	for i, link := range chain {
		label := "which waits for"
		if i == 0 {
			label = "It waits for"
		}
		rows[i] = []string{label, objectText(link.Kind, link.Namespace, link.Name) + wording.If(link.Reason != "", " ("+link.Reason+")") + wording.Prefixed(": ", link.Text)}
	}
	return subtable(rows)
}
