package model

import (
	"net/http"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// Volume is the kind of PersistentVolume that each of a workload's pods has.
type Volume string

// An Attached volume is a CSI driver's, and fits any node. A Local one ties its pod to a node, which does not list it.
const (
	Attached Volume = "attached"
	Local    Volume = "local"
)

// VolumeName is the name under which a node lists a PVC's volume.
func VolumeName(pvc string) string { return "kubernetes.io/csi/disk^" + pvc }

// VolumeOf reads a PVC and its volume.
func (c *Cluster) VolumeOf(pvc event.Ref) (string, error) {
	if c.PVCsForbidden {
		c.EdgeCaseCounts[pvcsForbidden]++
		return "", &guard.StatusError{Status: http.StatusForbidden, Message: "persistentvolumeclaims is forbidden"}
	}
	if _, local := c.localVolumes[pvc.Name]; local {
		return "", nil
	}
	return VolumeName(pvc.Name), nil
}

// LocalVolumeNode returns the node that a pod's local volume is on, or nil. If that is deleted, the volume is made anew.
func (c *Cluster) LocalVolumeNode(p *Pod) *Node {
	if p.Workload == nil || p.Workload.Volume != Local {
		return nil
	}
	return c.Node(c.localVolumes[p.PVCs[0]])
}

// volumesInUse returns what the node's next status lists. A volume is listed before it is
// mounted, and until the status after it was unmounted.
func (c *Cluster) volumesInUse(n *Node) (volumes []string) {
	if n.UnmountHangs {
		volumes = slices.Clone(n.VolumesInUse)
	}
	for _, p := range c.Pods {
		if p.volume == "" || p.Node != n.Name || slices.Contains(volumes, p.volume) {
			continue
		}
		if !p.Finished && !p.Terminating || p.Terminating && slices.Contains(n.VolumesInUse, p.volume) {
			volumes = append(volumes, p.volume)
		}
	}
	slices.Sort(volumes)
	return volumes
}

// canMount reports whether the pod's volume, if it has one, is listed by its node and has left every other.
func (c *Cluster) canMount(p *Pod, node *Node) bool {
	return p.volume == "" || !slices.ContainsFunc(c.Nodes, func(n *Node) bool { return slices.Contains(n.VolumesInUse, p.volume) != (n == node) })
}
