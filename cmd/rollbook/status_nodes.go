package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/layout"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// likewise stands for the message of the row above.
const likewise = "Likewise."

// nodeTable lists nodes, and says each thing once. Nodes with the same cause come together, and advice that
// several share comes back apart from the table. Advice that the rollout's message has given is left out.
func nodeTable(nodes []client.Node, rolloutMessage string, now time.Time) (table, sharedAdvice []string) {
	ownAdvice := map[string]string{}
	for _, alike := range groupBy(nodes, func(n client.Node) string { return layout.WithoutCommands(n.Remedy) }) {
		switch {
		case slices.ContainsFunc(alike, func(n client.Node) bool { return strings.Contains(rolloutMessage, n.Remedy) }):
		case len(alike) == 1:
			ownAdvice[alike[0].Name] = alike[0].Remedy
		default:
			sharedAdvice = append(sharedAdvice, "  "+adviceFor(alike))
		}
	}
	// A rollout's status, and the server of an earlier release, have only the message.
	message := func(n client.Node) string {
		return cmp.Or(n.Cause, n.Message) + wording.Prefixed(" ", ownAdvice[n.Name])
	}
	rows := [][]string{{"NODE", "PHASE", "FOR", "REASON", "MESSAGE"}}
	for _, alike := range groupBy(nodes, func(n client.Node) string { return n.Phase + n.Reason + layout.WithoutCommands(message(n)) }) {
		for i, n := range alike {
			rows = append(rows, []string{n.Name, n.Phase, age(n.Since, now), n.Reason, cmp.Or(wording.If(i > 0, likewise), message(n))})
		}
	}
	return subtable(rows), sharedAdvice
}

// adviceFor gives the advice of nodes that differ at most in their commands. It has the commands of the first.
func adviceFor(nodes []client.Node) string {
	var same, others []string
	for _, n := range nodes {
		if n.Remedy == nodes[0].Remedy {
			same = append(same, n.Name)
		} else {
			others = append(others, n.Name)
		}
	}
	return "For " + wording.Names(same) + wording.Prefixed(", and likewise for ", wording.Names(others)) + ": " + nodes[0].Remedy
}
