package planner

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// scope is a rollout resolved against the cluster's DaemonSets.
type scope struct {
	*event.Rollout
	policy policy
	// sets are in group order.
	sets   []*set
	target event.Target
	digest string
	// unknown is why no pod can be called current or outdated yet.
	unknown event.Reason
	// fault is what stalls the rollout whatever its nodes are like.
	fault event.Reason

	// server is the version that no kubelet may pass, if the control plane has no nodes to tell it.
	server string

	// unvetted is set until the rollout's Jobs have passed a dry run.
	unvetted bool

	// stage and heard go into the standing when the pass ends.
	stage event.WaveProgress
	heard event.ControlState
	// resumed is set for the first pass over a rollout that another journal knew.
	resumed bool
	// relapsed is set when a node has failed or recovered, until the soak has been started again.
	relapsed bool
	// began is set for the pass in which a run starts.
	began bool

	climate climate
	census  *census
	layout  *layout
	queue
}

// set is one selected DaemonSet.
type set struct {
	*event.DaemonSet
	group int
	// current are the hashes of the revisions that count as the target.
	current []string
	// inherited are those of the others that cannot be of the present template generation.
	inherited []string
	// digest is the template's, as it was written when the target got its name. pruned is set if that revision is gone.
	digest string
	pruned bool
}

var none event.Reason

func because(code event.Code) event.Reason { return event.Reason{Code: code} }

func about(code event.Code, object event.Ref) event.Reason {
	return event.Reason{Code: code, Object: object}
}

func resolve(s *state.State, r *event.Rollout) *scope {
	sc := &scope{Rollout: r, policy: policyOf(r.Spec.Mode), server: hostedVersion(s)}
	if r.Invalid != "" {
		sc.fault = event.Reason{Code: event.InvalidSpec, Detail: r.Invalid}
		sc.unknown = sc.fault
		return sc
	}
	for i, g := range r.Spec.Groups {
		for ds := range s.DaemonSets.In(g.Namespace) {
			if !ds.Deleting && (slices.Contains(g.Names, ds.Name) || g.Selector.Matches(ds.Labels)) && sc.set(ds.UID) == nil {
				sc.add(s, ds, i)
			}
		}
	}
	sc.nameTarget()
	sc.keepTarget(s.RolloutStatus(sc.Name))
	if v := r.Spec.Version; v != nil && v.Problem != "" {
		sc.fault = event.Reason{Code: event.InvalidVersion, Detail: v.Problem}
	} else if v != nil {
		sc.target.Name, sc.digest = v.Version, v.Version
	}
	sc.fault = cmp.Or(sc.fault, sc.missingRight(s))
	sc.vetJobs(s)
	if only := r.Spec.Drain.Only; only != nil && len(only.ClaimDrivers) > 0 {
		if view := s.View(event.ResourceClaims); !view.Synced {
			sc.unknown = event.Reason{Code: event.NotSynced, Via: string(event.ResourceClaims)}
			sc.fault = cmp.Or(sc.fault, forbidden(view))
		}
	}
	return sc
}

// recount forgets what was added up from the rollout's rows.
func (sc *scope) recount() { sc.census, sc.layout = nil, nil }

func (sc *scope) set(uid event.UID) *set {
	for _, set := range sc.sets {
		if set.UID == uid {
			return set
		}
	}
	return nil
}

// add takes a DaemonSet in.
func (sc *scope) add(s *state.State, ds *event.DaemonSet, group int) {
	added := &set{DaemonSet: ds, group: group, digest: ds.Template.Digest}
	revision := added.readRevisions(s, sc.Spec.Groups[group].IgnoreLabels, s.RolloutStatus(sc.Name))
	sc.sets = append(sc.sets, added)
	if sc.policy.replaces && !ds.OnDelete {
		sc.fault = cmp.Or(sc.fault, about(event.RollingUpdate, ds.Ref))
	}
	if revision == "" || !ds.Observed {
		sc.unknown = cmp.Or(sc.unknown, about(event.TargetUnknown, ds.Ref))
		return
	}
	sc.target.DaemonSets = append(sc.target.DaemonSets,
		event.TargetSet{Ref: ds.Ref, Generation: ds.Generation, Revision: revision, Images: ds.Images})
}

func (sc *scope) nameTarget() {
	if sc.unknown != none || len(sc.sets) == 0 {
		return
	}
	hash := sha256.New()
	for _, set := range sc.sets {
		labels := set.Template.Labels.Without(sc.Spec.Groups[set.group].IgnoreLabels)
		_, _ = fmt.Fprintf(hash, "%s %s", set.Ref, set.digest)
		for _, l := range labels {
			_, _ = fmt.Fprintf(hash, " %s=%s", l.Key, l.Value)
		}
		_, _ = fmt.Fprintln(hash)
	}
	sc.digest = hex.EncodeToString(hash.Sum(nil)[:6])
	sc.target.Name = sc.digest
	if len(sc.sets) == 1 {
		sc.target.Name = sc.target.DaemonSets[0].Revision
	}
}

// missingRight names the first resource that the rollout may not use as it must.
func (sc *scope) missingRight(s *state.State) event.Reason {
	var resource string
	var verbs []string
	for _, right := range s.Missing {
		needed := sc.policy.replaces
		if right == event.RightToEvict {
			needed = sc.policy.evicts || sc.Spec.Validation != nil
		}
		if needed && (resource == "" || resource == right.Resource) {
			resource, verbs = right.Resource, append(verbs, right.Verb)
		}
	}
	if resource == "" {
		return none
	}
	return event.LacksPermission(event.Permission{Verbs: verbs, Resource: resource})
}

func forbidden(view event.View) event.Reason {
	if !view.Forbidden {
		return none
	}
	return event.LacksPermission(event.ListAndWatch(view.Kind))
}

// olderThan orders rollouts that want the same pod. Creation times are whole
// seconds, so the name breaks a tie.
func (sc *scope) olderThan(other *scope) bool {
	return cmp.Or(cmp.Compare(sc.Created, other.Created), cmp.Compare(sc.Name, other.Name)) < 0
}

// mayMark reports whether the rollout may put new marks on nodes. Without the
// finalizer, nothing would take them off if it were deleted.
func (sc *scope) mayMark() bool {
	return sc.policy.replaces && sc.Finalized && !sc.Deleting && sc.climate.stall == none
}
