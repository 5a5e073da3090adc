package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pull leaves a pull pod's container in a state, and has rollbook delete the pod.
func (s *historyBuilder) pull(node, image string, state corev1.ContainerState) {
	s.addPod("pull", node, func(p *corev1.Pod) {
		p.Labels[jobLabel], p.OwnerReferences = "r", []metav1.OwnerReference{{Kind: "NodeRollout", UID: "r", Controller: new(true)}}
		p.Spec.Containers = []corev1.Container{{Name: "image-0", Image: image}}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "image-0", State: state}}
	})
	s.delete("pull")
}

func (s *historyBuilder) runPrepareJob(phase corev1.PodPhase) {
	s.addPod("check", "a", func(p *corev1.Pod) {
		p.Labels[jobLabel], p.Spec.Containers, p.Status.Phase = "r", []corev1.Container{{Name: "check"}}, phase
	})
}

func TestPrepared(t *testing.T) {
	const (
		images = "prepare: {images: true}"
		job    = "prepare: {job: {spec: {containers: [{name: check}]}}}"
		step   = images + ", nodeVersion: {version: v2, job: {spec: {containers: [{image: 'os:$(ROLLBOOK_VERSION)'}]}}}"
	)
	pulled := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "StartError"}}
	failing := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
	neverCreated := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown"}}
	retarget := func(s *historyBuilder) { s.setTemplate("driver", "v3"); s.waitOutLag() }
	runCases(t, []testCase{
		{"pulled", images, noViolation, func(s *historyBuilder) { s.pull("a", "v2", pulled); s.start("a") }},
		{"not pulled", images, Prepared, func(s *historyBuilder) { s.start("a") }},
		{"pulled after the cordon", images, Prepared, func(s *historyBuilder) { s.start("a"); s.pull("a", "v2", pulled) }},
		{"the pull fails", images, Prepared, func(s *historyBuilder) { s.pull("a", "v2", failing); s.start("a") }},
		{"the pod was ended before the pull", images, Prepared, func(s *historyBuilder) { s.pull("a", "v2", neverCreated); s.start("a") }},
		{"pulled on another node", images, Prepared, func(s *historyBuilder) { s.pull("b", "v2", pulled); s.start("a") }},
		{"pulled for an earlier target", images, Prepared, func(s *historyBuilder) { s.pull("a", "v2", pulled); retarget(s); s.start("a") }},
		{"the target has just changed", images, noViolation, func(s *historyBuilder) { s.pull("a", "v2", pulled); s.setTemplate("driver", "v3"); s.start("a") }},
		{"prepare has just been added", "", noViolation, func(s *historyBuilder) { s.setSpec(images); s.start("a") }},
		{"a repair", images, noViolation, func(s *historyBuilder) { s.editPod("driver-a", notReady); s.start("a") }},
		{"a step's images", step, noViolation, func(s *historyBuilder) { s.pull("a", "os:v2", pulled); s.start("a") }},
		{"another version's images", step, Prepared, func(s *historyBuilder) { s.pull("a", "os:v1", pulled); s.start("a") }},
		{"the Job has succeeded", job, noViolation, func(s *historyBuilder) { s.runPrepareJob(corev1.PodSucceeded); s.start("a") }},
		{"the Job has failed", job, Prepared, func(s *historyBuilder) { s.runPrepareJob(corev1.PodFailed); s.start("a") }},
		{"the Job ran for an earlier target", job, Prepared, func(s *historyBuilder) { s.runPrepareJob(corev1.PodSucceeded); retarget(s); s.start("a") }},
	})
}
