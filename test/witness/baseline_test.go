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
func (s *story) rebootA() {
	s.later()
	s.claim("a")
	s.rollbook("a", mark(changed, ours), instruct)
	s.someone("a", reboot)
}

func TestWhatRanBeforeAStepRunsAgain(t *testing.T) {
	nothing := func(*story) {}
	driver := func(edits ...podEdit) func(*story) { return func(s *story) { s.editPod("driver-a", edits...) } }
	node := func(edit nodeEdit) func(*story) { return func(s *story) { s.someone("a", edit) } }
	around := func(before func(*story), after ...func(*story)) func(*story) {
		return func(s *story) {
			before(s)
			s.rebootA()
			for _, happen := range after {
				happen(s)
			}
			s.later()
			s.release("a")
		}
	}
	back := driver(restarted)
	etcd := func(s *story) { s.pod("etcd", "a", static, isReady) }
	driverGone, etcdGone := func(s *story) { s.gone("driver-a") }, func(s *story) { s.gone("etcd") }
	judgeTales(t, []tale{
		{"Ready from before the boot", byReboot, HealthyFirst, around(nothing)},
		{"released as soon as the boot shows", byReboot, HealthyFirst, func(s *story) { s.rebootA(); s.release("a") }},
		{"restarted", byReboot, kept, around(nothing, back)},
		{"Ready anew", byReboot, kept, around(nothing, driver(func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime = metav1.Now() }))},
		{"not Ready in between", byReboot, kept, around(nothing, driver(notReady), driver(isReady))},
		{"not Ready since", byReboot, HealthyFirst, around(nothing, driver(restarted, notReady))},
		{"failed", byReboot, HealthyFirst, around(nothing, driver(hasFailed))},
		{"gone", byReboot, HealthyFirst, around(nothing, driverGone)},
		{"replaced", byReboot, kept, around(nothing, driverGone, func(s *story) { s.daemon("driver", "a", true) })},
		{"kept off by the outage's taint", byReboot, HealthyFirst, around(nothing, driverGone, node(taint(corev1.TaintNodeNotReady)))},
		{"no longer meant for the node", byReboot, kept, around(nothing, driverGone, node(taint("x")))},
		{"still there on a tainted node", byReboot, HealthyFirst, around(nothing, driver(restarted, notReady), node(taint("x")))},
		{"broken before", byReboot, kept, around(driver(notReady))},
		{"broken by the first attempt", byReboot, HealthyFirst, around(nothing, driver(notReady), func(s *story) {
			s.rollbook("a", mark(failed, ours))
			s.later()
			s.rollbook("a", mark(changed, ours))
		})},
		{"a mirror pod is stale", byReboot, HealthyFirst, around(etcd, back)},
		{"a mirror pod is gone", byReboot, HealthyFirst, around(etcd, back, etcdGone)},
		{"a mirror pod is made anew", byReboot, kept, around(etcd, back, etcdGone, etcd)},
		{"the network is lost", byReboot, HealthyFirst, around(nothing, back, node(noNetwork))},
		{"there was no network", byReboot, kept, around(node(noNetwork), back)},
		{"a device is lost", byReboot, HealthyFirst, around(node(gpus(8)), back, node(gpus(7)))},
		{"the devices return", byReboot, kept, around(node(gpus(8)), back, node(gpus(0)), node(gpus(8)))},
		{"a claim of the first release", byReboot, kept, func(s *story) {
			s.someone("a", cordon, mark(claimed, ours))
			s.rollbook("a", mark(changed, ours), instruct)
			s.someone("a", reboot)
			s.release("a")
		}},
	})
}

func TestAControlPlaneNodeIsDownUntilItsMirrorPodsAreBack(t *testing.T) {
	// In mode Replace a failed node has no cordon, so only its mirror pods say that it is down.
	const spec = byReboot + ", mode: Replace, maxFailed: 1, " + wide
	etcdThen := func(happen func(*story)) func(*story) {
		return func(s *story) {
			s.someone("a", master)
			s.someone("b", master)
			s.pod("etcd", "a", static, isReady)
			s.later()
			s.rollbook("a", mark(changed, "none"), instruct)
			s.someone("a", reboot)
			happen(s)
			s.rollbook("a", mark(failed, "none"))
			s.later()
			s.rollbook("b", mark(changed, "none"))
		}
	}
	judgeTales(t, []tale{
		{"back", spec, kept, etcdThen(func(s *story) { s.editPod("etcd", restarted) })},
		{"stale", spec, Quorum, etcdThen(func(*story) {})},
		{"absent", spec, Quorum, etcdThen(func(s *story) { s.gone("etcd") })},
	})
}
