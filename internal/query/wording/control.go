package wording

import (
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// Control says what a person asked of a rollout, and the name and the reason that they gave.
func Control(c client.Control) string {
	return printable.Text(c.Action + Prefixed(" of wave ", c.Wave) + Prefixed(" for target ", c.Target) +
		If(c.ClaimedBy != "", ", by "+c.ClaimedBy+" (as claimed)") + Prefixed(", through field manager ", c.Manager) +
		If(c.Reason != "", `, with the reason "`+c.Reason+`"`) +
		If(c.Ignored, "; ignored, since the rollout has no such target"+If(c.Action == string(event.Promote), " or wave")))
}

// ControlText is Control for a control in the journal.
func ControlText(c *event.Control) string {
	r := c.Request
	return Control(client.Control{Action: string(r.Verb), Target: r.Target, Wave: r.Wave, Ignored: c.Ignored, Manager: r.Manager, ClaimedBy: r.ClaimedBy, Reason: r.Reason})
}
