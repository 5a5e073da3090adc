package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

// RollbackOptions are the flags of rollback.
type RollbackOptions struct {
	// DaemonSets, as NAME or NAMESPACE/NAME, take the place of those that the last change touched.
	DaemonSets []string
	// Force overrides an operator or a GitOps tool.
	Force  bool
	DryRun bool
}

// Reverted is a DaemonSet with the template that it gets back.
type Reverted struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Revision is that template's controller-revision-hash.
	Revision string   `json:"revision"`
	Images   []string `json:"images"`
}

// Rollback puts the previous templates back. It relies only on the DaemonSets
// and their revisions, never on the rollout's status.
func Rollback(ctx context.Context, c *Caller, name string, o RollbackOptions) (Result, error) {
	done := Result{Rollout: name, Action: event.Rollback}
	r, err := c.rollout(ctx, name)
	if err != nil {
		return done, err
	}
	chosen, err := c.toRollBack(ctx, r, o.DaemonSets)
	if err != nil {
		return done, err
	}
	if err := c.checkOwners(chosen, o.Force); err != nil {
		return done, err
	}
	// Every patch is tried as a dry run first, so that one rejected DaemonSet does not leave the rollback half done.
	for _, h := range chosen {
		if err := c.revert(ctx, h, []string{metav1.DryRunAll}); err != nil {
			return done, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	var descriptions []string
	for _, h := range chosen {
		if !o.DryRun {
			if err := c.revert(ctx, h, nil); err != nil {
				return done, fmt.Errorf("%w. Rolled back so far: %d of %d; finish with --daemonset, since running this again would undo those", err, len(descriptions), len(chosen))
			}
		}
		reverted := h.reverted()
		done.DaemonSets = append(done.DaemonSets, reverted)
		descriptions = append(descriptions, fmt.Sprintf("DaemonSet %s to revision %s (%s)", nameOf(h.set), reverted.Revision, wording.Names(reverted.Images)))
	}
	if o.DryRun {
		done.Message = "would roll back " + strings.Join(descriptions, ", ")
		return done, nil
	}
	c.recordCaller(ctx, name, event.Rollback)
	if r.Spec.Paused {
		c.warn(fmt.Sprintf("rollout %s is paused, so no node goes back until: rollbook resume %s", name, name))
	}
	done.Changed, done.ClaimedBy, done.Message = true, c.by, "rolled back "+strings.Join(descriptions, ", ")
	return done, nil
}

func (c *Caller) toRollBack(ctx context.Context, r *v1alpha1.NodeRollout, named []string) ([]history, error) {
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
	var changed []history
	var unchanged []string
	for i := range sets {
		h, err := c.historyOf(ctx, r, &sets[i])
		switch {
		case err != nil:
			return nil, err
		case h.previous == nil:
			unchanged = append(unchanged, nameOf(h.set))
		default:
			changed = append(changed, h)
		}
	}
	if len(changed) == 0 || len(named) > 0 && len(unchanged) > 0 {
		return nil, fmt.Errorf("there is no earlier revision of DaemonSet %s, so nothing was changed; apply the template that you want", wording.Names(unchanged))
	}
	if len(named) > 0 {
		return changed, nil
	}
	touched, earlier, err := c.lastChange(ctx, changed)
	for _, h := range earlier {
		c.warn(fmt.Sprintf("DaemonSet %s is left as it is, since its last change was an earlier one; to roll it back too: rollbook rollback %s --daemonset %s", nameOf(h.set), r.Name, nameOf(h.set)))
	}
	if len(earlier) > 0 && r.Status.Phase == string(event.Aborted) {
		c.warn(fmt.Sprintf("rollout %s stays aborted while a DaemonSet that was not rolled back has an aborted template; see: rollbook status %s", r.Name, r.Name))
	}
	return touched, err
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

func (c *Caller) checkOwners(chosen []history, force bool) error {
	var refusals []string
	for _, h := range chosen {
		if who, revert := ownerOf(h.set); who != "" && force {
			c.warn(fmt.Sprintf("DaemonSet %s belongs to %s, which may undo this; also %s", nameOf(h.set), who, revert))
		} else if who != "" {
			refusals = append(refusals, fmt.Sprintf("DaemonSet %s belongs to %s, which would undo a rollback: %s (the previous template has %s)",
				nameOf(h.set), who, revert, wording.Names(h.reverted().Images)))
		}
	}
	if len(refusals) > 0 {
		return errors.New(strings.Join(refusals, ". ") + ". Nothing was changed; --force rolls back all the same")
	}
	return nil
}

func (h history) reverted() Reverted {
	var then appsv1.DaemonSet
	// readHistory has taken only revisions that decode.
	_ = json.Unmarshal(h.previous.Data.Raw, &then)
	return Reverted{Namespace: h.set.Namespace, Name: h.set.Name, Revision: hashOf(h.previous), Images: slim.DaemonSet(&then).Images}
}

// revert sends the revision's raw data, which is a patch that replaces the template.
// Decoding it first would lose fields that this build does not know.
func (c *Caller) revert(ctx context.Context, h history, dryRun []string) error {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}
	sets := c.cluster.AppsV1().DaemonSets(h.set.Namespace)
	err := retry.RetryOnConflict(onConflict, func() error {
		now, err := sets.Get(ctx, h.set.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if now.UID != h.set.UID || now.Generation != h.set.Generation {
			return errors.New("someone has changed it meanwhile")
		}
		if err := json.Unmarshal(h.previous.Data.Raw, &patch); err != nil {
			return err
		}
		patch.Metadata.ResourceVersion = now.ResourceVersion
		body, err := json.Marshal(patch)
		if err == nil {
			now, err = sets.Patch(ctx, now.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager(event.Rollback), DryRun: dryRun})
		}
		if err == nil && !h.isRolledBack(now) {
			return alteredError("spec.template")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot roll back DaemonSet %s: %w", nameOf(h.set), err)
	}
	return nil
}

// isRolledBack reports whether the DaemonSet has left its template, and its images if the previous ones differ. The
// whole template is not compared, because the API server adds defaults, and a policy may point images at a mirror.
func (h history) isRolledBack(patched *appsv1.DaemonSet) bool {
	before := slim.DaemonSet(h.set).Images
	return patched.Generation != h.set.Generation &&
		(slices.Equal(before, slim.Revision(h.previous).Images) || !slices.Equal(before, slim.DaemonSet(patched).Images))
}
