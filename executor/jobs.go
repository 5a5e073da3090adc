package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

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
	job, err := newJob(ref, r, node, jobRequest)
	if err != nil || job == nil {
		return err
	}
	// A Job that admission has unsuspended would run at once, so that has to be known before it exists.
	if err := c.dryRunJob(ctx, job); err != nil {
		return err
	}
	return c.write(ctx, c.createRequest(job), nil)
}

func (c cluster) createRequest(job *batchv1.Job) *rest.Request {
	return c.batch.Post().Namespace(job.Namespace).Resource("jobs").Param("fieldManager", fieldManager).Body(job)
}

// dryRunJob returns an error unless the API server would create the Job with all that makes it safe.
func (c cluster) dryRunJob(ctx context.Context, job *batchv1.Job) error {
	admitted := &batchv1.Job{}
	if err := c.write(ctx, c.createRequest(job).Param("dryRun", metav1.DryRunAll), admitted); err != nil {
		return err
	}
	return refuseAltered(job, admitted)
}

func refuseAltered(wanted, admitted *batchv1.Job) error {
	if fields := slim.AlteredJobFields(wanted, admitted); len(fields) > 0 {
		return &guard.StatusError{Status: http.StatusUnprocessableEntity, Message: "an admission webhook or policy changes the Job's " + strings.Join(fields, ", ")}
	}
	return nil
}

// dryRunResume returns an error unless the Job would run once, on its node. Admission may have changed it
// when it was created, although that dry run passed, or may change it now.
func (c cluster) dryRunResume(ctx context.Context, from guard.JobCopy) error {
	admitted := &batchv1.Job{}
	if err := c.write(ctx, c.resumeRequest(from).Param("dryRun", metav1.DryRunAll), admitted); err != nil {
		return err
	}
	wanted := &batchv1.Job{ObjectMeta: admitted.ObjectMeta}
	if !from.Job.Anywhere {
		wanted.Spec.Template.Spec.NodeName = from.Job.Node.Name
	}
	return refuseAltered(wanted, admitted)
}

// newJob returns nil if the rollout has no such template.
func newJob(ref event.Ref, r guard.RolloutCopy, node *event.Node, jobRequest event.JobRequest) (*batchv1.Job, error) {
	var rollout unstructured.Unstructured
	if err := rollout.UnmarshalJSON(r.JSON); err != nil {
		return nil, err
	}
	template, err := slim.PodTemplate(&rollout, jobRequest)
	if err != nil || template == nil {
		return nil, err
	}
	return slim.NewJob(ref, r.Rollout, node, jobRequest, template), nil
}

func (c cluster) resumeRequest(job guard.JobCopy) *rest.Request {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"resourceVersion":"%d"},"spec":{"suspend":false}}`, job.Job.UID, job.Version)
	return onJob(c.batch.Patch(types.MergePatchType), job.Job.Ref).Param("fieldManager", fieldManager).Body(patch)
}

func (c cluster) ResumeJob(ctx context.Context, from guard.JobCopy) (guard.JobCopy, error) {
	if err := c.dryRunResume(ctx, from); err != nil {
		return guard.JobCopy{}, err
	}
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
	for _, jobRequest := range r.Rollout.Spec.JobRequests() {
		jobRequest.Version = cmp.Or(cmp.Or(r.Rollout.Spec.Version, &event.VersionSpec{}).Version, "v0.0.0")
		job, err := newJob(ref, r, &event.Node{Ref: event.Ref{Name: "dry-run"}}, jobRequest)
		if job != nil {
			err = c.dryRunJob(ctx, job)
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
