package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

// RollbackOptions are the flags of rollback.
type RollbackOptions struct {
	// DaemonSets, as NAME or NAMESPACE/NAME, take the place of those that Rollback would pick.
	DaemonSets []string
	// ToRevision is the number of a revision, or nil for the last good one.
	ToRevision *int64
	// Force overrides an operator or a GitOps tool.
	Force  bool
	DryRun bool
}

// Reverted is a DaemonSet with the template that it gets back.
type Reverted struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Revision
	// PassedOver are the templates that it had in between, the latest first.
	PassedOver []Revision `json:"passedOver,omitempty"`
}

// Revision is one of a DaemonSet's templates.
type Revision struct {
	// Hash is the template's controller-revision-hash.
	Hash string `json:"revision"`
	// Number is the one that it had before the rollback.
	Number  int64    `json:"number"`
	Images  []string `json:"images"`
	Verdict verdict  `json:"verdict"`
}

func (r Reverted) String() string {
	var passed []string
	for _, revision := range r.PassedOver {
		passed = append(passed, fmt.Sprintf("%s (%s; %s)", revision.Hash, wording.Names(revision.Images), revision.Verdict))
	}
	return fmt.Sprintf("DaemonSet %s/%s to revision %s (%s)", r.Namespace, r.Name, r.Hash, wording.Names(r.Images)) +
		wording.If(r.Verdict == good, ", which the fleet has run") + wording.Prefixed(", passing over ", wording.Names(passed))
}

// Rollback puts earlier templates back. The rollout's status says which are good. It may be old or missing,
// so all else is read from the DaemonSets and their revisions.
func Rollback(ctx context.Context, c *Caller, name string, o RollbackOptions) (Result, error) {
	done := Result{Rollout: name, Action: event.Rollback}
	r, err := c.rollout(ctx, name)
	if err != nil {
		return done, err
	}
	chosen, err := c.destinations(ctx, r, o)
	if err != nil {
		return done, err
	}
	if err := c.checkOwners(chosen, o.Force); err != nil {
		return done, err
	}
	// Every patch is tried as a dry run first, so that one rejected DaemonSet does not leave the rollback half done.
	for _, d := range chosen {
		if err := c.revert(ctx, d, []string{metav1.DryRunAll}); err != nil {
			return done, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	var descriptions []string
	for _, d := range chosen {
		if !o.DryRun {
			if err := c.revert(ctx, d, nil); err != nil {
				return done, fmt.Errorf("%w. Rolled back so far: %d of %d; finish with --daemonset, because running this again would move those a second time", err, len(descriptions), len(chosen))
			}
		}
		if d.warning != "" {
			c.warn(d.warning)
		}
		reverted := d.reverted()
		done.DaemonSets, descriptions = append(done.DaemonSets, reverted), append(descriptions, reverted.String())
	}
	if o.DryRun {
		done.Message = "would roll back " + strings.Join(descriptions, "; ")
		return done, nil
	}
	if c.recordCaller(ctx, name, event.Rollback) {
		done.Reason = c.Reason
	}
	if r.Spec.Paused {
		c.warn(fmt.Sprintf("rollout %s is paused, so no node goes back until: rollbook resume %s", name, name))
	}
	done.Changed, done.ClaimedBy, done.Message = true, c.By, "rolled back "+strings.Join(descriptions, "; ")
	return done, nil
}

func (c *Caller) checkOwners(chosen []destination, force bool) error {
	var refusals []string
	for _, d := range chosen {
		if who, revert := ownerOf(d.set); who != "" && force {
			c.warn(fmt.Sprintf("DaemonSet %s belongs to %s, which may undo this; also %s", nameOf(d.set), who, revert))
		} else if who != "" {
			refusals = append(refusals, fmt.Sprintf("DaemonSet %s belongs to %s, which would undo a rollback: %s (the template to go back to has %s)",
				nameOf(d.set), who, revert, wording.Names(d.reverted().Images)))
		}
	}
	if len(refusals) > 0 {
		return errors.New(strings.Join(refusals, ". ") + ". Nothing was changed; --force rolls back all the same")
	}
	return nil
}

func (d destination) reverted() Reverted {
	describe := func(r *appsv1.ControllerRevision, v verdict) Revision {
		return Revision{Hash: hashOf(r), Number: r.Revision, Images: slim.Revision(r).Images, Verdict: v}
	}
	r := Reverted{Namespace: d.set.Namespace, Name: d.set.Name, Revision: describe(d.revision, d.verdict())}
	for _, t := range d.passedOver() {
		r.PassedOver = append(r.PassedOver, describe(t[0], d.verdictOn(t)))
	}
	return r
}
