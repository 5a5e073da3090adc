package executor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/slim"
)

func jobCopy(job *batchv1.Job, err error) (guard.JobCopy, error) {
	if err != nil {
		return guard.JobCopy{}, err
	}
	return guard.JobCopy{Job: slim.Job(job), Version: slim.Version(job)}, nil
}

func onJob(request *rest.Request, ref event.Ref) *rest.Request {
	return request.Namespace(ref.Namespace).Resource("jobs").Name(ref.Name)
}

func (c cluster) Job(ctx context.Context, ref event.Ref) (guard.JobCopy, error) {
	job := &batchv1.Job{}
	return jobCopy(job, do(ctx, onJob(c.batch.Get(), ref), job))
}

func (c cluster) CreateJob(ctx context.Context, ref event.Ref, r guard.RolloutCopy, node *event.Node, jobRequest event.JobRequest) error {
	request, err := c.createRequest(ref, r, node, jobRequest)
	if err != nil || request == nil {
		return err
	}
	return c.write(ctx, request, nil)
}

// createRequest builds the request that creates a Job. It returns nil if the rollout has no such template.
func (c cluster) createRequest(ref event.Ref, r guard.RolloutCopy, node *event.Node, jobRequest event.JobRequest) (*rest.Request, error) {
	var rollout unstructured.Unstructured
	if err := rollout.UnmarshalJSON(r.JSON); err != nil {
		return nil, err
	}
	template, err := slim.PodTemplate(&rollout, jobRequest.Validation)
	if err != nil || template == nil {
		return nil, err
	}
	job := slim.NewJob(ref, r.Rollout.Ref, node, jobRequest, template)
	return c.batch.Post().Namespace(ref.Namespace).Resource("jobs").Param("fieldManager", fieldManager).Body(job), nil
}

func (c cluster) resumeRequest(job guard.JobCopy) *rest.Request {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"resourceVersion":"%d"},"spec":{"suspend":false}}`, job.Job.UID, job.Version)
	return onJob(c.batch.Patch(types.MergePatchType), job.Job.Ref).Param("fieldManager", fieldManager).Body(patch)
}

func (c cluster) ResumeJob(ctx context.Context, from guard.JobCopy) (guard.JobCopy, error) {
	job := &batchv1.Job{}
	resumed, err := jobCopy(job, c.write(ctx, c.resumeRequest(from), job))
	if err == nil && (resumed.Job == nil || resumed.Job.Unstarted) {
		return resumed, &guard.StatusError{Status: http.StatusUnprocessableEntity, Message: "an admission webhook or policy keeps the Job suspended"}
	}
	return resumed, err
}

func (c cluster) DeleteJob(ctx context.Context, ref event.Ref) error {
	options := uidPrecondition(ref)
	options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	return c.write(ctx, onJob(c.batch.Delete(), ref).Body(options), nil)
}

// CheckJobs creates each Job as a dry run. It then tests the permissions to get, patch and delete
// on a Job that does not exist, where NotFound means that the request was allowed.
func (c cluster) CheckJobs(ctx context.Context, r guard.RolloutCopy) error {
	ref := event.Ref{Namespace: c.namespace, Name: "rollbook-dry-run", UID: "none"}
	jobRequest := event.JobRequest{Version: "v0.0.0"}
	if v := r.Rollout.Spec.Version; v != nil && v.Version != "" {
		jobRequest.Version = v.Version
	}
	for _, jobRequest.Validation = range []bool{false, true} {
		request, err := c.createRequest(ref, r, &event.Node{Ref: event.Ref{Name: "dry-run"}}, jobRequest)
		if request != nil {
			err = c.write(ctx, request.Param("dryRun", metav1.DryRunAll), nil)
		}
		if err != nil {
			return err
		}
	}
	for _, request := range []*rest.Request{
		onJob(c.batch.Get(), ref),
		c.resumeRequest(guard.JobCopy{Job: &event.Job{Ref: ref}, Version: 1}).Param("dryRun", metav1.DryRunAll),
		onJob(c.batch.Delete(), ref).Param("dryRun", metav1.DryRunAll),
	} {
		err := c.write(ctx, request, nil)
		if answer, ok := errors.AsType[*guard.StatusError](err); err != nil && (!ok || answer.Status != http.StatusNotFound) {
			return err
		}
	}
	return nil
}
