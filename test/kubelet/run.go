package kubelet

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/lab"
)

// Cluster is the part of a scenario that depends on the kind of cluster. Its methods may return
// before they take effect.
type Cluster interface {
	// Container returns the image and command for a [Healthy], [ExitsZero], [Crashing] or [MissingImage] pod.
	Container(Pod) corev1.Container
	HardReboot(ctx context.Context, node string) error
	ShutDown(ctx context.Context, node string) error
	PowerOn(ctx context.Context, node string) error
}

// Run performs a scenario's steps on a Ready node, and returns an error unless it observes the expected changes.
// It creates the pod in the namespace default, and removes it afterwards.
func Run(ctx context.Context, client kubernetes.Interface, cluster Cluster, node string, s Scenario) (err error) {
	p := runner{client: client, cluster: cluster, node: node, kind: s.Pod, name: "kubelet-" + rand.String(5)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := record(ctx, client, node, p.name, p.volume().InUseName())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.cleanUp(context.WithoutCancel(ctx))) }()
	for i, step := range s.Steps {
		err := p.do(ctx, step.Do)
		if err == nil {
			err = host.Wait(ctx, func(context.Context) error { return s.checkSteps(i+1, r.states()) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", step.Do, err)
		}
	}
	return nil
}

type runner struct {
	client     kubernetes.Interface
	cluster    Cluster
	kind       Pod
	node, name string
}

func (p runner) volume() lab.Volume { return lab.Volume{Name: p.name} }

func (p runner) do(ctx context.Context, action Action) error {
	switch action {
	case Create:
		return p.create(ctx)
	case Evict:
		return p.client.CoreV1().Pods(metav1.NamespaceDefault).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: p.name}})
	case HardReboot:
		return p.cluster.HardReboot(ctx, p.node)
	case ShutDown:
		return p.cluster.ShutDown(ctx, p.node)
	case PowerOn:
		return p.cluster.PowerOn(ctx, p.node)
	}
	return errors.New("no such action")
}

func (p runner) create(ctx context.Context) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: p.name}, Spec: corev1.PodSpec{NodeName: p.node}}
	container := p.cluster.Container(Healthy)
	switch p.kind {
	case ExitsZero, Crashing, MissingImage:
		container = p.cluster.Container(p.kind)
	case InvalidImage:
		container.Image = "UPPER-CASE/IS-INVALID:v1"
	case TooLarge:
		container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1000")}
	case WithVolume:
		if err := p.volume().Create(ctx, p.client); err != nil {
			return err
		}
		pod.Spec.Volumes = []corev1.Volume{lab.PVCVolume(p.name)}
		// A kubelet ignores a volume that no container mounts.
		container.VolumeMounts = []corev1.VolumeMount{{Name: p.name, MountPath: "/data"}}
	}
	container.Name = "main"
	pod.Spec.Containers = []corev1.Container{container}
	if p.kind == PullPod {
		pod.Spec = slim.NewPullPod(event.Ref{}, event.Ref{}, p.node, &pod.Spec).Spec
	}
	_, err := p.client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
	return err
}

func (p runner) cleanUp(ctx context.Context) error {
	core, now, named := p.client.CoreV1(), *metav1.NewDeleteOptions(0), byName(p.name)
	return errors.Join(
		core.Pods(metav1.NamespaceDefault).DeleteCollection(ctx, now, named),
		core.PersistentVolumeClaims(metav1.NamespaceDefault).DeleteCollection(ctx, now, named),
		core.PersistentVolumes().DeleteCollection(ctx, now, named),
	)
}
