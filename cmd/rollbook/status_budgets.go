package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// statusReport is what rollbook status prints.
type statusReport struct {
	client.List[client.Rollout]
	NodeBudgets []client.NodeBudget `json:"nodeBudgets,omitempty"`
	// NodeBudgetsWarning is set if rollbook cannot read the NodeBudgets, although it reads all else.
	NodeBudgetsWarning string `json:"nodeBudgetsWarning,omitempty"`
}

// addBudgets adds every budget or, if a rollout is named, those that it waits for.
func (r *statusReport) addBudgets(ctx context.Context, from source, rollout string) error {
	budgets, err := from.NodeBudgets(ctx)
	if problem, answered := errors.AsType[*client.Problem](err); answered && problem.Status == http.StatusNotFound {
		// The server is of a release that has no NodeBudgets.
		return nil
	} else if err != nil {
		return err
	}
	r.NodeBudgets = slices.DeleteFunc(budgets.Items, func(b client.NodeBudget) bool { return rollout != "" && !slices.Contains(b.Waiting, rollout) })
	if r.Synced {
		r.NodeBudgetsWarning = budgets.Warning
	}
	return nil
}

func (r *statusReport) lines(now time.Time) []string {
	lines := statusLines(&r.List, now)
	if len(r.NodeBudgets) == 0 {
		return lines
	}
	rows := [][]string{{"NAME", "NODES", "UNAVAILABLE", "ALLOWED", "REASON", "MESSAGE"}}
	for _, alike := range groupBy(r.NodeBudgets, func(b client.NodeBudget) string { return b.Message }) {
		for i, b := range alike {
			message := cmp.Or(wording.If(i > 0, likewise), b.Message)
			rows = append(rows, []string{b.Name, strconv.Itoa(b.Nodes), strconv.Itoa(b.Unavailable), strconv.Itoa(b.Allowed), b.Reason, message})
		}
	}
	return slices.Concat(lines, []string{"", "NodeBudgets"}, subtable(rows))
}
