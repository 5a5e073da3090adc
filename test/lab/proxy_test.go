package lab_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func throughProxy(t *testing.T, l *lab.Lab, seed uint64) (*lab.Proxy, typedcorev1.CoreV1Interface) {
	t.Helper()
	proxy, err := l.StartProxy(seed)
	require.NoError(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", proxy.Kubeconfig(lab.Rollbook))
	require.NoError(t, err)
	config.QPS = -1
	return proxy, kubernetes.NewForConfigOrDie(config).CoreV1()
}

func addNode(t *testing.T, client typedcorev1.CoreV1Interface, name string) error {
	_, err := client.Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func TestARequestReachesTheServerEvenIfItsClientSawAnError(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	proxy, client := throughProxy(t, l, 1)

	proxy.Set(lab.Faults{DropReply: 1})
	require.Error(t, addNode(t, client, "dropped"))
	_, err := l.Node(ctx, "dropped")
	require.NoError(t, err)

	codes := make(chan int, 1)
	proxy.Set(lab.Faults{
		Before:   func(lab.Call) lab.Fault { return lab.DeliverLate },
		After:    func(_ lab.Call, code int) { codes <- code },
		Duration: 300 * time.Millisecond,
	})
	require.Error(t, addNode(t, client, "late"))
	require.NoError(t, proxy.WaitIdle(ctx))
	require.Equal(t, http.StatusCreated, <-codes)

	proxy.Set(lab.Faults{Delay: 1, Duration: 100 * time.Millisecond})
	require.NoError(t, addNode(t, client, "delayed"))

	requests, err := l.Requests(ctx, lab.Rollbook)
	require.NoError(t, err)
	require.Len(t, requests.Where(lab.Request.Accepted), 3)
	require.GreaterOrEqual(t, requests[1].ProxyDelay, 300*time.Millisecond)
	require.GreaterOrEqual(t, requests[2].ProxyDelay, 100*time.Millisecond)
}

func TestWatchesAreCutAndExpired(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	proxy, client := throughProxy(t, l, 1)
	events := func() <-chan watch.Event {
		w, err := client.Nodes().Watch(ctx, metav1.ListOptions{})
		require.NoError(t, err)
		t.Cleanup(w.Stop)
		return w.ResultChan()
	}
	untilClosed := func(events <-chan watch.Event) {
		for event := range events {
			t.Log(event.Type)
		}
	}

	open := events()
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "a"}))
	require.Equal(t, watch.Added, (<-open).Type)
	proxy.CutWatches()
	untilClosed(open)

	proxy.Set(lab.Faults{CutWatch: 1, Duration: 500 * time.Millisecond})
	untilClosed(events())

	proxy.Set(lab.Faults{Expire: 1})
	require.True(t, apierrors.IsResourceExpired(apierrors.FromObject((<-events()).Object)))
}

func TestTheSameSeedThrottlesTheSameRequests(t *testing.T) {
	l := labtest.New(t)
	pattern := func(seed uint64) (throttled [32]bool) {
		proxy, client := throughProxy(t, l, seed)
		proxy.Set(lab.Faults{Throttle: 0.5, Only: func(call lab.Call) bool { return call == lab.Call{Verb: "list", Resource: "nodes"} }})
		for i := range throttled {
			throttled[i] = apierrors.IsTooManyRequests(client.RESTClient().Get().Resource("nodes").MaxRetries(0).Do(t.Context()).Error())
		}
		require.Positive(t, proxy.Injected(lab.Throttle))
		return throttled
	}
	first := pattern(7)
	require.Equal(t, first, pattern(7))
	require.NotEqual(t, first, pattern(8))
}
