package audit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// pull has a pull pod created on a1, which then reports the outcome.
func (s *scenario) pull(request event.PullRequest, outcome event.Pull) event.Pod {
	p := event.Pod{Ref: ref("gpu", fmt.Sprint(event.PullPodPrefix, s.last.Sequence)), Node: "a1", Controller: event.PullPodController, Pull: outcome}
	s.emit(&event.Command{Action: event.CreatePullPod, Rollout: "os", Node: s.nodes["a1"].Ref, Object: p.Ref, Pull: &request}, new(p))
	return p
}

// createPrepareJob leaves a suspended Job on a1, which the journal has yet to record.
func (s *scenario) createPrepareJob() event.Job {
	job := event.Job{Ref: ref("rollbook", "rollbook-task"), Node: s.nodes["a1"].Ref, Unstarted: true, Prepares: true}
	request := &event.JobRequest{Template: "check", Prepare: true}
	s.emit(&event.Command{Action: event.CreateJob, Rollout: "os", Node: job.Node, Object: job.Ref, Job: request, Prepares: true}, new(job))
	return job
}

func (s *scenario) recordPrepareJob() event.Job {
	job := s.createPrepareJob()
	s.decide("a1", event.Progress{Preparation: &event.Preparation{Stage: event.RunningJob, Task: event.NodeTask{ID: "task", Job: job.UID}}})
	return job
}

// resumePrepareJob returns the Job as it is while it runs.
func (s *scenario) resumePrepareJob(job event.Job) event.Job {
	job.Unstarted = false
	s.emit(&event.Command{Action: event.ResumeJob, Rollout: "os", Node: job.Node, Object: job.Ref, Prepares: true}, new(job))
	return job
}

func (s *scenario) passPrepareJob() {
	job := s.resumePrepareJob(s.recordPrepareJob())
	job.Succeeded = true
	s.emit(&job)
}

func withPrepareJob(spec *event.Spec) { spec.Prepare = &event.Prepare{Job: "check"} }

func withPulls(spec *event.Spec) {
	spec.Prepare, spec.Version.Job = &event.Prepare{Images: true}, "step"
}

var stepImages = event.PullRequest{Template: "step", Version: "v2"}

// setDriver gives the DaemonSet a new image, leaves a1 with a pod of v1, and returns the request to pull that image.
func (s *scenario) setDriver(image string) event.PullRequest {
	driver := ref("gpu", "driver")
	s.emit(
		&event.DaemonSet{Ref: driver, Placement: everywhere, Template: event.Template{Digest: image}, Images: []string{image}},
		&event.Revision{Ref: ref("gpu", "v1"), DaemonSet: driver.UID, Hash: "v1", Template: event.Template{Digest: "v1"}},
		&event.Pod{Ref: ref("gpu", "driver-a1"), Node: "a1", DaemonSet: driver.UID, Revision: "v1", Ready: true})
	return event.PullRequest{DaemonSet: driver, Template: image}
}

func TestPrepared(t *testing.T) {
	driver := func(spec *event.Spec) {
		spec.Version, spec.Groups, spec.Prepare = nil, []event.Group{{Namespace: "gpu", Names: []string{"driver"}}}, &event.Prepare{Images: true}
	}
	prepared := event.Progress{Rollout: "os", Node: "a1", Preparation: &event.Preparation{Stage: event.Prepared}}
	testWorkloadCases(t, audit.Prepared, true, []workloadCase{
		{"pulled", "", driver, func(s *scenario) { s.emit(gone(s.pull(s.setDriver("v2"), event.PullDone))); s.claimNode("a1") }},
		{"a failed pull taken for done", "before it had pulled v2", driver, func(s *scenario) {
			s.pull(s.setDriver("v2"), event.PullFails)
			s.decide("a1", prepared)
			s.claimNode("a1")
		}},
		{"pulled for the target before", "before it had pulled v3", driver, func(s *scenario) {
			s.pull(s.setDriver("v2"), event.PullDone)
			s.setDriver("v3")
			s.claimNode("a1")
		}},
		{"a step's images", "", withPulls, func(s *scenario) { s.pull(stepImages, event.PullDone); s.claimNode("a1") }},
		{"pulled on another node", "images of the Job for v2", withPulls, func(s *scenario) { s.pull(stepImages, event.PullDone); s.claimNode("a2") }},
		{"the Job has succeeded", "", withPrepareJob, func(s *scenario) { s.passPrepareJob(); s.claimNode("a1") }},
		{"the Job still runs", "prepare.job had succeeded", withPrepareJob, func(s *scenario) { s.resumePrepareJob(s.recordPrepareJob()); s.claimNode("a1") }},
		{"the Job ran for the target before", "for this target", withPrepareJob, func(s *scenario) {
			s.passPrepareJob()
			s.status.Digest = "v3"
			s.emit(new(s.status))
			s.claimNode("a1")
		}},
		{"the status names the target after the command", "", withPrepareJob, func(s *scenario) {
			job := event.Job{Ref: ref("rollbook", "rollbook-task"), Node: s.nodes["a1"].Ref, Succeeded: true}
			s.status.Digest = "v3"
			s.emit(&event.Command{Action: event.CreateJob, Rollout: "os", Node: job.Node, Object: job.Ref, Job: &event.JobRequest{Template: "check"}, Prepares: true}, new(s.status))
			s.wait(time.Second)
			s.decide("a1", event.Progress{Preparation: &event.Preparation{Task: event.NodeTask{ID: "task", Job: job.UID}}})
			s.resumePrepareJob(job)
			s.claimNode("a1")
		}},
		{"a repair", "", withPrepareJob, func(s *scenario) {
			s.decide("a1", event.Progress{Phase: event.Failed, Failed: true})
			s.writeClaim("a1", event.Holder{State: event.StateClaimed, Repair: true})
		}},
		{"prepared before the snapshot", "", withPrepareJob, func(s *scenario) { s.beginAtSnapshot(&prepared); s.claimNode("a1") }},
		{"not begun in the snapshot", "prepare.job", withPrepareJob, func(s *scenario) { s.beginAtSnapshot(&prepared); s.claimNode("a2") }},
		{"finished in events that are lost", "", withPulls, func(s *scenario) {
			s.pull(stepImages, "")
			s.boot(&event.JournalGap{Sequence: 900})
			s.claimNode("a1")
		}},
	})
}

func TestAPrepareJobRunsOnce(t *testing.T) {
	testWorkloadCases(t, audit.Once, false, []workloadCase{
		{"created twice before it ran", "", withPrepareJob, func(s *scenario) { s.createPrepareJob(); s.passPrepareJob() }},
		{"created again", "created again", withPrepareJob, func(s *scenario) { s.passPrepareJob(); s.createPrepareJob() }},
		{"resumed again", "after it had run", withPrepareJob, func(s *scenario) { s.resumePrepareJob(s.resumePrepareJob(s.recordPrepareJob())) }},
		{"resumed unrecorded", "before the journal recorded it", withPrepareJob, func(s *scenario) { s.resumePrepareJob(s.createPrepareJob()) }},
		{"not in the spec", "has no prepare.job", withPulls, func(s *scenario) { s.createPrepareJob() }},
	})
}

func TestAPrepareJobObeysTheControls(t *testing.T) {
	testWorkloadCases(t, audit.Controls, false, []workloadCase{
		{"a pause", "paused", func(spec *event.Spec) { withPrepareJob(spec); spec.Paused = true }, (*scenario).passPrepareJob},
		{"a window", "no window", func(spec *event.Spec) { withPrepareJob(spec); spec.Windows = []event.Window{{}} }, (*scenario).passPrepareJob},
		{"an abort", "aborted", withPrepareJob, func(s *scenario) {
			s.ask(event.ControlRequests{Abort: event.ControlRequest{Stamp: "1", Target: "v2"}})
			s.passPrepareJob()
		}},
	})
}
