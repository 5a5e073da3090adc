package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// factLine describes a fact about an object, in a form that can follow "saw".
func factLine(body event.Body) string {
	switch b := body.(type) {
	case *event.Gone:
		return noun(b.Kind) + " " + b.String() + " gone" + Prefixed(" from ", b.Node)
	case *event.Pod:
		return "pod " + b.String() + Prefixed(If(b.Unbound, " for ")+If(!b.Unbound, " on "), b.Node) + ": " + podSummary(b)
	case *event.CreateFailure:
		return "a controller in " + b.Namespace + " fails to create a pod" + Prefixed(": ", Quote(b.Message))
	case event.Object:
		return noun(b.Kind()) + " " + b.Identity().String() + Prefixed(": ", objectSummary(b))
	}
	return ""
}

func joinNonEmpty(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(trait string) bool { return trait == "" }), ", ")
}

func podSummary(p *event.Pod) string {
	return joinNonEmpty(
		If(p.Unbound, "not scheduled"), If(!p.Ready, "not ")+"Ready", If(p.Terminating, "terminating"), If(p.Finished, "finished"),
		Prefixed("revision ", p.Revision), If(p.Restarts > 0, Count(p.Restarts, "restart")), Quote(p.Problem))
}

func objectSummary(object event.Object) string {
	switch o := object.(type) {
	case *event.Node:
		m := o.Marks
		return joinNonEmpty(
			If(!o.Ready, "Not")+"Ready", o.Version, If(o.ControlPlane, "control plane"),
			Prefixed("agent ", string(m.Agent.Status)), If(o.Leaving, "being removed"), If(m.Cordoned, "cordoned"),
			string(m.Claim.State())+Prefixed(" by ", Names(holderNames(m.Claim))), If(m.Unreadable, "unreadable claim"),
			If(m.Outdated, "tainted outdated"), If(m.KeepOff, "tainted keep-off"), If(m.Skip, "skip"), If(m.KeepCordoned, "keep-cordoned"), If(m.Requested != "", "upgrade requested"),
			If(m.Hold != "", "wanted for a hold ("+Quote(m.Hold)+")"),
			If(o.Reboot == event.RebootRequired, "asks for a reboot"), If(o.Reboot == event.RebootStale, "stale sentinel"),
			If(o.NetworkUnavailable, "network unavailable"), If(len(o.VolumesInUse) > 0, Count(len(o.VolumesInUse), "volume")+" in use"))
	case *event.DaemonSet:
		return joinNonEmpty(
			fmt.Sprintf("generation %d", o.Generation)+If(!o.Observed, " (not yet observed)"),
			If(o.OnDelete, "OnDelete"), If(!o.OnDelete, "RollingUpdate"), If(o.Deleting, "being deleted"), Names(o.Images), Prefixed("kured's lock held by ", o.KuredLock))
	case *event.Revision:
		return joinNonEmpty(fmt.Sprintf("number %d", o.Number), Prefixed("hash ", o.Hash))
	case *event.Budget:
		return "allows " + Count(o.Allowed, "eviction") + If(o.NeverAllows, ", even with all its pods healthy")
	case *event.Rollout:
		return joinNonEmpty(
			fmt.Sprintf("generation %d", o.Generation), Prefixed("mode ", string(o.Spec.Mode)),
			"maxParallel "+amount(o.Spec.MaxParallel), "maxUnavailable "+amount(o.Spec.MaxUnavailable), fmt.Sprintf("maxFailed %d", o.Spec.MaxFailed),
			If(o.Spec.Maintenance != nil, "holds nodes"), If(o.Spec.Paused, "paused"), If(o.HasFinalizer, "with finalizer"), If(o.Deleting, "being deleted"), Prefixed("invalid: ", Quote(o.Invalid)))
	case *event.Job:
		return joinNonEmpty(If(o.Anywhere, "for ")+If(!o.Anywhere, "on ")+o.Node.Name, If(o.Unstarted, "suspended"), If(o.Succeeded, "succeeded"), If(o.Failed, "failed"),
			If(o.Deleting, "being deleted"), Quote(o.Problem))
	case *event.NodeBudget:
		return budgetSummary(o)
	case *event.NodeMaintenance:
		return requestSummary(o)
	case *event.ResourceClaim:
		return Prefixed("devices of ", Names(o.Drivers))
	}
	return ""
}

func amount(a event.Amount) string { return strconv.Itoa(a.Value) + If(a.Percent, "%") }

// processLine describes a fact about rollbook itself.
func processLine(body event.Body) string {
	switch b := body.(type) {
	case *event.Started:
		return "rollbook" + Prefixed(" ", b.Version) + " started" + Prefixed(" as ", b.User) + Prefixed("; its pod is ", If(b.Self.Name != "", b.Self.String()))
	case *event.Stopped:
		return "rollbook stopped"
	case *event.Lease:
		if b.Held {
			return "rollbook took the Lease"
		}
		return "rollbook stopped acting under the Lease"
	case *event.JournalGap:
		if b.Garbled {
			return "the head on the Lease kube-system/rollbook is garbled" + Prefixed(": ", Quote(b.Head)) +
				"; this journal may lack events, so the claims on the nodes are taken for the truth"
		}
		if b.Lost {
			return fmt.Sprintf("journal %s was lost at event %d; the claims on the nodes are taken for the truth", b.Journal, b.Sequence)
		}
		return fmt.Sprintf("this journal is an older copy of one that reached event %d; the claims on the nodes are taken for the truth", b.Sequence)
	case *event.View:
		if b.NotServed {
			return fmt.Sprintf("the cluster does not have the kind %s", b.Kind)
		}
		if b.Synced {
			return fmt.Sprintf("the view of %s is synced", b.Kind)
		}
		return fmt.Sprintf("the view of %s is lost", b.Kind) + If(b.Forbidden, " for lack of permission") + Prefixed(": ", Quote(b.Detail))
	case *event.Rights:
		if len(b.Missing) == 0 {
			return "rollbook has every permission that it needs"
		}
		missing := make([]string, len(b.Missing))
		for i, right := range b.Missing {
			missing[i] = right.Verb + " " + right.Resource
		}
		return "rollbook lacks the permission to " + listNames(missing, len(missing))
	case *event.Server:
		return "the API server has " + cmp.Or(b.Version, "a version that it does not tell")
	case *event.OwnPlacement:
		if b.Problem != "" {
			return "rollbook's own pod stays through drains: " + Quote(b.Problem)
		}
		return "rollbook's own pod can move to any node that its volumes fit"
	case *event.Reverted:
		return revertedLine(b)
	case *event.TimeReached:
		return "a timer ran out"
	case *event.ClockJumped:
		return "the clock jumped by " + shortDuration(b.By)
	case *event.Frozen:
		return "rollbook was frozen, or short of CPU or disk time, for " + shortDuration(b.For) + "; that time counts towards no timeout or soak"
	case *event.EtcdRestored:
		return "the cluster's resourceVersions have gone back, as after a restore of etcd; the cluster is taken as it is now"
	case *event.Summary:
		if b.Digest == "" {
			return fmt.Sprintf("the summary of run %d of %s is gone", b.Run, b.Rollout)
		}
		return fmt.Sprintf("run %d of %s has a summary, which outlasts its events", b.Run, b.Rollout)
	case *event.Checkpoint:
		return "a snapshot ends"
	}
	return ""
}
