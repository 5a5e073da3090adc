package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// fakeCluster is the smallest cluster that a transcript needs: its objects, and the few reactions of Kubernetes that a story
// takes for granted. It implements the interfaces of package guard.
type fakeCluster struct {
	objects map[string]event.Object
	version uint64
	serial  int
	// changes are what the watches have yet to deliver.
	changes []event.Input
	// newPodState says what becomes of each DaemonSet's new pods: ready, unready or never.
	newPodState map[string]string
	// onRemoval says what a pod does when it is evicted: linger or return.
	onRemoval map[string]string
	// jobPurposes says what each Job is for, as the transcript prints it.
	jobPurposes map[string]string
	// refusedAction is the action that an admission webhook turns down.
	refusedAction event.Action
	// refusedNode, if set, is the only node whose patches it turns down.
	refusedNode string
	deployments map[string]*deployment
	// registry says how a pull of an image, or on a node, goes if it does not succeed at once: missing, slow or rejected.
	registry map[string]string
	neighbours
	hookServers
	// labelsBefore has the labels of each node from before whileClaimed changed them.
	labelsBefore map[string]event.Labels
	// hashSuffix is added to revision hashes, to imitate an upgraded API server that encodes templates differently.
	hashSuffix string
	// volumesForbidden takes away the right to read PVCs.
	volumesForbidden bool
	say              func(format string, args ...any)
}

func key(kind event.Kind, name string) string { return string(kind) + "/" + name }

// find returns a copy of an object, to be changed and put back, or nil.
func find[T any, P interface {
	*T
	event.Object
}](w *fakeCluster, name string) P {
	found, ok := w.objects[key(P(nil).Kind(), name)].(P)
	if !ok {
		return nil
	}
	clone := *found
	return &clone
}

func all[P event.Object](w *fakeCluster) []P {
	var list []P
	for _, k := range slices.Sorted(maps.Keys(w.objects)) {
		if o, ok := w.objects[k].(P); ok {
			list = append(list, o)
		}
	}
	return list
}

func (w *fakeCluster) ref(namespace, name string) event.Ref {
	w.serial++
	return event.Ref{Namespace: namespace, Name: name, UID: event.UID(name + "#" + strconv.Itoa(w.serial))}
}

func (w *fakeCluster) put(o event.Object) {
	w.version++
	w.objects[key(o.Kind(), o.Identity().Name)] = o
	w.changes = append(w.changes, event.Input{Body: o, Version: w.version})
}

func (w *fakeCluster) remove(o event.Object) {
	delete(w.objects, key(o.Kind(), o.Identity().Name))
	w.changes = append(w.changes, event.Input{Body: &event.Gone{Kind: o.Kind(), Ref: o.Identity()}})
}

// reconcile runs the controllers. A DaemonSet's pod is named for its DaemonSet, node and image.
func (w *fakeCluster) reconcile() {
	w.reconcileDeployments()
	w.reconcilePulls()
	for _, ds := range all[*event.DaemonSet](w) {
		for _, node := range all[*event.Node](w) {
			has := slices.ContainsFunc(all[*event.Pod](w), func(p *event.Pod) bool { return p.DaemonSet == ds.UID && p.Node == node.Name })
			if start := w.newPodState[ds.Name]; !has && ds.WouldSchedule(node) && start != "never" {
				w.put(&event.Pod{
					Ref: w.ref(ds.Namespace, ds.Name+"-"+node.Name+"-"+ds.Images[0]), Node: node.Name,
					Labels:     append(labelsOf("app:"+ds.Name), event.Label{Key: "pod-template-generation", Value: cmp.Or(ds.TemplateGeneration, "0")}),
					Controller: "DaemonSet", DaemonSet: ds.UID, Revision: w.revisionHash(ds), Ready: start == "ready", Unbound: start == "unbound",
				})
			}
		}
	}
}

func (w *fakeCluster) revisionHash(ds *event.DaemonSet) string {
	hash := ds.Template.Digest + w.hashSuffix
	for _, l := range ds.Template.Labels {
		hash += "+" + l.Value
	}
	return hash
}

var errNotFound = &guard.StatusError{Status: http.StatusNotFound, Message: "not found"}

func (w *fakeCluster) admit(action event.Action) error {
	if w.refusedAction == action {
		return &guard.StatusError{Status: http.StatusForbidden, Message: "the webhook says no"}
	}
	return nil
}

func (w *fakeCluster) admitFor(node string) error {
	if w.refusedNode != "" && w.refusedNode != node {
		return nil
	}
	return w.admit(event.PatchNode)
}

func (w *fakeCluster) Node(_ context.Context, name string) (event.NodeCopy, error) {
	if node := find[event.Node](w, name); node != nil {
		return event.NodeCopy{Node: node, Version: w.version}, nil
	}
	return event.NodeCopy{}, errNotFound
}

func (w *fakeCluster) PatchNode(ctx context.Context, from event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	if err := w.admitFor(from.Node.Name); err != nil {
		return event.NodeCopy{}, err
	}
	node := find[event.Node](w, from.Node.Name)
	if node == nil || !node.Marks.Equal(from.Node.Marks) {
		return event.NodeCopy{}, &guard.StatusError{Status: http.StatusConflict, Message: "conflict"}
	}
	to = w.admitPatch(node, to)
	if text := describePatch(node.Marks, to); text != "" {
		w.say("%s: %s", node.Name, text)
	}
	if !node.Marks.WhileClaimed.Equal(to.WhileClaimed) {
		w.relabel(node, to.WhileClaimed)
	}
	node.Marks = to
	w.put(node)
	return w.Node(ctx, node.Name)
}

// describePatch leaves out the taint and the autoscalers' annotations, which the verb "marks" shows.
func describePatch(from, to event.Marks) string {
	var parts []string
	if from.Cordoned != to.Cordoned {
		parts = append(parts, map[bool]string{true: "cordon", false: "uncordon"}[to.Cordoned])
	}
	if !from.Claim.Equal(to.Claim) && (!tracksJobs(from.Claim) && !beginsHooks(to.Claim) || describeClaim(from.Claim) != describeClaim(to.Claim)) {
		parts = append(parts, describeClaim(to.Claim))
	}
	if from.Requested != to.Requested || from.Nvidia != to.Nvidia {
		parts = append(parts, "request taken")
	}
	if to.Agent.To != "" && to.Agent != from.Agent {
		parts = append(parts, "instruct "+to.Agent.To)
	}
	if to.Installed != from.Installed {
		parts = append(parts, "installed "+string(to.Installed))
	}
	if from.KeepOff != to.KeepOff {
		parts = append(parts, map[bool]string{true: "keep off", false: "no longer keep off"}[to.KeepOff])
	}
	if from.ScaleDownValues != to.ScaleDownValues {
		parts = append(parts, "scale-down-disabled="+cmp.Or(to.ScaleDownValues.ClusterAutoscaler, strconv.FormatBool(to.ScaleDownGuards.ClusterAutoscaler)))
	}
	if !from.WhileClaimed.Equal(to.WhileClaimed) {
		parts = append(parts, describeWhileClaimed(to.WhileClaimed))
	}
	if to.Fence != "" {
		parts = append(parts, "fence")
	}
	return strings.Join(parts, ", ")
}

func describeClaim(c *event.Claim) string {
	if c == nil {
		return "release"
	}
	var parts []string
	for _, h := range c.Holders {
		parts = append(parts, fmt.Sprintf("%s by %s%s", h.State, h.Rollout, describeHold(h.Hold)))
	}
	for _, h := range c.Holders {
		if h.Step != nil {
			parts = append(parts, fmt.Sprintf("(attempt %d at %s)", h.Step.Attempt, h.Step.Version))
		}
	}
	for _, h := range c.Abandoned {
		parts = append(parts, "abandoned by "+h.Rollout)
	}
	if c.Cordon != event.CordonOurs {
		parts = append(parts, "(cordon: "+string(c.Cordon)+")")
	}
	return strings.Join(parts, " ")
}

func (w *fakeCluster) Pod(_ context.Context, ref event.Ref) (*event.Pod, error) {
	if pod := find[event.Pod](w, ref.Name); pod != nil {
		return pod, nil
	}
	return nil, errNotFound
}

func (w *fakeCluster) PodsOn(_ context.Context, node string) ([]*event.Pod, error) {
	return slices.DeleteFunc(all[*event.Pod](w), func(p *event.Pod) bool { return p.Node != node || p.Unbound }), nil
}

func (w *fakeCluster) DaemonSet(_ context.Context, ref event.Ref) (*event.DaemonSet, error) {
	if ds := find[event.DaemonSet](w, ref.Name); ds != nil {
		return ds, nil
	}
	return nil, errNotFound
}

func (w *fakeCluster) VolumeOf(_ context.Context, claim event.Ref) (string, bool, error) {
	if w.volumesForbidden {
		return "", false, &guard.StatusError{Status: http.StatusForbidden, Message: "forbidden"}
	}
	return "volume-" + claim.Name, true, nil
}

func (w *fakeCluster) Evict(_ context.Context, ref event.Ref) error {
	pod := find[event.Pod](w, ref.Name)
	pdbs := slices.DeleteFunc(all[*event.Budget](w), func(b *event.Budget) bool { return pod == nil || !b.Selector.Matches(pod.Labels) })
	switch {
	case len(pdbs) == 0 || pod.Pending || len(pdbs) == 1 && pdbs[0].AllowsUnready && !pod.Ready:
	case len(pdbs) > 1:
		return &guard.StatusError{Status: http.StatusInternalServerError, Message: "more than one budget"}
	case len(pdbs) == 1 && pdbs[0].Allowed == 0:
		return &guard.StatusError{Status: http.StatusTooManyRequests, ByPDB: true, Message: "no room in the budget"}
	}
	// An eviction uses up its budget at once.
	defer w.reconcileDeployments()
	return w.removePod(event.Evict, "evict", ref)
}

func (w *fakeCluster) DeletePod(_ context.Context, ref event.Ref) error {
	if pod := find[event.Pod](w, ref.Name); pod != nil && pod.IsPullPod() {
		w.remove(pod)
		return nil
	}
	return w.removePod(event.DeletePod, "delete", ref)
}

func (w *fakeCluster) removePod(action event.Action, verb string, ref event.Ref) error {
	pod := find[event.Pod](w, ref.Name)
	if pod == nil || pod.UID != ref.UID {
		return errNotFound
	}
	if err := w.admit(action); err != nil {
		return err
	}
	w.say("%s: %s %s", pod.Node, verb, pod.Name)
	switch w.onRemoval[pod.Name] {
	case "linger":
		pod.Terminating = true
		w.put(pod)
	case "return":
		w.remove(pod)
		again := *pod
		again.Ref = w.ref(pod.Namespace, pod.Name)
		w.put(&again)
	default:
		w.remove(pod)
	}
	return nil
}

func (w *fakeCluster) Rollout(_ context.Context, name string) (guard.RolloutCopy, error) {
	if r := find[event.Rollout](w, name); r != nil {
		return guard.RolloutCopy{Rollout: r, Version: w.version}, nil
	}
	return guard.RolloutCopy{}, errNotFound
}

func (w *fakeCluster) SetFinalizer(_ context.Context, from guard.RolloutCopy, present bool) (guard.RolloutCopy, error) {
	if err := w.admit(event.AddFinalizer); err != nil {
		return from, err
	}
	r := *from.Rollout
	r.HasFinalizer = present
	w.put(&r)
	if r.Deleting && !present {
		w.say("rollout %s is gone", r.Name)
		w.remove(&r)
	}
	return guard.RolloutCopy{Rollout: &r, Version: w.version}, nil
}
