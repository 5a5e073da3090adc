package drain

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// awaitClaimAllowed keeps a dry run of a refused claim open, and reports whether it has passed.
func awaitClaimAllowed(v *node.View, d *node.Desired) bool {
	trust := &d.Row.FailedDrain.DryRun
	check, issued := v.Command(event.CheckClaim, v.Rollout.UID)
	switch {
	case *trust == event.DryRunMisleads:
	case !issued:
		d.Issue(event.CheckClaim, v.Rollout.Ref).Cordoned = v.Policy.NeedsDrain
	case check.Open():
		if d.Keep(check); node.Refusal(check) != event.NoReason {
			*trust = event.DryRunTrusted
		}
	case *trust == event.DryRunInDoubt:
		*trust = event.DryRunMisleads
	default:
		return true
	}
	return false
}
