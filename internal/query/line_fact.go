package query

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// sightLine tells a fact about an object, after "saw".
func sightLine(body event.Body) string {
	switch b := body.(type) {
	case *event.Gone:
		return noun(b.Kind) + " " + b.String() + " gone" + after(" from ", b.Node)
	case *event.Pod:
		return "pod " + b.String() + after(byBinding(b), b.Node) + ": " + podTraits(b)
	case *event.CreateFailure:
		return "a controller in " + b.Namespace + " fail to create a pod" + after(": ", quoted(b.Message))
	case event.Object:
		return noun(b.Kind()) + " " + b.Identity().String() + after(": ", objectTraits(b))
	}
	return ""
}

func byBinding(p *event.Pod) string {
	if p.Unbound {
		return " for "
	}
	return " on "
}

func traits(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(trait string) bool { return trait == "" }), ", ")
}

func podTraits(p *event.Pod) string {
	return traits(
		when(p.Unbound, "not scheduled"), when(!p.Ready, "not ")+"Ready", when(p.Terminating, "terminating"), when(p.Finished, "finished"),
		after("revision ", p.Revision), when(p.Restarts > 0, Count(p.Restarts, "restart")), quoted(p.Problem))
}

func objectTraits(object event.Object) string {
	switch o := object.(type) {
	case *event.Node:
		m := o.Marks
		return traits(
			when(!o.Ready, "Not")+"Ready", o.Version, when(o.ControlPlane, "control plane"),
			after("agent ", string(m.Agent.Status)), when(o.Leaving, "being removed"), when(m.Cordoned, "cordoned"),
			string(m.Claim.State())+after(" by ", Names(holderNames(m.Claim))), when(m.Unreadable, "unreadable claim"),
			when(m.Outdated, "tainted outdated"), when(m.KeepOff, "tainted keep-off"), when(m.Skip, "skip"), when(m.KeepCordoned, "keep-cordoned"), when(m.Requested != "", "upgrade requested"),
			when(o.NetworkUnavailable, "network unavailable"), when(len(o.VolumesInUse) > 0, Count(len(o.VolumesInUse), "volume")+" in use"))
	case *event.DaemonSet:
		return traits(
			fmt.Sprintf("generation %d", o.Generation)+when(!o.Observed, " (not yet observed)"),
			when(o.OnDelete, "OnDelete"), when(!o.OnDelete, "RollingUpdate"), when(o.Deleting, "being deleted"), Names(o.Images))
	case *event.Revision:
		return traits(fmt.Sprintf("number %d", o.Number), after("hash ", o.Hash))
	case *event.Budget:
		return "allows " + Count(o.Allowed, "eviction") + when(o.Tight, ", though all its pods are healthy")
	case *event.Rollout:
		return traits(
			fmt.Sprintf("generation %d", o.Generation), after("mode ", string(o.Spec.Mode)),
			"maxParallel "+amount(o.Spec.MaxParallel), "maxUnavailable "+amount(o.Spec.MaxUnavailable), fmt.Sprintf("maxFailed %d", o.Spec.MaxFailed),
			when(o.Spec.Paused, "paused"), when(o.Finalized, "with finalizer"), when(o.Deleting, "being deleted"), after("invalid: ", quoted(o.Invalid)))
	case *event.Job:
		return traits("on "+o.Node.Name, when(o.Unstarted, "suspended"), when(o.Succeeded, "succeeded"), when(o.Failed, "failed"),
			when(o.Deleting, "being deleted"), quoted(o.Problem))
	case *event.ResourceClaim:
		return after("devices of ", Names(o.Drivers))
	}
	return ""
}

func amount(a event.Amount) string { return strconv.Itoa(a.Value) + when(a.Percent, "%") }

// processLine tells a fact about rollbook itself.
func processLine(body event.Body) string {
	switch b := body.(type) {
	case *event.Started:
		return "rollbook" + after(" ", b.Version) + " started" + after(" as ", b.User) + after("; its pod is ", when(b.Self.Name != "", b.Self.String()))
	case *event.Stopped:
		return "rollbook stopped"
	case *event.Lease:
		if b.Held {
			return "rollbook took the Lease"
		}
		return "rollbook stopped acting under the Lease"
	case *event.JournalGap:
		if b.Lost {
			return fmt.Sprintf("journal %s was lost at event %d; the claims on the nodes are taken for the truth", b.Journal, b.Sequence)
		}
		return fmt.Sprintf("this journal is an older copy of one that reached event %d; the claims on the nodes are taken for the truth", b.Sequence)
	case *event.View:
		if b.Synced {
			return fmt.Sprintf("the view of %s is synced", b.Kind)
		}
		return fmt.Sprintf("the view of %s is lost", b.Kind) + when(b.Forbidden, " for lack of permission") + after(": ", quoted(b.Detail))
	case *event.Rights:
		if len(b.Missing) == 0 {
			return "rollbook has every permission that it needs"
		}
		missing := make([]string, len(b.Missing))
		for i, right := range b.Missing {
			missing[i] = right.Verb + " " + right.Resource
		}
		return "rollbook lacks the permission to " + firstOf(missing, len(missing))
	case *event.Server:
		return "the API server has " + cmp.Or(b.Version, "a version that it does not tell")
	case *event.OwnPlacement:
		if b.Problem != "" {
			return "rollbook's own pod stays through drains: " + quoted(b.Problem)
		}
		return "rollbook's own pod can move to any node that its volumes fit"
	case *event.TimeReached:
		return "a timer ran out"
	case *event.ClockJumped:
		return "the clock jumped by " + span(b.By)
	case *event.Checkpoint:
		return "a snapshot ends"
	}
	return ""
}
