package sentinel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/rollbook/rollbook/internal/apiserver"
)

// Options are all required.
type Options struct {
	Cluster    *rest.Config
	File, Node string
	Interval   time.Duration
	Log        *slog.Logger
}

type sentinel struct {
	Options
	nodes coreclient.NodeInterface
	// synced is the file as the Node was last known to reflect it. It is nil at the start and after a failure.
	synced *file
	// last is kept here too, because the Node has no record of a verdict that needed no write.
	last verdict
}

var errNoBootID = errors.New("has no boot ID in its status; the request waits for the kubelet to report one")

// Run keeps the annotation up to date until ctx ends. It returns an error only if its first check finds a wrong
// setup. Later problems are logged and tried again, refusals too: an API server that is starting refuses everyone.
func Run(ctx context.Context, o Options) error {
	client, err := coreclient.NewForConfig(o.Cluster)
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w; name another with --kubeconfig", err)
	}
	s := &sentinel{Options: o, nodes: client.Nodes()}
	ticker := time.NewTicker(o.Interval)
	defer ticker.Stop()
	logged := ""
	for first := true; ; first = false {
		switch err := s.check(ctx); {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			if first || logged != "" {
				o.Log.Info("watching the file", "file", o.File, "node", o.Node, "interval", o.Interval)
			}
			logged = ""
		case first && !isTransient(err):
			return err
		case err.Error() != logged:
			logged = err.Error()
			o.Log.Warn("cannot update the node, and will keep trying", "error", logged)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// isTransient is true of what is usual just after a boot, when the API server may be starting too.
func isTransient(err error) bool {
	_, unreachable := errors.AsType[apiserver.Unreachable](err)
	return unreachable || errors.Is(err, errNoBootID) || apierrors.IsConflict(err)
}

func (s *sentinel) check(ctx context.Context) error {
	f, err := readFile(s.File)
	if err != nil {
		return err
	}
	unchanged := s.synced != nil && *s.synced == f
	if unchanged && !f.exists {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	s.synced = nil
	// The cache may lag behind the sentinel's own write, so it serves only the reads that are repeated anyway.
	var read metav1.GetOptions
	if unchanged {
		read.ResourceVersion = "0"
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := s.nodes.Get(ctx, s.Node, read)
		if err != nil {
			return err
		}
		read = metav1.GetOptions{}
		return s.update(ctx, node, f)
	})
	if err != nil {
		return s.explain(err)
	}
	s.synced = &f
	return nil
}

func (s *sentinel) update(ctx context.Context, node *corev1.Node, f file) error {
	has, bootID := readAnnotation(node), node.Status.NodeInfo.BootID
	if !f.exists {
		s.last = verdict{}
		if has.byOthers && has.value != stale {
			return nil
		}
		return s.logWrite(removeAnnotation(ctx, s.nodes, node), "removed the annotation, because the file is gone")
	}
	if bootID == "" {
		return errNoBootID
	}
	if s.last == (verdict{}) {
		s.last = has.written
	}
	s.last = valueFor(f, bootID, s.last)
	switch {
	case has.value == s.last.value, has.byOthers && has.asksIn(bootID):
		return nil
	case s.last.value == stale:
		return s.logWrite(writeAnnotation(ctx, s.nodes, node, s.last), "the file is from an earlier boot; remove it, or touch it to ask again")
	}
	return s.logWrite(writeAnnotation(ctx, s.nodes, node, s.last), "asked for a reboot")
}

func (s *sentinel) logWrite(err error, message string) error {
	if err == nil {
		s.Log.Info(message, "file", s.File, "node", s.Node)
	}
	return err
}

func (s *sentinel) explain(err error) error {
	switch {
	case errors.Is(err, errNoBootID):
		return fmt.Errorf("node %s %w", s.Node, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the cluster has no node %s; give --node a name from kubectl get nodes", s.Node)
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		return fmt.Errorf("the cluster refused: %w; the sentinel needs get and patch on node %s, as the chart's sentinel.enabled grants", err, s.Node)
	case apierrors.IsConflict(err):
		return fmt.Errorf("node %s keeps changing: %w", s.Node, err)
	}
	return apiserver.Explain(s.Cluster.Host, err)
}
