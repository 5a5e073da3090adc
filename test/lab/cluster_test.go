package lab_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m) }

func waitForPod(t *testing.T, l *lab.Lab, app, node string, want func(*corev1.Pod) bool) *corev1.Pod {
	t.Helper()
	var pod *corev1.Pod
	require.NoError(t, lab.Wait(t.Context(), func(ctx context.Context) (err error) {
		if pod, err = l.PodOn(ctx, "default", app, node); err == nil && !want(pod) {
			return fmt.Errorf("pod %s has status %+v", pod.Name, pod.Status)
		}
		return err
	}))
	return pod
}

func waitingFor(reason string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		statuses := pod.Status.ContainerStatuses
		return len(statuses) == 1 && statuses[0].State.Waiting != nil && statuses[0].State.Waiting.Reason == reason
	}
}

func TestPodsBehaveAsTheirTemplateSays(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "a", GPUs: 1}))
	began := time.Now()
	for _, w := range []lab.Workload{
		{Name: "slow", GPUs: 1, StartDelay: 500 * time.Millisecond, StopDelay: time.Hour},
		{Name: "held", Finalizers: []string{"example.com/hold"}},
		{Name: "crash"}, {Name: "unpullable"}, {Name: "manual", Manual: true},
	} {
		require.NoError(t, l.AddPod(ctx, w))
	}
	waitForPod(t, l, "slow", "a", lab.IsReady)
	require.GreaterOrEqual(t, time.Since(began), 500*time.Millisecond)
	waitForPod(t, l, "crash", "a", waitingFor("CrashLoopBackOff"))
	waitForPod(t, l, "unpullable", "a", waitingFor("ImagePullBackOff"))

	waitForPod(t, l, "manual", "a", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending })
	require.NoError(t, l.SetPodState(ctx, "default", "manual", lab.PodState{Ready: true, Restarts: 2}))
	require.EqualValues(t, 2, waitForPod(t, l, "manual", "a", lab.IsReady).Status.ContainerStatuses[0].RestartCount)
	require.NoError(t, l.SetPodState(ctx, "default", "manual", lab.PodState{Succeeded: true}))
	ended := waitForPod(t, l, "manual", "a", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	require.EqualValues(t, 2, ended.Status.ContainerStatuses[0].RestartCount)

	_, err := l.Kubectl(ctx, "delete", "pod", "slow", "held", "--wait=false")
	require.NoError(t, err)
	waitForPod(t, l, "held", "a", func(pod *corev1.Pod) bool { return *pod.DeletionGracePeriodSeconds == 0 })
	waitForPod(t, l, "slow", "a", func(pod *corev1.Pod) bool { return *pod.DeletionGracePeriodSeconds > 0 })
}

func TestANodeGoesNotReadyAndComesBack(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.AddNodes(ctx, lab.Nodes(2, lab.Node{})...))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Name: "driver"}))
	require.NoError(t, l.WaitReady(ctx, "default", "driver", 2))

	require.NoError(t, l.SetNodeReady(ctx, "node-01", false))
	require.NoError(t, lab.Wait(ctx, func(ctx context.Context) error {
		node, err := l.Node(ctx, "node-01")
		if err == nil && len(node.Spec.Taints) == 0 {
			return errors.New("no taint")
		}
		return err
	}))
	require.NoError(t, l.SetNodeReady(ctx, "node-01", true))
	require.NoError(t, l.DeleteNode(ctx, "node-02"))
	require.NoError(t, l.WaitReady(ctx, "default", "driver", 1))
}

func TestTheAuditLogHasEvictionsAndDeletions(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "a"}))
	require.NoError(t, l.AddStatefulSet(ctx, lab.Workload{Name: "db"}))
	pod := waitForPod(t, l, "db", "a", lab.IsReady)
	require.NoError(t, l.SetPDB(ctx, lab.PDB{App: "db", MinAvailable: "1"}))

	pods := kubernetes.NewForConfigOrDie(l.Config(lab.Rollbook)).CoreV1().Pods("default")
	precondition := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	err := pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, DeleteOptions: precondition})
	require.True(t, apierrors.IsTooManyRequests(err), err)
	require.NoError(t, pods.Delete(ctx, pod.Name, *precondition))
	waitForPod(t, l, "db", "a", func(next *corev1.Pod) bool { return next.UID != pod.UID && lab.IsReady(next) })

	requests, err := l.Requests(ctx, lab.Rollbook)
	require.NoError(t, err)
	require.Len(t, requests, 2)
	eviction, deletion := requests[0], requests[1]
	require.True(t, eviction.Evicts())
	require.Equal(t, 429, eviction.Code)
	require.Equal(t, pod.UID, eviction.PreconditionUID)
	require.Equal(t, lab.Call{Verb: "delete", Resource: "pods", Namespace: "default", Name: "db-0"}, deletion.Call)
	require.True(t, deletion.Accepted())
	require.Equal(t, pod.UID, deletion.PreconditionUID)
	require.Equal(t, pod.UID, deletion.UID)
}

func TestGrantReplacesAUsersRights(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	mayList := func(user lab.User) bool {
		_, err := kubernetes.NewForConfigOrDie(l.Config(user)).CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		require.True(t, err == nil || apierrors.IsForbidden(err), err)
		return err == nil
	}
	require.True(t, mayList(lab.Rollbook))
	require.False(t, mayList(lab.Alice))

	require.NoError(t, l.Grant(ctx, lab.Rollbook))
	require.NoError(t, l.Grant(ctx, lab.Alice, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}))
	require.False(t, mayList(lab.Rollbook))
	require.True(t, mayList(lab.Alice))

	require.NoError(t, l.Reset(ctx))
	require.True(t, mayList(lab.Rollbook))
	require.False(t, mayList(lab.Alice))
}

func TestResetRemovesWhatATestMade(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.ApplyFiles(ctx, "testdata/crd.yaml"))
	require.NoError(t, l.Apply(ctx, []byte(rolloutWithFinalizer)))
	require.NoError(t, l.AddNodes(ctx, lab.Nodes(12, lab.Node{})...))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver", StopDelay: time.Hour}))
	require.NoError(t, l.AddDeployment(ctx, lab.Workload{Name: "web", Replicas: 24, Finalizers: []string{"example.com/hold"}}))
	require.NoError(t, l.SetPDB(ctx, lab.PDB{App: "web", MaxUnavailable: "0"}))
	require.NoError(t, l.WaitReady(ctx, "gpu", "driver", 12))
	require.NoError(t, l.WaitReady(ctx, "default", "web", 24))

	began := time.Now()
	require.NoError(t, l.Reset(ctx))
	t.Logf("Reset took %s", time.Since(began))
	left, err := l.Kubectl(ctx, "get", "--all-namespaces", "--output=name", "noderollouts,nodes,pods,ds,deploy,rs,pdb,controllerrevisions")
	require.NoError(t, err)
	require.Empty(t, left)
}

const rolloutWithFinalizer = `
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: held, finalizers: [example.com/hold]}
`

func TestAChildGetsTheLabsKubeconfigAndItsLogIsKept(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	script := filepath.Join(t.TempDir(), "rollbook")
	require.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\necho \"$KUBECONFIG\"\n[ \"$1\" = run ] && exec sleep 600\nexit 2\n"), 0o700))
	t.Setenv("ROLLBOOK_BIN", script)
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "the-users-own"))

	result, err := l.RunRollbook(ctx, "status")
	require.NoError(t, err)
	require.Equal(t, lab.Result{Stdout: l.Kubeconfig(lab.Admin) + "\n", Code: 2}, result)

	child, err := l.StartRollbook(ctx, "run")
	require.NoError(t, err)
	require.NoError(t, child.WaitUntil(ctx, func(context.Context) error {
		if log := child.Log(); log != l.Kubeconfig(lab.Rollbook)+"\n" {
			return fmt.Errorf("the log is %q", log)
		}
		return nil
	}))
	code, err := child.Terminate(ctx)
	require.NoError(t, err)
	require.Equal(t, -1, code)
	require.ErrorContains(t, child.WaitUntil(ctx, func(context.Context) error { return errors.New("never") }), "rollbook ended")
}
