package live

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// Rollout converts a status to the form that rollbook's API returns. It adds the images
// of each DaemonSet that still has the generation in the status.
func Rollout(r *v1alpha1.NodeRollout, sets []appsv1.DaemonSet) client.Rollout {
	status := r.Status
	out := client.Rollout{
		Name: r.Name, Phase: status.Phase, Reason: status.Reason, Message: status.Message, Run: int(status.Run), Target: status.Target, Wave: status.Wave,
		Nodes: int(status.Nodes), Counts: map[string]int{}, Failed: nodesOf(status.Failed), Blocked: nodesOf(status.Blocked),
	}
	if out.Phase == "" {
		out.Phase, out.Reason, out.Message = string(event.Progressing), string(event.NotSynced), "There is no status yet."
	}
	for phase, count := range status.Counts {
		out.Counts[phase] = int(count)
	}
	for _, seen := range status.DaemonSets {
		set := client.DaemonSet{Namespace: seen.Namespace, Name: seen.Name, UID: seen.UID, Generation: seen.Generation, Revision: seen.Revision}
		if at := slices.IndexFunc(sets, func(now appsv1.DaemonSet) bool { return isAsSeen(now, seen) }); at >= 0 {
			pod := sets[at].Spec.Template.Spec
			for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
				set.Images = append(set.Images, container.Image)
			}
		}
		out.DaemonSets = append(out.DaemonSets, set)
	}
	return out
}

func nodesOf(statuses []v1alpha1.NodeStatus) (nodes []client.Node) {
	for _, n := range statuses {
		nodes = append(nodes, client.Node{Name: n.Name, Phase: n.Phase, Reason: n.Reason, Message: n.Message, Blocked: n.Phase != string(event.Failed)})
	}
	return nodes
}
