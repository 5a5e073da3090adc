package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// revert gives a DaemonSet the template of its destination.
func (c *Caller) revert(ctx context.Context, d destination, dryRun []string) error {
	sets := c.cluster.AppsV1().DaemonSets(d.set.Namespace)
	err := retry.RetryOnConflict(onConflict, func() error {
		now, err := sets.Get(ctx, d.set.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if now.UID != d.set.UID || now.Generation != d.set.Generation {
			return errors.New("someone has changed it meanwhile")
		}
		body, err := d.patch(now.ResourceVersion)
		if err == nil {
			now, err = sets.Patch(ctx, now.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: event.Rollback.FieldManager(), DryRun: dryRun})
		}
		if err == nil && !d.isReached(now) {
			return alteredError("spec.template")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot roll back DaemonSet %s: %w", nameOf(d.set), err)
	}
	return nil
}

// patch sends the revision's raw data, which is a patch that replaces the template.
// Decoding it first would lose fields that this build does not know.
func (d destination) patch(resourceVersion string) ([]byte, error) {
	var patch struct {
		Metadata metadataPatch   `json:"metadata"`
		Spec     json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(d.revision.Data.Raw, &patch); err != nil {
		return nil, err
	}
	patch.Metadata = metadataPatch{ResourceVersion: resourceVersion}
	return json.Marshal(patch)
}

// isReached reports whether the DaemonSet has left its template, and its images if the destination's differ. The
// whole template is not compared, because the API server adds defaults, and a policy may point images at a mirror.
func (d destination) isReached(patched *appsv1.DaemonSet) bool {
	before := slim.DaemonSet(d.set).Images
	return patched.Generation != d.set.Generation &&
		(slices.Equal(before, slim.Revision(d.revision).Images) || !slices.Equal(before, slim.DaemonSet(patched).Images))
}
