package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/lab"
)

const (
	driverNamespace = "gpu"
	driverName      = "driver"
	appNamespace    = "apps"
	appImage        = "app:v1"
	podsPerNode     = 4
	podsPerApp      = 20
	driverStart     = time.Second

	peerUser  = lab.Alice
	floorUser = lab.Bob
)

// fleet is the lab with its nodes and workloads, which every run uses in turn.
type fleet struct {
	*lab.Lab
	tracker *tracker
	nodes   []string
	apps    []string
	// appPods is how many pods the workloads have in all.
	appPods int
	// release numbers the driver's images, and tagSuffix ends the tags of those after the first.
	release   int
	tagSuffix string
	// moreSpec is the lines that the rollout has besides its limits.
	moreSpec string
}

func (f *fleet) image() string {
	if f.release == 1 {
		return driverName + ":v1"
	}
	return fmt.Sprintf("%s:v%d%s", driverName, f.release, f.tagSuffix)
}

func (f *fleet) client(user lab.User) (kubernetes.Interface, error) {
	config := f.Config(user)
	config.ContentType = runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(config)
}

// newFleet gives a lab the driver and no nodes. It watches the lab until ctx ends.
func newFleet(ctx context.Context, l *lab.Lab, root string, driver lab.Workload) (*fleet, error) {
	f := &fleet{Lab: l, release: 1}
	driver.Namespace, driver.Name = driverNamespace, driverName
	for _, step := range []func() error{
		func() error { return l.ApplyFiles(ctx, filepath.Join(root, "deploy/crd")) },
		func() error { return l.GrantRole(ctx, peerUser, "cluster-admin") },
		func() error { return l.GrantRole(ctx, floorUser, "cluster-admin") },
		func() error { return l.AddDaemonSet(ctx, driver) },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	client, err := f.client(lab.Admin)
	if err == nil {
		f.tracker, err = startTracker(ctx, client)
	}
	return f, err
}

// grow adds nodes, and their share of the workload.
func (f *fleet) grow(ctx context.Context, nodes int) error {
	pods := podsPerNode * (nodes - len(f.nodes))
	f.appPods += pods
	for len(f.nodes) < nodes {
		name := fmt.Sprintf("node-%04d", len(f.nodes)+1)
		if err := f.AddNodes(ctx, lab.Node{Name: name}); err != nil {
			return err
		}
		f.nodes = append(f.nodes, name)
	}
	for ; pods > 0; pods -= podsPerApp {
		app := lab.Workload{
			Namespace: appNamespace, Name: fmt.Sprintf("app-%03d", len(f.apps)+1), Image: appImage,
			Replicas: int32(min(pods, podsPerApp)), StartDelay: time.Second / 2, StopDelay: time.Second / 2,
		}
		if err := f.AddDeployment(ctx, app); err != nil {
			return err
		}
		f.apps = append(f.apps, app.Name)
	}
	return f.settle(ctx)
}

func (f *fleet) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	v := f.tracker
	return v.await(ctx, func() bool {
		return v.notServing == 0 && v.serving[f.image()] == len(f.nodes) && v.serving[appImage] == f.appPods
	})
}

// spread deletes the workload's pods, so that the scheduler spreads them again. A run leaves its last nodes empty, which
// would favour whichever upgrader takes empty nodes first.
func (f *fleet) spread(ctx context.Context) error {
	var old []*corev1.Pod
	f.tracker.mu.Lock()
	for _, node := range f.nodes {
		old = append(old, f.tracker.appsOn(node)...)
	}
	f.tracker.mu.Unlock()
	var removals errgroup.Group
	removals.SetLimit(8)
	for _, pod := range old {
		removals.Go(func() error { return f.RemovePod(ctx, pod.Namespace, pod.Name) })
	}
	if err := removals.Wait(); err != nil {
		return err
	}
	err := f.tracker.await(ctx, func() bool {
		for len(old) > 0 && f.tracker.podsOn[old[0].Spec.NodeName][old[0].Name] == nil {
			old = old[1:]
		}
		return len(old) == 0
	})
	if err != nil {
		return err
	}
	return f.settle(ctx)
}

func (v *tracker) appsOn(node string) (pods []*corev1.Pod) {
	for _, pod := range v.podsOn[node] {
		if pod.Namespace == appNamespace {
			pods = append(pods, pod)
		}
	}
	return pods
}

// addPDBs lets each Deployment lose one pod at a time.
func (f *fleet) addPDBs(ctx context.Context) error {
	for _, app := range f.apps {
		if err := f.SetPDB(ctx, lab.PDB{Namespace: appNamespace, App: app, MaxUnavailable: "1"}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) removePDBs(ctx context.Context) error {
	return f.Client.PolicyV1().PodDisruptionBudgets(appNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}
