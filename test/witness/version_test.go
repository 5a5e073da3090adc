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
	step := func(effects ...nodeEdit) func(*story) {
		return func(s *story) {
			s.claim("a")
			s.rollbook("a", mark(changed, ours), instruct)
			s.someone("a", effects...)
			s.editPod("driver-a", restarted)
			s.release("a")
		}
	}
	withEtcdOn := func(node string, edits ...podEdit) func(*story) {
		return func(s *story) {
			s.someone("a", master)
			s.someone("b", master)
			s.pod("etcd", node, append(edits, static)...)
			s.later()
			step(kubelet("v1.34.3"))(s)
		}
	}
	judgeTales(t, []tale{
		{"the kubelet has the version", byKubelet, kept, step(kubelet("v1.34.3+k3s1"))},
		{"the kubelet has another", byKubelet, HealthyFirst, step(kubelet("v1.34.30"))},
		{"the kubelet is a vendor's build", byKubelet, kept, step(kubelet("v1.34.3-eks-113cf36"))},
		{"the kubelet is a release candidate", byKubelet, HealthyFirst, step(kubelet("v1.34.3-rc1+k3s1"))},
		{"a Job changed nothing", byKubelet, HealthyFirst, func(s *story) {
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.pod("step", "a", func(p *corev1.Pod) { p.Labels[jobLabel] = "r" })
			s.release("a")
		}},
		{"no step ran", byKubelet, kept, func(s *story) { s.claim("a"); s.rollbook("a", mark(changed, ours)); s.release("a") }},
		{"rebooted", byReboot, kept, step(reboot)},
		{"not rebooted", byReboot, HealthyFirst, step()},
		{"etcd is Ready", byKubelet, kept, withEtcdOn("a", isReady)},
		{"etcd is not Ready", byKubelet, HealthyFirst, withEtcdOn("a")},
		{"another node's etcd is not Ready", byKubelet, Quorum, withEtcdOn("b")},
		{"another node's etcd has failed", byKubelet, Quorum, withEtcdOn("b", hasFailed)},
		{"another node's static pod was meant to finish", byKubelet, kept, withEtcdOn("b", hasFailed, func(p *corev1.Pod) {
			p.Spec.RestartPolicy = corev1.RestartPolicyNever
		})},
		{"an earlier step's Job is kept", byKubelet, kept, func(s *story) {
			s.pod("step", "a", hasFailed, func(p *corev1.Pod) { p.Labels[jobLabel] = "r" })
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.release("a")
		}},
	})
}
