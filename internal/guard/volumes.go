package guard

import (
	"context"
	"net/http"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// leftoverVolumes returns the volumes that are in use on a node but belong to none of its unfinished pods. If it cannot
// determine the volumes of one of those pods, any volume might be that pod's, so it returns none and sets unknown.
func (t *Task) leftoverVolumes(ctx context.Context, node *event.Node, pods []*event.Pod) (left []string, unknown bool, err error) {
	left = slices.Clone(node.VolumesInUse)
	for _, pod := range pods {
		if pod.Finished || len(left) == 0 {
			continue
		}
		if pod.InlineDisk {
			return nil, true, nil
		}
		for _, claim := range pod.PVCs {
			name, known, err := t.Cluster.VolumeOf(ctx, event.Ref{Namespace: pod.Namespace, Name: claim})
			if code := httpStatus(err); code == http.StatusForbidden || code == http.StatusNotFound || err == nil && !known {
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
