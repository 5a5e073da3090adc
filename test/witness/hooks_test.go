package witness

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func succeeded(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }

// runHook adds a pod of the hook noout for a node. It runs on node d.
func (s *historyBuilder) runHook(node, outcome string, edits ...podEdit) {
	s.addPod(fmt.Sprint("hook-", s.revision), "d", append(edits, func(p *corev1.Pod) {
		p.Labels[jobLabel] = "r"
		p.Spec.Containers = []corev1.Container{{Env: []corev1.EnvVar{
			{Name: "ROLLBOOK_NODE", Value: node}, {Name: "ROLLBOOK_HOOK", Value: "noout"}, {Name: "ROLLBOOK_OUTCOME", Value: outcome},
		}}}
	})...)
}

func TestHooks(t *testing.T) {
	const (
		jobs      = "hooks: [{name: noout, before: {job: {}}, after: {job: {}}}]"
		httpFirst = "hooks: [{name: noout, before: {http: {}}, after: {job: {}}}]"
	)
	type step = func(*historyBuilder)
	story := func(steps ...step) step {
		return func(s *historyBuilder) {
			s.addPod("web", "a")
			s.claim("a")
			for _, do := range steps {
				do(s)
			}
		}
	}
	hook := func(node, outcome string, edits ...podEdit) step {
		return func(s *historyBuilder) { s.runHook(node, outcome, edits...) }
	}
	setSpec := func(spec string) step { return func(s *historyBuilder) { s.setSpec(spec); s.waitOutLag() } }
	before, after := hook("a", "", succeeded), hook("a", "Upgraded", succeeded)
	evict := func(s *historyBuilder) { s.evict("web") }
	leaves := func(s *historyBuilder) { s.gone("web") }
	replace := func(s *historyBuilder) { s.replace("a", true) }
	release := func(s *historyBuilder) { s.release("a") }
	fail := func(s *historyBuilder) { s.rollbookEdits("a", mark(failed, ours)) }
	claim := func(s *historyBuilder) { s.claim("a") }
	begin := func(s *historyBuilder) {
		s.rollbookEdits("a", func(n *corev1.Node) {
			n.Annotations[claimAnnotation] = `{"cordon":"ours","holders":[{"rollout":"r","uid":"r","state":"claimed","hooks":[{"name":"noout"}]}]}`
		})
	}
	deleteRollout := func(s *historyBuilder) {
		s.setSpec(jobs)
		s.history.Rollouts[len(s.history.Rollouts)-1].Object.DeletionTimestamp = &metav1.Time{}
	}
	runCases(t, []testCase{
		{"in order", jobs, noViolation, story(before, evict, replace, after, release)},
		{"evicted first", jobs, Undone, story(evict, before, replace, after, release)},
		{"evicted while before runs", jobs, Undone, story(hook("a", ""), evict)},
		{"evicted after another node's before", jobs, Undone, story(hook("b", "", succeeded), evict)},
		{"changed without a before", jobs, Undone, story(leaves, replace)},
		{"a repair without its own before", jobs, Undone, story(before, fail, after, claim, evict)},
		{"no after", jobs, Undone, story(before, evict, replace, release)},
		{"the after has failed", jobs, Undone, story(before, evict, replace, hook("a", "Upgraded", hasFailed), release)},
		{"the after comes after the uncordon", jobs, Undone, story(before, evict, replace, release, after)},
		{"a failed before has no after", jobs, Undone, story(hook("a", "", hasFailed), release)},
		{"a second before has no after", jobs, Undone, story(before, after, before, release)},
		{"released before any hook began", jobs, noViolation, story(release)},
		{"a request has no after", httpFirst, Undone, story(begin, release)},
		{"a request has its after", httpFirst, noViolation, story(begin, after, release)},
		{"the hook was removed", jobs, noViolation, story(before, setSpec(""), release)},
		{"the hook was added during the drain", "", noViolation, story(setSpec(jobs), evict, replace, release)},
		{"a deletion skips the after", jobs, Undone, story(before, deleteRollout, release)},
		{"a deletion gives up an overdue after", jobs, noViolation, story(before, fail, deleteRollout, release)},
		{"a hook's pod is not a step", byReboot, noViolation, func(s *historyBuilder) {
			s.claim("d")
			s.rollbookEdits("d", mark(changed, ours))
			s.runHook("d", "Released", succeeded)
			s.release("d")
		}},
	})
}
