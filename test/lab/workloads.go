package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload describes a bare pod, or a controller and its pods. Only the name is
// needed. Every pod gets the label app=Name.
type Workload struct {
	// Namespace is created if it is missing. The default is "default".
	Namespace, Name string
	// Image defaults to Name:v1. A pod crash-loops if its image contains "crash",
	// and stays Pending if it contains "unpullable" or "typo", or its name has a capital letter.
	Image string
	// Labels go on the controller and on its pods.
	Labels map[string]string
	// Replicas is for a Deployment, a StatefulSet or a Job. The default is 1.
	Replicas int32
	// Node sets spec.nodeName, which bypasses the scheduler and any cordon.
	Node         string
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	GPUs         int64
	EmptyDir     bool
	Finalizers   []string
	// PVC is the name of a [Volume] that the pods mount.
	PVC string
	// StartDelay is the time from binding to Ready. StopDelay is the time from deletion to a terminal phase, and
	// UnmountDelay the time from then until the pod is gone.
	StartDelay, StopDelay, UnmountDelay time.Duration
	// Manual leaves the pods Pending until [Lab.SetPodState] is called.
	Manual bool
	// Edit changes the template in any other way.
	Edit func(*corev1.PodTemplateSpec)
}

// AddPod creates a pod that no controller owns.
func (l *Lab) AddPod(ctx context.Context, w Workload) error {
	template := w.template()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = w.Name, w.namespace()
	return create(ctx, l, l.Client.CoreV1().Pods(pod.Namespace).Create, pod)
}

// AddDaemonSet creates a DaemonSet with the OnDelete strategy.
func (l *Lab) AddDaemonSet(ctx context.Context, w Workload) error {
	return create(ctx, l, l.Client.AppsV1().DaemonSets(w.namespace()).Create, &appsv1.DaemonSet{
		ObjectMeta: w.meta(),
		Spec: appsv1.DaemonSetSpec{
			Selector:       appSelector(w.Name),
			Template:       w.template(),
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		},
	})
}

// AddDeployment creates a Deployment.
func (l *Lab) AddDeployment(ctx context.Context, w Workload) error {
	return create(ctx, l, l.Client.AppsV1().Deployments(w.namespace()).Create, &appsv1.Deployment{
		ObjectMeta: w.meta(),
		Spec:       appsv1.DeploymentSpec{Replicas: new(cmp.Or(w.Replicas, 1)), Selector: appSelector(w.Name), Template: w.template()},
	})
}

// AddStatefulSet creates a StatefulSet whose pods start in parallel.
func (l *Lab) AddStatefulSet(ctx context.Context, w Workload) error {
	return create(ctx, l, l.Client.AppsV1().StatefulSets(w.namespace()).Create, &appsv1.StatefulSet{
		ObjectMeta: w.meta(),
		Spec: appsv1.StatefulSetSpec{
			Replicas:            new(cmp.Or(w.Replicas, 1)),
			Selector:            appSelector(w.Name),
			Template:            w.template(),
			PodManagementPolicy: appsv1.ParallelPodManagement,
		},
	})
}

// AddJob creates a Job whose pods all run at the same time, until the test ends them.
func (l *Lab) AddJob(ctx context.Context, w Workload) error {
	template := w.template()
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return create(ctx, l, l.Client.BatchV1().Jobs(w.namespace()).Create, &batchv1.Job{
		ObjectMeta: w.meta(),
		Spec:       batchv1.JobSpec{Parallelism: new(cmp.Or(w.Replicas, 1)), Template: template},
	})
}

// EditDeployment changes a Deployment.
func (l *Lab) EditDeployment(ctx context.Context, namespace, name string, edit func(*appsv1.Deployment)) error {
	deployments := l.Client.AppsV1().Deployments(namespace)
	return update(ctx, name, deployments.Get, deployments.Update, edit)
}

// EditDaemonSet changes a DaemonSet.
func (l *Lab) EditDaemonSet(ctx context.Context, namespace, name string, edit func(*appsv1.DaemonSet)) error {
	sets := l.Client.AppsV1().DaemonSets(namespace)
	return update(ctx, name, sets.Get, sets.Update, edit)
}

// SetImage changes the image of a DaemonSet's first container.
func (l *Lab) SetImage(ctx context.Context, namespace, name, image string) error {
	return l.EditDaemonSet(ctx, namespace, name, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.Containers[0].Image = image
	})
}

// WaitDaemonSetsObserved waits until Kubernetes has seen each DaemonSet's spec. Before that, plan cannot name a target.
func (l *Lab) WaitDaemonSetsObserved(ctx context.Context) error {
	return Wait(ctx, func(ctx context.Context) error {
		sets, err := l.Client.AppsV1().DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, set := range sets.Items {
			if set.Status.ObservedGeneration != set.Generation {
				return fmt.Errorf("DaemonSet %s/%s has no status for its spec", set.Namespace, set.Name)
			}
		}
		return nil
	})
}

// AddNamespace creates the namespace unless it exists.
func (l *Lab) AddNamespace(ctx context.Context, name string) error {
	_, err := l.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func create[T metav1.Object](ctx context.Context, l *Lab, post func(context.Context, T, metav1.CreateOptions) (T, error), object T) error {
	if err := l.AddNamespace(ctx, object.GetNamespace()); err != nil {
		return err
	}
	_, err := post(ctx, object, metav1.CreateOptions{})
	return err
}

func appSelector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func (w Workload) namespace() string { return cmp.Or(w.Namespace, metav1.NamespaceDefault) }

func (w Workload) meta() metav1.ObjectMeta {
	labels := map[string]string{"app": w.Name}
	maps.Copy(labels, w.Labels)
	return metav1.ObjectMeta{Namespace: w.namespace(), Name: w.Name, Labels: labels}
}

func (w Workload) template() corev1.PodTemplateSpec {
	container := corev1.Container{Name: "main", Image: cmp.Or(w.Image, w.Name+":v1")}
	if w.GPUs > 0 {
		container.Resources.Limits = corev1.ResourceList{GPU: *resource.NewQuantity(w.GPUs, resource.DecimalSI)}
	}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: w.meta().Labels, Annotations: map[string]string{}, Finalizers: w.Finalizers},
		Spec: corev1.PodSpec{
			Containers:   []corev1.Container{container},
			NodeName:     w.Node,
			NodeSelector: w.NodeSelector,
			Tolerations:  w.Tolerations,
		},
	}
	if w.EmptyDir {
		template.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
	if w.PVC != "" {
		template.Spec.Volumes = append(template.Spec.Volumes, PVCVolume(w.PVC))
	}
	if w.StartDelay > 0 {
		template.Annotations[startAnnotation] = w.StartDelay.String()
	}
	if w.StopDelay > 0 {
		template.Annotations[stopAnnotation] = w.StopDelay.String()
	}
	if w.UnmountDelay > 0 {
		template.Annotations[unmountAnnotation] = w.UnmountDelay.String()
	}
	if w.Manual {
		template.Annotations[manualAnnotation] = "true"
	}
	if w.Edit != nil {
		w.Edit(&template)
	}
	return template
}
