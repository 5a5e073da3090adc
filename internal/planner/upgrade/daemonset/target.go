package daemonset

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Method implements [upgrade.Method] for a rollout that has daemonSets.
type Method struct {
	rollout *event.Rollout
	// sets are in group order.
	sets []*set
}

// set is one selected DaemonSet.
type set struct {
	*event.DaemonSet
	group int
	// current are the hashes of the revisions that count as the target.
	current []string
	// inherited are the hashes of other revisions that cannot be of the present template generation.
	inherited []string
	// known are the hashes of all its revisions.
	known []string
	// newer are the hashes of the revisions that were made after the present template's. There are some after a rollback.
	newer []string
	// revision is the hash that names the template. It is empty until Kubernetes has made a revision of it.
	revision string
	// digest is the template's digest when it got that name. pruned is set if that revision has been deleted since.
	digest string
	pruned bool
}

// New returns the rollout's method.
func New(r *event.Rollout) *Method { return &Method{rollout: r} }

// RestartsNode is false: only pods are replaced.
func (*Method) RestartsNode() bool { return false }

// HoldsNodes is false: the rollout replaces the pods itself.
func (*Method) HoldsNodes() bool { return false }

// PendingControlPlane names none: any node may go first.
func (*Method) PendingControlPlane(*state.State) event.Reason { return event.NoReason }

// Resolve finds the DaemonSets that the rollout selects, and names their templates.
func (m *Method) Resolve(s *state.State) node.Target {
	t := node.Target{Manager: m.rollout.Manager}
	last := cmp.Or(s.RolloutStatus(m.rollout.Name), &event.RolloutStatus{})
	for i, group := range m.rollout.Spec.Groups {
		before := len(m.sets)
		for ds := range s.DaemonSets.In(group.Namespace) {
			if !ds.Deleting && group.Matches(ds) && m.set(ds.UID) == nil {
				// The labels are left out, so that a change to them which keeps the DaemonSet selected visits no node.
				added := &set{DaemonSet: new(*ds), group: i}
				added.Labels = nil
				added.readRevisions(s, group.IgnoreLabels, last.Target)
				added.newer = added.newerRevisions(s)
				m.sets = append(m.sets, added)
			}
		}
		if len(m.sets) == before {
			t.EmptyGroups = append(t.EmptyGroups, i)
		}
	}
	for _, ds := range m.sets {
		t.Owns, t.Placements = append(t.Owns, ds.UID), append(t.Placements, ds.Placement)
		if node.PolicyOf(m.rollout.Spec.Mode).Claims && !ds.OnDelete {
			t.Faults = append(t.Faults, event.RollingUpdate.About(ds.Ref))
		}
		for _, label := range cmp.Or(m.rollout.Spec.WhileClaimed, &event.WhileClaimed{}).Labels {
			if ds.Placement.Reads(label.Key) {
				t.Faults = append(t.Faults, event.Reason{Code: event.WhileClaimedClash, Object: ds.Ref, Detail: label.Key})
			}
		}
		if ds.revision == "" || !ds.Observed {
			t.Unknown = cmp.Or(t.Unknown, event.TargetUnknown.About(ds.Ref))
		} else {
			t.DaemonSets = append(t.DaemonSets, event.TargetSet{Ref: ds.Ref, Generation: ds.Generation, Revision: ds.revision, Images: ds.Images})
		}
	}
	if t.Unknown == event.NoReason && len(m.sets) > 0 {
		m.name(&t, last)
		m.keepDigest(s, &t, last)
	}
	return t
}

func (m *Method) set(uid event.UID) *set {
	for _, ds := range m.sets {
		if ds.UID == uid {
			return ds
		}
	}
	return nil
}

// name gives a target whose revisions are all known its digest, its name and its manager.
func (m *Method) name(t *node.Target, last *event.RolloutStatus) {
	t.Digest = m.digest()
	t.Name, t.Revisions = t.Digest, map[event.UID][]string{}
	for _, ds := range m.sets {
		t.Revisions[ds.UID] = append([]string{ds.revision}, ds.current...)
	}
	if len(m.sets) == 1 {
		// A change to an ignored label makes a new revision of the same target.
		t.Name, t.Aliases = m.sets[0].revision, m.sets[0].current
	}
	// The digest of a deleted revision cannot be worked out again, so the last one stands until someone edits a DaemonSet.
	unedited := func(was, now event.TargetSet) bool { return was.UID == now.UID && was.Generation == now.Generation }
	if slices.ContainsFunc(m.sets, func(ds *set) bool { return ds.pruned }) && last.Digest != "" &&
		slices.EqualFunc(last.Target.DaemonSets, t.DaemonSets, unedited) {
		t.Digest, t.Name = setsDigestOf(last), last.Target.Name
	}
	for _, ds := range m.sets {
		if slices.ContainsFunc(last.Target.DaemonSets, func(was event.TargetSet) bool { return was.UID == ds.UID && was.Revision != ds.revision }) {
			t.Manager = ds.Manager
			return
		}
	}
}

func (m *Method) digest() string {
	hash := sha256.New()
	for _, ds := range m.sets {
		_, _ = fmt.Fprintf(hash, "%s %s", ds.Ref, ds.digest)
		for _, label := range ds.Template.Labels.Without(m.rollout.Spec.Groups[ds.group].IgnoreLabels) {
			_, _ = fmt.Fprintf(hash, " %s=%s", label.Key, label.Value)
		}
		_, _ = fmt.Fprintln(hash)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// newerRevisions relies on Kubernetes keeping a revision's creation time when its template returns. Its number changes.
func (ds *set) newerRevisions(s *state.State) (hashes []string) {
	var first event.Time
	for rev := range s.Revisions.In(ds.Namespace) {
		if rev.DaemonSet == ds.UID && slices.Contains(ds.current, rev.Hash) {
			first = min(cmp.Or(first, rev.Created), rev.Created)
		}
	}
	for rev := range s.Revisions.In(ds.Namespace) {
		if rev.DaemonSet == ds.UID && first != 0 && rev.Created > first {
			hashes = append(hashes, rev.Hash)
		}
	}
	return hashes
}
