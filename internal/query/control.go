package query

import (
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

func describeControl(c *event.Control) client.Control {
	return client.Control{
		Action: string(c.Request.Verb), Target: c.Request.Target, Wave: c.Request.Wave, Ignored: c.Ignored,
		Manager: c.Request.Manager, ClaimedBy: c.Request.ClaimedBy, Time: timeOf(c.At),
	}
}

// Asked tells what a person asked, and who says that they did.
func Asked(c client.Control) string {
	return Plain(c.Action + after(" of wave ", c.Wave) + after(" for target ", c.Target) +
		when(c.ClaimedBy != "", ", by "+c.ClaimedBy+" (as claimed)") + after(", through field manager ", c.Manager) +
		when(c.Ignored, "; ignored, since the rollout has no such target"+when(c.Action == string(event.Promote), " or wave")))
}

// ControlText is Asked for a control as the journal holds it.
func ControlText(c *event.Control) string { return Asked(describeControl(c)) }
