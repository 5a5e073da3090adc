package witness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/lab"
)

// Cluster is what a witness needs from a cluster. Its clients must have every permission.
type Cluster struct {
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Requests returns rollbook's requests from the audit log, in the order of arrival.
	Requests func(context.Context) (lab.Requests, error)
}

// Witness records what happens in a cluster.
type Witness struct {
	cluster Cluster
	options Options
	began   time.Time
	stop    context.CancelFunc
	running sync.WaitGroup

	nodes, pods, daemonSets, revisions, rollouts, pvcs, volumes, budgets *recorder
	// The cluster may lack the CRDs of these, or get them later.
	nodeBudgets, maintenances *recorder
}

// Start begins to record, until ctx ends or [Witness.Stop] is called. The
// NodeRollout CRD must be installed, and rollbook must run as [lab.Rollbook].
func Start(ctx context.Context, l *lab.Lab, options Options) (*Witness, error) {
	requests := func(ctx context.Context) (lab.Requests, error) { return l.Requests(ctx, lab.Rollbook) }
	return StartOn(ctx, Cluster{l.Client, l.Dynamic, requests}, options)
}

// StartOn is [Start] for any cluster with one etcd. The recording survives a restart of the API server without a gap only if
// the server has no watch cache and has not compacted etcd.
func StartOn(ctx context.Context, cluster Cluster, options Options) (*Witness, error) {
	recorderOf := func(resource schema.GroupVersionResource) *recorder {
		return &recorder{kind: resource.Resource, client: cluster.Dynamic.Resource(resource), live: map[types.UID]record{}}
	}
	w := &Witness{
		cluster:    cluster,
		options:    options,
		began:      time.Now(),
		nodes:      recorderOf(corev1.SchemeGroupVersion.WithResource("nodes")),
		pods:       recorderOf(corev1.SchemeGroupVersion.WithResource("pods")),
		daemonSets: recorderOf(appsv1.SchemeGroupVersion.WithResource("daemonsets")),
		revisions:  recorderOf(appsv1.SchemeGroupVersion.WithResource("controllerrevisions")),
		rollouts:   recorderOf(lab.NodeRollouts),
		pvcs:       recorderOf(corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")),
		volumes:    recorderOf(corev1.SchemeGroupVersion.WithResource("persistentvolumes")),
		budgets:    recorderOf(policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")),

		nodeBudgets:  recorderOf(lab.NodeBudgets),
		maintenances: recorderOf(lab.NodeMaintenances),
	}
	w.nodeBudgets.optional, w.maintenances.optional = true, true
	for _, f := range w.recorders() {
		if err := f.list(ctx, time.Time{}); f.lacksCRD(err) {
			// All kinds share one counter, so a watch from here misses nothing once the CRD is there.
			f.position = w.nodes.position
		} else if err != nil {
			return nil, fmt.Errorf("start the witness: %w", err)
		}
	}
	ctx, w.stop = context.WithCancel(ctx)
	for _, f := range w.recorders() {
		w.running.Go(func() { f.watchForever(ctx) })
	}
	return w, nil
}

func (w *Witness) recorders() []*recorder {
	return []*recorder{w.nodes, w.pods, w.daemonSets, w.revisions, w.rollouts, w.pvcs, w.volumes, w.budgets, w.nodeBudgets, w.maintenances}
}

// Stop ends the recording. [Witness.Report] cannot be called afterwards.
func (w *Witness) Stop() {
	w.stop()
	w.running.Wait()
}

// Report checks everything that happened before the call. It can be called at any time, and more than once. If the API server
// is down, it waits for it.
func (w *Witness) Report(ctx context.Context) (Report, error) {
	h, err := w.History(ctx)
	if err != nil {
		return Report{}, err
	}
	return h.check(w.options), nil
}

// History returns everything that happened before the call, cut at one revision
// for all kinds.
func (w *Witness) History(ctx context.Context) (History, error) {
	var h History
	var upTo int64
	err := lab.Wait(ctx, func(ctx context.Context) (err error) {
		upTo, err = w.catchUp(ctx)
		return err
	})
	if err != nil {
		return h, fmt.Errorf("the witness could not catch up: %w", err)
	}
	var errs [10]error
	h.Nodes, errs[0] = versions[corev1.Node](w.nodes, upTo, &h)
	h.Pods, errs[1] = versions[corev1.Pod](w.pods, upTo, &h)
	h.DaemonSets, errs[2] = versions[appsv1.DaemonSet](w.daemonSets, upTo, &h)
	h.Revisions, errs[3] = versions[appsv1.ControllerRevision](w.revisions, upTo, &h)
	h.Rollouts, errs[4] = versions[Rollout](w.rollouts, upTo, &h)
	h.PVCs, errs[5] = versions[corev1.PersistentVolumeClaim](w.pvcs, upTo, &h)
	h.Volumes, errs[6] = versions[corev1.PersistentVolume](w.volumes, upTo, &h)
	h.Budgets, errs[7] = versions[policyv1.PodDisruptionBudget](w.budgets, upTo, &h)
	h.NodeBudgets, errs[8] = versions[NodeBudget](w.nodeBudgets, upTo, &h)
	h.Maintenances, errs[9] = versions[NodeMaintenance](w.maintenances, upTo, &h)
	if err := errors.Join(errs[:]...); err != nil {
		return h, err
	}
	h.Pods = slices.DeleteFunc(h.Pods, func(v Version[*corev1.Pod]) bool { return v.Object.Spec.SchedulerName == markerName })
	requests, err := w.cluster.Requests(ctx)
	if err != nil {
		return h, err
	}
	h.attribute(requests, w.began)
	return h, nil
}

// markerName is a scheduler that does not exist, so the marker is never bound.
const markerName = "witness-marker"

// catchUp waits until every recorder has reached the present, and returns that revision. Pods change too fast to compare them
// with a list, so it creates a marker pod and waits for the watch to deliver it. rollbook would see a marker of any other kind,
// so those are compared with a consistent list. That comparison misses only an object that was both created and deleted after
// the last event seen.
func (w *Witness) catchUp(ctx context.Context) (int64, error) {
	pods := w.cluster.Client.CoreV1().Pods(metav1.NamespaceSystem)
	marker, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: markerName + "-"},
		Spec:       corev1.PodSpec{SchedulerName: markerName, Containers: []corev1.Container{{Name: "none", Image: "none"}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return 0, err
	}
	if err := pods.Delete(ctx, marker.Name, *metav1.NewDeleteOptions(0)); err != nil {
		return 0, err
	}
	upTo := revisionOf(marker.ResourceVersion)
	for _, f := range w.recorders() {
		check := func(context.Context) error { return f.hasReachedRevision(upTo) }
		if f != w.pods {
			list, err := f.client.List(ctx, metav1.ListOptions{})
			if f.lacksCRD(err) {
				continue
			} else if err != nil {
				return 0, err
			}
			check = func(context.Context) error { return f.matchesList(list) }
		}
		if err := lab.Wait(ctx, check); err != nil {
			return 0, err
		}
	}
	return upTo, nil
}
