package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// destinations decides which DaemonSets are rolled back, and to which revisions.
func (c *Caller) destinations(ctx context.Context, r *v1alpha1.NodeRollout, o RollbackOptions) (chosen []destination, err error) {
	all, err := c.histories(ctx, r, o.DaemonSets)
	switch {
	case err != nil:
		return nil, err
	case o.ToRevision != nil && len(all) > 1:
		return nil, fmt.Errorf("each DaemonSet numbers its own revisions, so --to-revision needs --daemonset with one of %s", wording.Names(namesOf(all)))
	case o.ToRevision != nil:
		d, err := all[0].numbered(*o.ToRevision)
		return []destination{d}, err
	case len(o.DaemonSets) == 0 && len(all) > 1:
		if all, err = c.toRollBack(ctx, r, all); err != nil {
			return nil, err
		}
	}
	for _, h := range all {
		d, err := h.lastGood()
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, d)
	}
	return chosen, nil
}

// histories reads the revisions of the named DaemonSets, or of all the rollout's.
func (c *Caller) histories(ctx context.Context, r *v1alpha1.NodeRollout, named []string) ([]history, error) {
	if r.Spec.NodeVersion != nil {
		return nil, fmt.Errorf("rollout %s upgrades the nodes' version, and has no template to put back; to stop it: rollbook abort %s. To downgrade, set the earlier version and allowSkew in spec.nodeVersion", r.Name, r.Name)
	}
	if r.Spec.Maintenance != nil {
		return nil, fmt.Errorf("rollout %s holds nodes for maintenance, and has no template to put back; to return a node: rollbook release NODE", r.Name)
	}
	sets, err := live.DaemonSets(ctx, c.cluster.AppsV1(), r.Spec.DaemonSets)
	if err != nil {
		return nil, err
	}
	if len(sets) == 0 {
		return nil, fmt.Errorf("rollout %s selects no DaemonSet, so there is nothing to roll back; check spec.daemonSets", r.Name)
	}
	if sets, err = pick(sets, named); err != nil {
		return nil, err
	}
	all := make([]history, len(sets))
	for i := range sets {
		if all[i], err = c.historyOf(ctx, r, &sets[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// toRollBack picks among several DaemonSets: those that have left their good revisions or, if none has, those that the last change touched.
func (c *Caller) toRollBack(ctx context.Context, r *v1alpha1.NodeRollout, all []history) (chosen []history, err error) {
	changed := slices.DeleteFunc(slices.Clone(all), func(h history) bool { return len(h.earlier) == 0 && !h.hasLeftGood() })
	if len(changed) == 0 {
		return nil, noEarlierRevision(namesOf(all)...)
	}
	byStatus := slices.ContainsFunc(changed, history.hasLeftGood)
	touched, err := c.lastChange(ctx, changed)
	if err != nil {
		return nil, err
	}
	var left bool
	leave := func(h history, why string) {
		left = true
		c.warn(fmt.Sprintf("DaemonSet %s is left as it is, since %s; to roll it back too: rollbook rollback %s --daemonset %[1]s", nameOf(h.set), why, r.Name))
	}
	for _, h := range changed {
		_, refusal := h.lastGood()
		switch {
		case h.hasLeftGood():
			chosen = append(chosen, h)
		case !slices.Contains(touched, h.set):
			leave(h, "its last change was an earlier one")
		case byStatus && len(h.seen.GoodRevisions) > 0:
			leave(h, "it has a good revision")
		case byStatus && refusal != nil:
			// A DaemonSet for a pool without nodes never has a good revision, and must not keep the others from theirs.
			leave(h, "it has no good revision")
		default:
			chosen = append(chosen, h)
		}
	}
	if left && r.Status.Phase == string(event.Aborted) {
		c.warn(fmt.Sprintf("rollout %s stays aborted while a DaemonSet that was not rolled back has an aborted template; see: rollbook status %s", r.Name, r.Name))
	}
	return chosen, nil
}

func namesOf(all []history) (names []string) {
	for _, h := range all {
		names = append(names, nameOf(h.set))
	}
	return names
}

// pick returns the named DaemonSets, or all of them. Each is returned once, even if two groups select it.
func pick(sets []appsv1.DaemonSet, named []string) (picked []appsv1.DaemonSet, err error) {
	var all []string
	for _, set := range sets {
		if name := nameOf(&set); !slices.Contains(all, name) {
			all = append(all, name)
			if len(named) == 0 || slices.Contains(named, name) || slices.Contains(named, set.Name) {
				picked = append(picked, set)
			}
		}
	}
	for _, name := range named {
		matches := slices.DeleteFunc(slices.Clone(all), func(full string) bool { return full != name && !strings.HasSuffix(full, "/"+name) })
		if len(matches) != 1 {
			return nil, fmt.Errorf("--daemonset %q must name one of the rollout's, which are %s", name, wording.Names(all))
		}
	}
	return picked, nil
}
