package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const byKubelet, byReboot = "nodeVersion: {version: 1.34.3}", "nodeVersion: {version: june, verify: Reboot}"

func reboot(n *corev1.Node)   { n.Status.NodeInfo.BootID = "new" }
func instruct(n *corev1.Node) { n.Annotations[upgradeToAnnotation] = "1.34.3" }

func TestVersions(t *testing.T) {
	kubelet := func(version string) nodeEdit {
		return func(n *corev1.Node) { n.Status.NodeInfo.KubeletVersion = version }
	}
	step := func(effects ...nodeEdit) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours), instruct)
			s.editNode("a", effects...)
			s.editPod("driver-a", restarted)
			s.release("a")
		}
	}
	withEtcdOn := func(node string, edits ...podEdit) func(*historyBuilder) {
		return func(s *historyBuilder) {
			s.editNode("a", asControlPlane)
			s.editNode("b", asControlPlane)
			s.addPod("etcd", node, append(edits, static)...)
			s.waitOutLag()
			step(kubelet("v1.34.3"))(s)
		}
	}
	runCases(t, []testCase{
		{"the kubelet has the version", byKubelet, noViolation, step(kubelet("v1.34.3+k3s1"))},
		{"the kubelet has another", byKubelet, HealthyFirst, step(kubelet("v1.34.30"))},
		{"the kubelet is a vendor's build", byKubelet, noViolation, step(kubelet("v1.34.3-eks-113cf36"))},
		{"the kubelet is a release candidate", byKubelet, HealthyFirst, step(kubelet("v1.34.3-rc1+k3s1"))},
		{"a Job changed nothing", byKubelet, HealthyFirst, func(s *historyBuilder) {
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.addPod("step", "a", func(p *corev1.Pod) { p.Labels[jobLabel] = "r" })
			s.release("a")
		}},
		{"no step ran", byKubelet, noViolation, func(s *historyBuilder) { s.claim("a"); s.rollbookEdits("a", mark(changed, ours)); s.release("a") }},
		{"rebooted", byReboot, noViolation, step(reboot)},
		{"not rebooted", byReboot, HealthyFirst, step()},
		{"etcd is Ready", byKubelet, noViolation, withEtcdOn("a", isReady)},
		{"etcd is not Ready", byKubelet, HealthyFirst, withEtcdOn("a")},
		{"another node's etcd is not Ready", byKubelet, Quorum, withEtcdOn("b")},
		{"another node's etcd has failed", byKubelet, Quorum, withEtcdOn("b", hasFailed)},
		{"another node's static pod was meant to finish", byKubelet, noViolation, withEtcdOn("b", hasFailed, func(p *corev1.Pod) {
			p.Spec.RestartPolicy = corev1.RestartPolicyNever
		})},
		{"an earlier step's Job is kept", byKubelet, noViolation, func(s *historyBuilder) {
			s.addPod("step", "a", hasFailed, func(p *corev1.Pod) { p.Labels[jobLabel] = "r" })
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.release("a")
		}},
	})
}
