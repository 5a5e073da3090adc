package guard

import (
	"context"
	"net/http"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// leftoverVolumes returns the volumes in use on a node that only pods which have finished or gone
// can have had. If there is no telling which the other pods have, any may be theirs, and none is returned.
func (t *Task) leftoverVolumes(ctx context.Context, node *event.Node, pods []*event.Pod) (left []string, unknown bool, err error) {
	left = slices.Clone(node.VolumesInUse)
	for _, pod := range pods {
		if pod.Finished || len(left) == 0 {
			continue
		}
		if pod.InlineDisk {
			return nil, true, nil
		}
		for _, claim := range pod.VolumeClaims {
			name, known, err := t.Cluster.VolumeOf(ctx, event.Ref{Namespace: pod.Namespace, Name: claim})
			if code := status(err); code == http.StatusForbidden || code == http.StatusNotFound || err == nil && !known {
				return nil, true, nil
			} else if err != nil {
				return nil, false, err
			}
			left = slices.DeleteFunc(left, func(volume string) bool { return volume == name })
		}
	}
	if len(left) == 0 {
		return nil, false, nil
	}
	return left, false, nil
}
