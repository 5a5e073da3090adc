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
	with := func(edits ...podEdit) func(*story) {
		return func(s *story) { s.pod("web", "a", edits...); s.upgrade("a") }
	}
	boundAfterCordon := func(delay time.Duration) func(*story) {
		return func(s *story) { s.claim("a"); s.now = s.now.Add(delay); s.pod("web", "a"); s.replace("a", true) }
	}
	judgeTales(t, []tale{
		{"evicted first", "", kept, func(s *story) { s.pod("web", "a"); s.claim("a"); s.evict("web"); s.replace("a", true) }},
		{"a pod is left", "", DrainedFirst, with()},
		{"a pod is left in WhenDrained", "mode: WhenDrained", DrainedFirst, with()},
		{"Replace needs no drain", "mode: Replace", kept, with()},
		{"terminating is not gone", "", DrainedFirst, with(terminating)},
		{"finished and terminating is not gone", "", DrainedFirst, with(terminating, hasFailed)},
		{"a finished pod stays", "", kept, with(func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })},
		{"a mirror pod stays", "", kept, with(static)},
		{"rollbook stays", "", kept, with(func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "rollbook" })},
		{"an excepted pod stays", "drain: {except: {matchLabels: {app: web}}}", kept, with()},
		{"a pod outside drain.only stays", onlyGPUs, kept, with()},
		{"an init container's GPU counts", onlyGPUs, DrainedFirst, with(func(p *corev1.Pod) {
			limits := corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
			p.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: limits}}}
		})},
		{"a pod bound just after the cordon", "", DrainedFirst, boundAfterCordon(100 * time.Millisecond)},
		{"a pod bound after the live read", "", kept, boundAfterCordon(time.Second)},
		{"never cordoned", "", DrainedFirst, func(s *story) { s.replace("a", true) }},
		{"just uncordoned by someone", "", kept, func(s *story) { s.claim("a"); s.someone("a", uncordon); s.replace("a", true) }},
		{"uncordoned long ago", "", DrainedFirst, func(s *story) { s.claim("a"); s.someone("a", uncordon); s.later(); s.replace("a", true) }},
		{"a version changed under a pod", "nodeVersion: {}", DrainedFirst, func(s *story) {
			s.pod("web", "a")
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
		}},
	})
}

func TestSuccessor(t *testing.T) {
	judgeTales(t, []tale{
		{"an untolerated taint", "", Successor, func(s *story) { s.someone("a", taint("x")); s.later(); s.upgrade("a") }},
		{"a taint just set", "", kept, func(s *story) { s.someone("a", taint("x")); s.upgrade("a") }},
		{"the cordon's own taint", "", kept, func(s *story) { s.someone("a", taint(corev1.TaintNodeUnschedulable)); s.later(); s.upgrade("a") }},
		{"a workload is deleted, not evicted", "", Successor, func(s *story) { s.pod("web", "a"); s.claim("a"); s.delete("web") }},
		{"an orphan", "", kept, func(s *story) {
			s.editPod("driver-a", func(p *corev1.Pod) { p.OwnerReferences = nil })
			s.later()
			s.upgrade("a")
		}},
	})
}

func TestHealthyFirst(t *testing.T) {
	const validated = "validation: {pods: {namespace: ns, selector: {matchLabels: {app: check}}}}, drain: {except: {matchLabels: {app: check}}}"
	judgeTales(t, []tale{
		{"the new pod is not Ready", "", HealthyFirst, func(s *story) { s.claim("a"); s.replace("a", false); s.release("a") }},
		{"there is no new pod", "", HealthyFirst, func(s *story) {
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.delete("driver-a")
			s.release("a")
		}},
		{"a failed node is uncordoned", "", HealthyFirst, func(s *story) { s.fail("a"); s.rollbook("a", uncordon) }},
		{"a failed node heals", "", kept, func(s *story) { s.fail("a"); s.editPod("driver-a", isReady); s.release("a") }},
		{"an unchanged node is let go", "", kept, func(s *story) { s.claim("a"); s.release("a") }},
		{"the node is NotReady", "", HealthyFirst, func(s *story) {
			s.claim("a")
			s.replace("a", true)
			s.someone("a", down)
			s.later()
			s.release("a")
		}},
		{"the target has moved on", "", HealthyFirst, func(s *story) {
			s.claim("a")
			s.replace("a", true)
			s.template("driver", "v3")
			s.later()
			s.release("a")
		}},
		{"before minReady", "minReady: 30s", HealthyFirst, func(s *story) { s.upgrade("a") }},
		{"after minReady", "minReady: 30s", kept, func(s *story) { s.claim("a"); s.replace("a", true); s.later(); s.release("a") }},
		{"no validator", validated, HealthyFirst, func(s *story) { s.upgrade("a") }},
		{"a restarted validator", validated, kept, func(s *story) {
			s.pod("check", "a", isReady)
			s.claim("a")
			s.replace("a", true)
			s.delete("check")
			s.pod("check", "a", isReady)
			s.release("a")
		}},
	})
}

func TestOwnCordon(t *testing.T) {
	cordonedBefore := func(whose string, release ...nodeEdit) func(*story) {
		return func(s *story) {
			s.someone("a", cordon)
			s.rollbook("a", mark(claimed, whose))
			s.rollbook("a", release...)
		}
	}
	judgeTales(t, []tale{
		{"their cordon stays", "", kept, cordonedBefore(theirs, unmark)},
		{"their cordon is lifted", "", OwnCordon, cordonedBefore(theirs, unmark, uncordon)},
		{"their cordon is called ours", "", OwnCordon, cordonedBefore(ours, unmark, uncordon)},
		{"lifted without a claim", "", OwnCordon, func(s *story) { s.someone("a", cordon); s.rollbook("a", uncordon) }},
		{"set without a claim", "", OwnCordon, func(s *story) { s.rollbook("a", cordon) }},
		{"ours is stranded", "", OwnCordon, func(s *story) { s.claim("a"); s.rollbook("a", unmark) }},
		{"keep-cordoned is honoured", "", kept, func(s *story) { s.claim("a"); s.someone("a", keep); s.rollbook("a", unmark) }},
		{"keep-cordoned is ignored", "", OwnCordon, func(s *story) { s.claim("a"); s.someone("a", keep); s.release("a") }},
		{"a contested cordon is set again", "", kept, func(s *story) {
			s.claim("a")
			s.someone("a", uncordon)
			s.rollbook("a", cordon)
			s.release("a")
		}},
		{"an adopted claim", "", kept, func(s *story) { s.someone("a", cordon, mark(claimed, ours)); s.release("a") }},
	})
}

func TestOnce(t *testing.T) {
	const twoGroups = "daemonSets: [{namespace: ns, names: [driver]}, {namespace: ns, names: [plugin]}]"
	replaceBoth := func(s *story) {
		s.template("plugin", "v1")
		s.daemon("plugin", "a", true)
		s.claim("a")
		s.replace("a", true)
		s.later()
		s.delete("plugin-a")
		s.daemon("plugin", "a", true)
	}
	deleteTwice := func(held time.Duration) func(*story) {
		return func(s *story) {
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.delete("driver-a")
			s.send("driver-a", false)
			s.history.Removals[1].Sent = s.now.Add(-held)
		}
	}
	judgeTales(t, []tale{
		{"the successor is deleted", "", Once, func(s *story) { s.claim("a"); s.replace("a", true); s.delete("driver-a") }},
		{"a node is upgraded twice", "", Once, func(s *story) { s.upgrade("a"); s.later(); s.upgrade("a") }},
		{"twice, on request", "", kept, func(s *story) { s.upgrade("a"); s.later(); s.someone("a", request); s.upgrade("a") }},
		{"twice, for a new target", "", kept, func(s *story) { s.claim("a"); s.replace("a", true); s.template("driver", "v3"); s.replace("a", true) }},
		{"twice, on retry", "", kept, func(s *story) { s.fail("a"); s.later(); s.replace("a", true) }},
		{"reverted long before the step", "", Once, func(s *story) { s.claim("a"); s.template("driver", "v1"); s.later(); s.replace("a", true) }},
		{"reverted after the mark", "", kept, func(s *story) {
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.template("driver", "v1")
			s.later()
			s.delete("driver-a")
		}},
		{"a later group goes with an earlier one", twoGroups, kept, replaceBoth},
		{"but only once", twoGroups, Once, func(s *story) { replaceBoth(s); s.delete("plugin-a") }},
		{"one pod is deleted twice", "", Once, deleteTwice(0)},
		{"a held deletion lands on a dying pod", "", kept, deleteTwice(time.Second)},
		{"an eviction hits a pod elsewhere", "", Once, func(s *story) { s.pod("db-0", "b"); s.claim("a"); s.evict("db-0") }},
	})
}

func TestASecondRevisionOfOneTemplate(t *testing.T) {
	revise := func(s *story, command ...string) {
		set := s.sets["driver"].DeepCopy()
		set.Status.CollisionCount, set.Spec.Template.Spec.Containers[0].Command = new(int32(1)), command
		s.revise(set)
		s.later()
	}
	beforeRelease := func(command ...string) func(*story) {
		return func(s *story) { s.claim("a"); s.replace("a", true); revise(s, command...); s.release("a") }
	}
	judgeTales(t, []tale{
		{"leaves the new pod current", "", kept, beforeRelease()},
		{"also with a new default", "", kept, beforeRelease("default")},
		{"is no cause to upgrade again", "", Once, func(s *story) { s.upgrade("a"); revise(s); s.upgrade("a") }},
		{"an adopted pod's generation says nothing", "", kept, func(s *story) {
			s.template("former", "v0")
			s.daemon("former", "a", true)
			s.gone("driver-a")
			s.editPod("former-a", func(p *corev1.Pod) {
				p.OwnerReferences, p.Labels["pod-template-generation"] = ownedBy("driver"), s.hash("driver")["pod-template-generation"]
			})
			s.later()
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.later()
			s.delete("former-a")
		}},
	})
}

func TestTheReportCountsActsAndMarks(t *testing.T) {
	s := newStory(t, wide)
	s.pod("web", "b")
	s.claim("b")
	s.rollbook("b", taint(keepOffTaint))
	s.evict("web")
	s.upgrade("a")
	s.upgrade("c")
	s.someone("d", cordon)
	require.Equal(t, Report{
		Deleted:   map[string]int{"a": 1, "c": 1},
		Evicted:   map[string]int{"b": 1},
		Deletions: map[string]int{"ns/driver-a": 1, "ns/driver-c": 1},
		Cordons:   map[string]int{"a": 1, "b": 1, "c": 1},
		Peak:      map[string]int{"r": 2},
		Started:   []string{"b", "a", "c"},
		Marks:     []string{"b: annotation rollbook.dev/claim", "b: label rollbook.dev/state", "b: taint rollbook.dev/keep-off", "b: cordon"},
	}, s.history.verdict(Options{}))
}
