package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/lab"
)

const (
	podsPerJob       = 20
	podsPerNamespace = 1000
	churnRequests    = 32
)

// measureLabChurn has a lab of its own, because it leaves the cluster full of its objects.
func (b *bench) measureLabChurn(ctx context.Context) (err error) {
	l, err := lab.Start(ctx, lab.Options{Progress: b.progress, WatchCache: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	load, err := b.newChurnLoad(ctx, l)
	if err != nil {
		return err
	}
	return b.measureChurn(ctx, churnCluster{
		row: rowChurn, title: "Churn in the lab: ", kubeconfig: l.Kubeconfig(lab.Rollbook), node: load.nodes[0], load: load.run, readsPast: true,
	})
}

// newChurnLoad gives the lab its nodes, and a rollout that has nothing to do.
func (b *bench) newChurnLoad(ctx context.Context, l *lab.Lab) (*churnLoad, error) {
	// The fleet's watches are needed only until it has settled, and would take CPU time from the load.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f, err := newFleet(ctx, l, b.root, lab.Workload{StartDelay: driverStart})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(f.grow(ctx, b.nodes), f.Apply(ctx, fmt.Appendf(nil, rolloutManifest, driverNamespace, driverName, b.parallel, f.moreSpec))); err != nil {
		return nil, err
	}
	l.StopSchedulerAndKubelets()
	load := &churnLoad{fleet: f, rate: b.churnRate, live: b.churnPods}
	load.client, err = f.client(lab.Admin)
	return load, err
}

// churnLoad makes pods as a CI system does: no name, UID, owner or namespace is ever used again. It does the work
// of the scheduler, the Job controller and the kubelets itself, which leaves more of the cores to the API server.
type churnLoad struct {
	*fleet
	client kubernetes.Interface
	// rate is in pods a second. live is how many exist at a time.
	rate, live int
}

// run makes pods until ctx ends. If the cluster cannot keep up, the rate falls and the number of pods stays the same.
func (c *churnLoad) run(ctx context.Context, replaced *atomic.Int64) error {
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(churnRequests)
	requests.Go(func() error { return c.generate(ctx, requests, replaced) })
	return requests.Wait()
}

func (c *churnLoad) generate(ctx context.Context, requests *errgroup.Group, replaced *atomic.Int64) (err error) {
	var namespace string
	var job *batchv1.Job
	running := make(chan *corev1.Pod, c.live+churnRequests)
	began := time.Now()
	for i := 0; ; i++ {
		if err := pace(ctx, began, i, c.rate); err != nil {
			return err
		}
		if i%podsPerNamespace == 0 {
			if namespace, err = c.nextNamespace(ctx, i/podsPerNamespace); err != nil {
				return err
			}
		}
		if i%podsPerJob == 0 {
			if job, err = c.addJob(ctx, namespace); err != nil {
				return err
			}
		}
		owner := job
		requests.Go(func() error {
			pod, err := c.startPod(ctx, owner)
			if err != nil {
				return err
			}
			if running <- pod; i < c.live {
				return nil
			}
			defer replaced.Add(1)
			oldest := <-running
			return c.client.CoreV1().Pods(oldest.Namespace).Delete(ctx, oldest.Name, *metav1.NewDeleteOptions(0))
		})
	}
}

// nextNamespace adds a namespace with a PDB and a DaemonSet, and deletes an earlier one whose pods are gone.
func (c *churnLoad) nextNamespace(ctx context.Context, number int) (string, error) {
	nameOf := func(number int) string { return fmt.Sprintf("ci-%06d", number) }
	if old := number - c.live/podsPerNamespace - 3; old >= 0 {
		if err := c.client.CoreV1().Namespaces().Delete(ctx, nameOf(old), metav1.DeleteOptions{}); err != nil {
			return "", err
		}
	}
	name := nameOf(number)
	if err := c.AddDaemonSet(ctx, lab.Workload{Namespace: name, Name: "cache", NodeSelector: map[string]string{corev1.LabelHostname: c.nodes[0]}}); err != nil {
		return "", err
	}
	_, err := c.client.PolicyV1().PodDisruptionBudgets(name).Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "cache"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cache"}}, MinAvailable: new(intstr.FromInt32(1)),
		},
	}, metav1.CreateOptions{})
	return name, err
}

func (c *churnLoad) addJob(ctx context.Context, namespace string) (*batchv1.Job, error) {
	return c.client.BatchV1().Jobs(namespace).Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "build-" + rand.String(10)},
		Spec: batchv1.JobSpec{
			ManagedBy: new("rollbook.dev/bench"),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.kubernetes.io/name": "build", "app.kubernetes.io/managed-by": "ci"}},
				Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "build:v1"}}},
			},
		},
	}, metav1.CreateOptions{})
}

// startPod creates a bound pod and makes it Ready. It has the labels of its Job's template, and one of its own.
func (c *churnLoad) startPod(ctx context.Context, job *batchv1.Job) (*corev1.Pod, error) {
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Spec.NodeName = job.Name+"-"+rand.String(8), c.nodes[rand.Intn(len(c.nodes))]
	pod.Labels["ci.example.com/task"] = uuid.NewString()
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	pods := c.client.CoreV1().Pods(job.Namespace)
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	return pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}
