package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func restarted(p *corev1.Pod) {
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: restarts(p) + 1}}
}

func gpus(count int64) nodeEdit {
	return func(n *corev1.Node) {
		n.Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": *resource.NewQuantity(count, resource.DecimalSI)}
	}
}

func noNetwork(n *corev1.Node) {
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionTrue}}
}

// rebootA has rollbook reboot the node a, on which its kubelet has yet to report any pod.
func (s *historyBuilder) rebootA() {
	s.waitOutLag()
	s.claim("a")
	s.rollbookEdits("a", mark(changed, ours), instruct)
	s.editNode("a", reboot)
}

func TestWhatRanBeforeAStepRunsAgain(t *testing.T) {
	nothing := func(*historyBuilder) {}
	driver := func(edits ...podEdit) func(*historyBuilder) {
		return func(s *historyBuilder) { s.editPod("driver-a", edits...) }
	}
	node := func(edit nodeEdit) func(*historyBuilder) { return func(s *historyBuilder) { s.editNode("a", edit) } }
	around := func(before func(*historyBuilder), after ...func(*historyBuilder)) func(*historyBuilder) {
		return func(s *historyBuilder) {
			before(s)
			s.rebootA()
			for _, happen := range after {
				happen(s)
			}
			s.waitOutLag()
			s.release("a")
		}
	}
	back := driver(restarted)
	etcd := func(s *historyBuilder) { s.addPod("etcd", "a", static, isReady) }
	driverGone, etcdGone := func(s *historyBuilder) { s.gone("driver-a") }, func(s *historyBuilder) { s.gone("etcd") }
	runCases(t, []testCase{
		{"Ready from before the boot", byReboot, HealthyFirst, around(nothing)},
		{"released as soon as the boot shows", byReboot, HealthyFirst, func(s *historyBuilder) { s.rebootA(); s.release("a") }},
		{"restarted", byReboot, noViolation, around(nothing, back)},
		{"Ready anew", byReboot, noViolation, around(nothing, driver(func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime = metav1.Now() }))},
		{"not Ready in between", byReboot, noViolation, around(nothing, driver(notReady), driver(isReady))},
		{"not Ready since", byReboot, HealthyFirst, around(nothing, driver(restarted, notReady))},
		{"failed", byReboot, HealthyFirst, around(nothing, driver(hasFailed))},
		{"gone", byReboot, HealthyFirst, around(nothing, driverGone)},
		{"replaced", byReboot, noViolation, around(nothing, driverGone, func(s *historyBuilder) { s.addDaemonPod("driver", "a", true) })},
		{"kept off by the outage's taint", byReboot, HealthyFirst, around(nothing, driverGone, node(taint(corev1.TaintNodeNotReady)))},
		{"no longer meant for the node", byReboot, noViolation, around(nothing, driverGone, node(taint("x")))},
		{"still there on a tainted node", byReboot, HealthyFirst, around(nothing, driver(restarted, notReady), node(taint("x")))},
		{"broken before", byReboot, noViolation, around(driver(notReady))},
		{"broken by the first attempt", byReboot, HealthyFirst, around(nothing, driver(notReady), func(s *historyBuilder) {
			s.rollbookEdits("a", mark(failed, ours))
			s.waitOutLag()
			s.rollbookEdits("a", mark(changed, ours))
		})},
		{"a mirror pod is stale", byReboot, HealthyFirst, around(etcd, back)},
		{"a mirror pod is gone", byReboot, HealthyFirst, around(etcd, back, etcdGone)},
		{"a mirror pod is made anew", byReboot, noViolation, around(etcd, back, etcdGone, etcd)},
		{"the network is lost", byReboot, HealthyFirst, around(nothing, back, node(noNetwork))},
		{"there was no network", byReboot, noViolation, around(node(noNetwork), back)},
		{"a device is lost", byReboot, HealthyFirst, around(node(gpus(8)), back, node(gpus(7)))},
		{"the devices return", byReboot, noViolation, around(node(gpus(8)), back, node(gpus(0)), node(gpus(8)))},
		{"a claim of the first release", byReboot, noViolation, func(s *historyBuilder) {
			s.editNode("a", cordon, mark(claimed, ours))
			s.rollbookEdits("a", mark(changed, ours), instruct)
			s.editNode("a", reboot)
			s.release("a")
		}},
	})
}

func TestAControlPlaneNodeIsDownUntilItsMirrorPodsAreBack(t *testing.T) {
	// In mode Replace a failed node has no cordon, so only its mirror pods say that it is down.
	const spec = byReboot + ", mode: Replace, maxFailed: 1, " + noLimits
	etcdThen := func(happen func(*historyBuilder)) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.editNode("a", asControlPlane)
			s.editNode("b", asControlPlane)
			s.addPod("etcd", "a", static, isReady)
			s.waitOutLag()
			s.rollbookEdits("a", mark(changed, "none"), instruct)
			s.editNode("a", reboot)
			happen(s)
			s.rollbookEdits("a", mark(failed, "none"))
			s.waitOutLag()
			s.rollbookEdits("b", mark(changed, "none"))
		}
	}
	runCases(t, []testCase{
		{"back", spec, noViolation, etcdThen(func(s *historyBuilder) { s.editPod("etcd", restarted) })},
		{"stale", spec, Quorum, etcdThen(func(*historyBuilder) {})},
		{"absent", spec, Quorum, etcdThen(func(s *historyBuilder) { s.gone("etcd") })},
	})
}
