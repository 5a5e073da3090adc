package witness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestDrainedFirst(t *testing.T) {
	const onlyGPUs = "drain: {only: {resources: [nvidia.com/gpu*]}}"
	with := func(edits ...podEdit) func(*historyBuilder) {
		return func(s *historyBuilder) { s.addPod("web", "a", edits...); s.upgrade("a") }
	}
	boundAfterCordon := func(delay time.Duration) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.claim("a")
			s.now = s.now.Add(delay)
			s.addPod("web", "a")
			s.replace("a", true)
		}
	}
	runCases(t, []testCase{
		{"evicted first", "", noViolation, func(s *historyBuilder) { s.addPod("web", "a"); s.claim("a"); s.evict("web"); s.replace("a", true) }},
		{"a pod is left", "", DrainedFirst, with()},
		{"a pod is left in WhenDrained", "mode: WhenDrained", DrainedFirst, with()},
		{"Replace needs no drain", "mode: Replace", noViolation, with()},
		{"terminating is not gone", "", DrainedFirst, with(terminating)},
		{"finished and terminating is not gone", "", DrainedFirst, with(terminating, hasFailed)},
		{"a finished pod stays", "", noViolation, with(func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })},
		{"a mirror pod stays", "", noViolation, with(static)},
		{"rollbook stays", "", noViolation, with(func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "rollbook" })},
		{"an excepted pod stays", "drain: {except: {matchLabels: {app: web}}}", noViolation, with()},
		{"an awaited pod outside drain.only", "drain: {only: {resources: [gpu]}, rules: [{namespaces: [ns], action: Await}]}", DrainedFirst, with()},
		{"an awaited DaemonSet pod", "drain: {rules: [{namespaces: [ns], action: Await}]}", DrainedFirst, with(func(p *corev1.Pod) { p.OwnerReferences = ownedBy("mount") })},
		{"Force leaves a DaemonSet pod", "drain: {rules: [{namespaces: [ns], action: Force}]}", noViolation, with(func(p *corev1.Pod) { p.OwnerReferences = ownedBy("mount") })},
		{"a pod outside drain.only stays", onlyGPUs, noViolation, with()},
		{"an init container's GPU counts", onlyGPUs, DrainedFirst, with(func(p *corev1.Pod) {
			limits := corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
			p.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: limits}}}
		})},
		{"a pod bound just after the cordon", "", DrainedFirst, boundAfterCordon(100 * time.Millisecond)},
		{"a pod bound after the live read", "", noViolation, boundAfterCordon(time.Second)},
		{"never cordoned", "", DrainedFirst, func(s *historyBuilder) { s.replace("a", true) }},
		{"just uncordoned by someone", "", noViolation, func(s *historyBuilder) { s.claim("a"); s.editNode("a", uncordon); s.replace("a", true) }},
		{"uncordoned long ago", "", DrainedFirst, func(s *historyBuilder) { s.claim("a"); s.editNode("a", uncordon); s.waitOutLag(); s.replace("a", true) }},
		{"a version changed under a pod", "nodeVersion: {}", DrainedFirst, func(s *historyBuilder) {
			s.addPod("web", "a")
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
		}},
	})
}

func TestSuccessor(t *testing.T) {
	runCases(t, []testCase{
		{"an untolerated taint", "", Successor, func(s *historyBuilder) { s.editNode("a", taint("x")); s.waitOutLag(); s.upgrade("a") }},
		{"a taint just set", "", noViolation, func(s *historyBuilder) { s.editNode("a", taint("x")); s.upgrade("a") }},
		{"the cordon's own taint", "", noViolation, func(s *historyBuilder) {
			s.editNode("a", taint(corev1.TaintNodeUnschedulable))
			s.waitOutLag()
			s.upgrade("a")
		}},
		{"a workload is deleted, not evicted", "", Successor, func(s *historyBuilder) { s.addPod("web", "a"); s.claim("a"); s.delete("web") }},
		{"an orphan", "", noViolation, func(s *historyBuilder) {
			s.editPod("driver-a", func(p *corev1.Pod) { p.OwnerReferences = nil })
			s.waitOutLag()
			s.upgrade("a")
		}},
	})
}

func TestHealthyFirst(t *testing.T) {
	const validated = "validation: {pods: {namespace: ns, selector: {matchLabels: {app: check}}}}, drain: {except: {matchLabels: {app: check}}}"
	runCases(t, []testCase{
		{"the new pod is not Ready", "", HealthyFirst, func(s *historyBuilder) { s.claim("a"); s.replace("a", false); s.release("a") }},
		{"there is no new pod", "", HealthyFirst, func(s *historyBuilder) {
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.delete("driver-a")
			s.release("a")
		}},
		{"a failed node is uncordoned", "", HealthyFirst, func(s *historyBuilder) { s.fail("a"); s.rollbookEdits("a", uncordon) }},
		{"a failed node heals", "", noViolation, func(s *historyBuilder) { s.fail("a"); s.editPod("driver-a", isReady); s.release("a") }},
		{"an unchanged node is let go", "", noViolation, func(s *historyBuilder) { s.claim("a"); s.release("a") }},
		{"the node is NotReady", "", HealthyFirst, func(s *historyBuilder) {
			s.claim("a")
			s.replace("a", true)
			s.editNode("a", down)
			s.waitOutLag()
			s.release("a")
		}},
		{"the target has moved on", "", HealthyFirst, func(s *historyBuilder) {
			s.claim("a")
			s.replace("a", true)
			s.setTemplate("driver", "v3")
			s.waitOutLag()
			s.release("a")
		}},
		{"before minReady", "minReady: 30s", HealthyFirst, func(s *historyBuilder) { s.upgrade("a") }},
		{"after minReady", "minReady: 30s", noViolation, func(s *historyBuilder) { s.claim("a"); s.replace("a", true); s.waitOutLag(); s.release("a") }},
		{"no validator", validated, HealthyFirst, func(s *historyBuilder) { s.upgrade("a") }},
		{"a restarted validator", validated, noViolation, func(s *historyBuilder) {
			s.addPod("check", "a", isReady)
			s.claim("a")
			s.replace("a", true)
			s.delete("check")
			s.addPod("check", "a", isReady)
			s.release("a")
		}},
	})
}

func TestOwnCordon(t *testing.T) {
	cordonedBefore := func(whose string, release ...nodeEdit) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.editNode("a", cordon)
			s.rollbookEdits("a", mark(claimed, whose))
			s.rollbookEdits("a", release...)
		}
	}
	runCases(t, []testCase{
		{"their cordon stays", "", noViolation, cordonedBefore(theirs, unmark)},
		{"their cordon is lifted", "", OwnCordon, cordonedBefore(theirs, unmark, uncordon)},
		{"their cordon is called ours", "", OwnCordon, cordonedBefore(ours, unmark, uncordon)},
		{"lifted without a claim", "", OwnCordon, func(s *historyBuilder) { s.editNode("a", cordon); s.rollbookEdits("a", uncordon) }},
		{"set without a claim", "", OwnCordon, func(s *historyBuilder) { s.rollbookEdits("a", cordon) }},
		{"ours is stranded", "", OwnCordon, func(s *historyBuilder) { s.claim("a"); s.rollbookEdits("a", unmark) }},
		{"keep-cordoned is honoured", "", noViolation, func(s *historyBuilder) { s.claim("a"); s.editNode("a", keep); s.rollbookEdits("a", unmark) }},
		{"keep-cordoned is ignored", "", OwnCordon, func(s *historyBuilder) { s.claim("a"); s.editNode("a", keep); s.release("a") }},
		{"a contested cordon is set again", "", noViolation, func(s *historyBuilder) {
			s.claim("a")
			s.editNode("a", uncordon)
			s.rollbookEdits("a", cordon)
			s.release("a")
		}},
		{"an adopted claim", "", noViolation, func(s *historyBuilder) { s.editNode("a", cordon, mark(claimed, ours)); s.release("a") }},
	})
}

func TestOnce(t *testing.T) {
	const twoGroups = "daemonSets: [{namespace: ns, names: [driver]}, {namespace: ns, names: [plugin]}]"
	replaceBoth := func(s *historyBuilder) {
		s.setTemplate("plugin", "v1")
		s.addDaemonPod("plugin", "a", true)
		s.claim("a")
		s.replace("a", true)
		s.waitOutLag()
		s.delete("plugin-a")
		s.addDaemonPod("plugin", "a", true)
	}
	deleteTwice := func(holderVersions time.Duration) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.delete("driver-a")
			s.sendRemoval("driver-a", false)
			s.history.Removals[1].Sent = s.now.Add(-holderVersions)
		}
	}
	runCases(t, []testCase{
		{"the successor is deleted", "", Once, func(s *historyBuilder) { s.claim("a"); s.replace("a", true); s.delete("driver-a") }},
		{"a node is upgraded twice", "", Once, func(s *historyBuilder) { s.upgrade("a"); s.waitOutLag(); s.upgrade("a") }},
		{"twice, on request", "", noViolation, func(s *historyBuilder) { s.upgrade("a"); s.waitOutLag(); s.editNode("a", request); s.upgrade("a") }},
		{"twice, for a new target", "", noViolation, func(s *historyBuilder) {
			s.claim("a")
			s.replace("a", true)
			s.setTemplate("driver", "v3")
			s.replace("a", true)
		}},
		{"twice, on retry", "", noViolation, func(s *historyBuilder) { s.fail("a"); s.waitOutLag(); s.replace("a", true) }},
		{"reverted long before the step", "", Once, func(s *historyBuilder) {
			s.claim("a")
			s.setTemplate("driver", "v1")
			s.waitOutLag()
			s.replace("a", true)
		}},
		{"reverted after the mark", "", noViolation, func(s *historyBuilder) {
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.setTemplate("driver", "v1")
			s.waitOutLag()
			s.delete("driver-a")
		}},
		{"a later group goes with an earlier one", twoGroups, noViolation, replaceBoth},
		{"but only once", twoGroups, Once, func(s *historyBuilder) { replaceBoth(s); s.delete("plugin-a") }},
		{"one pod is deleted twice", "", Once, deleteTwice(0)},
		{"a delayed deletion reaches a terminating pod", "", noViolation, deleteTwice(time.Second)},
		{"an eviction hits a pod elsewhere", "", Once, func(s *historyBuilder) { s.addPod("db-0", "b"); s.claim("a"); s.evict("db-0") }},
	})
}

func TestASecondRevisionOfOneTemplate(t *testing.T) {
	revise := func(s *historyBuilder, command ...string) {
		set := s.sets["driver"].DeepCopy()
		set.Status.CollisionCount, set.Spec.Template.Spec.Containers[0].Command = new(int32(1)), command
		s.addRevision(set)
		s.waitOutLag()
	}
	beforeRelease := func(command ...string) func(*historyBuilder) {
		return func(s *historyBuilder) { s.claim("a"); s.replace("a", true); revise(s, command...); s.release("a") }
	}
	runCases(t, []testCase{
		{"leaves the new pod current", "", noViolation, beforeRelease()},
		{"also with a new default", "", noViolation, beforeRelease("default")},
		{"is no cause to upgrade again", "", Once, func(s *historyBuilder) { s.upgrade("a"); revise(s); s.upgrade("a") }},
		{"an adopted pod's generation says nothing", "", noViolation, func(s *historyBuilder) {
			s.setTemplate("former", "v0")
			s.addDaemonPod("former", "a", true)
			s.gone("driver-a")
			s.editPod("former-a", func(p *corev1.Pod) {
				p.OwnerReferences, p.Labels["pod-template-generation"] = ownedBy("driver"), s.hash("driver")["pod-template-generation"]
			})
			s.waitOutLag()
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.waitOutLag()
			s.delete("former-a")
		}},
	})
}

func TestTheReportCountsActsAndMarks(t *testing.T) {
	s := newHistory(t, noLimits)
	s.addPod("web", "b")
	s.claim("b")
	s.rollbookEdits("b", taint(keepOffTaint))
	s.evict("web")
	s.upgrade("a")
	s.upgrade("c")
	s.editNode("d", cordon)
	require.Equal(t, Report{
		Deleted:   map[string]int{"a": 1, "c": 1},
		Evicted:   map[string]int{"b": 1},
		Deletions: map[string]int{"ns/driver-a": 1, "ns/driver-c": 1},
		Cordons:   map[string]int{"a": 1, "b": 1, "c": 1},
		Peak:      map[string]int{"r": 2},
		MostOut:   map[string]int{},
		Started:   []string{"b", "a", "c"},
		Marks:     []string{"b: annotation rollbook.dev/claim", "b: label rollbook.dev/state", "b: taint rollbook.dev/keep-off", "b: cordon"},
	}, s.history.check(Options{}))
}
