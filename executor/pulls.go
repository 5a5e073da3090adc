package executor

import (
	"context"
	"errors"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/slim"
)

func (c cluster) CreatePullPod(ctx context.Context, ref event.Ref, r guard.RolloutCopy, node event.Ref, request event.PullRequest) error {
	spec, err := c.specToPull(ctx, r, request)
	if err != nil {
		return err
	}
	pod := slim.NewPullPod(ref, r.Rollout.Ref, node.Name, spec)
	return c.write(ctx, c.core.Post().Namespace(ref.Namespace).Resource("pods").Param("fieldManager", fieldManager).Body(pod), nil)
}

// specToPull returns the pod spec whose images the request asks for. The journal has neither its pull secrets nor all its images.
func (c cluster) specToPull(ctx context.Context, r guard.RolloutCopy, request event.PullRequest) (*corev1.PodSpec, error) {
	if request.DaemonSet.Name == "" {
		step := event.JobRequest{Version: request.Version}
		if r.Rollout.Spec.JobTemplate(step) != request.Template {
			return nil, guard.ErrTemplateChanged
		}
		job, err := newJob(event.Ref{}, r, &event.Node{}, step)
		if err != nil {
			return nil, err
		}
		return &job.Spec.Template.Spec, nil
	}
	ds, err := c.daemonSet(ctx, request.DaemonSet)
	answer, _ := errors.AsType[*guard.StatusError](err)
	if answer != nil && answer.Status == http.StatusNotFound || err == nil && slim.DaemonSet(ds).Template.Digest != request.Template {
		return nil, guard.ErrTemplateChanged
	}
	return &ds.Spec.Template.Spec, err
}

func (c cluster) daemonSet(ctx context.Context, ref event.Ref) (*appsv1.DaemonSet, error) {
	ds := &appsv1.DaemonSet{}
	return ds, do(ctx, c.apps.Get().Namespace(ref.Namespace).Resource("daemonsets").Name(ref.Name), ds)
}
