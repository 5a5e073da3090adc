package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// noteVolumes records which pod last used each volume on its node.
func (c *Checker) noteVolumes(pod *event.Pod) {
	for _, claim := range pod.PVCs {
		c.mounts[mount{pod.Node, model.VolumeName(claim)}] = pod
	}
}

type mount struct{ node, volume string }

// leftoverVolume returns a volume that the live read found in use, and whose pod had to leave. If rollbook may not read PVCs,
// any volume may belong to a pod that stays.
func (c *Checker) leftoverVolume(r *event.Rollout, l liveRead) string {
	if c.PVCsForbidden && slices.ContainsFunc(l.pods, func(p *event.Pod) bool { return !p.Finished && len(p.PVCs) > 0 }) {
		return ""
	}
	for _, volume := range l.node.VolumesInUse {
		pod := c.mounts[mount{l.node.Name, volume}]
		if pod == nil {
			continue
		}
		hadToLeave := c.drainCovers(r, pod) || c.isSelf(pod) && c.drainAskedFor(r, pod.Node).cover(r.Spec.Drain, pod, nil) && c.actual.pods.get(pod.UID) == nil
		stillUsed := slices.ContainsFunc(l.pods, func(p *event.Pod) bool { return p.Name == pod.Name && !p.Finished })
		if hadToLeave && !stillUsed {
			return volume
		}
	}
	return ""
}
