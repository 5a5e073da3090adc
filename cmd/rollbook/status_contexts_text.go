package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/contexts"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/layout"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// contextsReport is what rollbook status prints for several clusters.
type contextsReport struct {
	Items []contexts.Answer `json:"items"`
}

// only leaves out the other rollouts, if one is named.
func (r contextsReport) only(rollout string) contextsReport {
	items := slices.Clone(r.Items)
	for i, a := range items {
		if rollout == "" || len(a.Rollouts) == 0 {
			continue
		}
		a.Rollouts = slices.DeleteFunc(slices.Clone(a.Rollouts), func(other contexts.Rollout) bool { return other.Name != rollout })
		if len(a.Rollouts) == 0 {
			a.Reason, a.Message = contexts.NoRollouts, "The cluster has no rollout of this name."
		}
		items[i] = a
	}
	return contextsReport{items}
}

// err returns an error if a cluster could not be read, or if none has the rollout that is named.
func (r contextsReport) err(rollout string) error {
	var failed, names []string
	for _, a := range r.Items {
		if a.Failed() {
			failed = append(failed, a.Context)
		}
		for _, found := range a.Rollouts {
			names = append(names, found.Name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("could not read %d of %s: %s", len(failed), wording.Count(len(r.Items), "cluster"), wording.Names(failed))
	}
	if slices.Sort(names); rollout != "" && !slices.Contains(names, rollout) {
		return errors.New("in these clusters " + wording.NoSuchRollout(rollout, slices.Compact(names)))
	}
	return nil
}

func (r contextsReport) lines() []string {
	rows := [][]string{{"CONTEXT", "ROLLOUT", "PHASE", "CURRENT", "FAILED", "TARGET", "MESSAGE"}}
	firstWith := map[string]string{}
	// once refers to the row that had a message first, unless that would take more words.
	once := func(row, message string) string {
		if first, said := firstWith[message]; said {
			return slices.MinFunc([]string{message, "As for " + first + "."}, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		}
		firstWith[message] = row
		return message
	}
	for _, a := range r.Items {
		if len(a.Rollouts) == 0 {
			message := a.Message
			if a.Failed() {
				message = once(a.Context, message)
			}
			rows = append(rows, []string{a.Context, "-", cmp.Or(wording.If(a.Failed(), "Unknown"), "-"), "-", "-", "-", string(a.Reason) + ": " + message})
		}
		for _, found := range a.Rollouts {
			current, phase, message := found.Counts[string(event.Current)], found.Phase, ""
			if found.Phase != string(event.Complete) || current < found.Nodes || found.Nodes == 0 {
				// As it stands, a command would go to the current context, which may be another cluster.
				message = layout.EditCommands(found.Reason+": "+once(found.Name+" in "+a.Context, found.Message), func(command string) string {
					return wording.InContext(command, a.Context)
				})
			}
			if found.Behind != "" {
				phase, message = phase+"?", "Out of date: "+found.Behind+". If this lasts, check that it is running."+wording.Prefixed(" ", message)
			}
			rows = append(rows, []string{
				a.Context, found.Name, phase, fmt.Sprintf("%d/%d", current, found.Nodes),
				strconv.Itoa(found.Counts[string(event.Failed)]), cmp.Or(found.Target, "-"), message,
			})
		}
	}
	return table(rows)
}
