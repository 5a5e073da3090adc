package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// noteVolumes keeps which pod last had each volume on its node.
func (c *Checker) noteVolumes(pod *event.Pod) {
	for _, claim := range pod.VolumeClaims {
		c.mounts[mount{pod.Node, model.VolumeName(claim)}] = pod
	}
}

type mount struct{ node, volume string }

// leftVolume returns a volume that the read met in use, and whose pod had to leave. Without
// the right to read claims, a pod that stays may be the user of any.
func (c *Checker) leftVolume(r *event.Rollout, l look) string {
	if c.ClaimsForbidden && slices.ContainsFunc(l.pods, func(p *event.Pod) bool { return !p.Finished && len(p.VolumeClaims) > 0 }) {
		return ""
	}
	for _, volume := range l.node.VolumesInUse {
		pod := c.mounts[mount{l.node.Name, volume}]
		if pod == nil {
			continue
		}
		hadToLeave := c.drainCovers(r, pod) || c.isSelf(pod) && covers(r.Spec.Drain, pod, nil) && c.truth.pods.get(pod.UID) == nil
		stillUsed := slices.ContainsFunc(l.pods, func(p *event.Pod) bool { return p.Name == pod.Name && !p.Finished })
		if hadToLeave && !stillUsed {
			return volume
		}
	}
	return ""
}
