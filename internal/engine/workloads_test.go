package engine_test

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// deployment is a workload whose evicted pods are replaced. They are named web-1, web-2 and so on.
type deployment struct {
	replicas, made int
	// unready is set if new pods stay unready until the story says otherwise.
	unready bool
	// zonal keeps the replicas on their homes, the nodes where they began. pinned also keeps them one to a node.
	zonal, pinned bool
	homes         []string
	gpus          []event.Device
	// budget is the maxUnavailable of a PodDisruptionBudget that has the Deployment's name, or 0.
	budget int
}

func (s *story) editDeployment(name, options string) {
	d := cmp.Or(s.deployments[name], &deployment{})
	s.deployments[name] = d
	s.parseOptions(options, func(option, value string) bool {
		switch option {
		case "on":
			d.homes = strings.Split(value, "+")
			d.replicas = len(d.homes)
			for _, node := range d.homes {
				pod := s.newReplica(name)
				pod.Node, pod.Ready = node, true
				s.put(pod)
			}
		case "replicas":
			d.replicas, _ = strconv.Atoi(value)
		case "gpus":
			d.gpus = gpus(value)
		case "budget":
			d.budget, _ = strconv.Atoi(value)
			s.editBudget(name, "")
		default:
			return setFlag(option, map[string]*bool{"unready": &d.unready, "pinned": &d.pinned, "zonal": &d.zonal})
		}
		return true
	})
}

func (w *fakeCluster) newReplica(name string) *event.Pod {
	d := w.deployments[name]
	d.made++
	return &event.Pod{
		Ref: w.ref("ns", name+"-"+strconv.Itoa(d.made)), Labels: labelsOf("app:" + name), Controller: "ReplicaSet",
		Owner: event.OwnerOf("Deployment", name), Created: uint32(d.made), Devices: d.gpus,
	}
}

func (w *fakeCluster) replicasOf(name string) []*event.Pod {
	return slices.DeleteFunc(all[*event.Pod](w), func(p *event.Pod) bool { return p.Owner != event.OwnerOf("Deployment", name) || p.Terminating })
}

// reconcileDeployments is the Deployment controller, the scheduler and the disruption controller.
func (w *fakeCluster) reconcileDeployments() {
	for _, name := range slices.Sorted(maps.Keys(w.deployments)) {
		d, pods := w.deployments[name], w.replicasOf(name)
		for _, extra := range pods[min(d.replicas, len(pods)):] {
			w.remove(extra)
		}
		for range d.replicas - len(pods) {
			pod := w.newReplica(name)
			pod.Unbound, pod.Pending, pod.Problem = true, true, "no room"
			w.put(pod)
		}
		unready := 0
		for _, pod := range w.replicasOf(name) {
			if node := w.schedule(name); pod.Node == "" && node != "" {
				pod = new(*pod)
				pod.Node, pod.Unbound, pod.Pending, pod.Problem, pod.Ready = node, false, false, "", !d.unready
				w.put(pod)
			}
			if !pod.Ready {
				unready++
			}
		}
		if pdb := find[event.Budget](w, name); d.budget > 0 && pdb != nil && pdb.Allowed != max(0, d.budget-unready) {
			pdb.Allowed, pdb.Version = max(0, d.budget-unready), strconv.FormatUint(w.version, 10)
			w.put(pdb)
		}
	}
}

// schedule returns the first node that has room for a replica, preferring one that is not tainted as outdated.
func (w *fakeCluster) schedule(name string) (found string) {
	d := w.deployments[name]
	for _, node := range all[*event.Node](w) {
		pods, _ := w.PodsOn(context.Background(), node.Name)
		free := int64(0)
		for _, device := range node.Devices {
			free += device.Count
		}
		for _, pod := range append(pods, &event.Pod{Devices: d.gpus}) {
			for _, device := range pod.Devices {
				free -= device.Count
			}
		}
		taken := slices.ContainsFunc(w.replicasOf(name), func(p *event.Pod) bool { return p.Node == node.Name })
		switch {
		case node.Marks.Cordoned || free < 0 || d.pinned && taken || (d.pinned || d.zonal) && !slices.Contains(d.homes, node.Name):
		case !node.Marks.Outdated:
			return node.Name
		default:
			found = cmp.Or(found, node.Name)
		}
	}
	return found
}

func (w *fakeCluster) CreatePullPod(_ context.Context, ref event.Ref, r guard.RolloutCopy, node event.Ref, request event.PullRequest) error {
	if err := w.admit(event.CreatePullPod); err != nil {
		return err
	}
	image := cmp.Or(request.Version, request.Template)
	w.say("%s: pull %s", node.Name, image)
	w.put(&event.Pod{
		Ref: w.ref(ref.Namespace, ref.Name), Node: node.Name, Labels: labelsOf("image:" + image),
		Controller: event.PullPodController, Owner: event.OwnerOf(event.PullPodController, r.Rollout.Name),
	})
	return nil
}

// reconcilePulls is what the kubelets do with pull pods.
func (w *fakeCluster) reconcilePulls() {
	for _, was := range all[*event.Pod](w) {
		if !was.IsPullPod() {
			continue
		}
		pod := *was
		switch cmp.Or(w.registry[pod.Node], w.registry[pod.Labels[0].Value]) {
		case "missing":
			pod.Pull, pod.Problem = event.PullFails, "not found"
		case "rejected":
			pod.Finished, pod.Problem = true, "OutOfpods"
		case "slow":
		default:
			pod.Pull, pod.Problem = event.PullDone, ""
		}
		if pod.Pull != was.Pull || pod.Finished != was.Finished {
			w.put(&pod)
		}
	}
}
