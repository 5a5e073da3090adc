package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var (
	etcd   = event.Pod{Ref: ref("kube-system", "etcd-a1"), Node: "a1", Mirror: true, Ready: true, ReadyAt: 1, Restarts: 2}
	cni    = event.DaemonSet{Ref: ref("kube-system", "cni"), Placement: everywhere}
	cniPod = event.Pod{Ref: ref("kube-system", "cni-x"), Node: "a1", Controller: "DaemonSet", DaemonSet: "cni", Ready: true, ReadyAt: 1}
)

func gpus(count int64) []event.Device {
	return []event.Device{{Resource: "nvidia.com/gpu", Count: count}}
}

// populateNode claims a1 with a pod or device of each kind on it, and returns the correct baseline.
// That omits the pods that are broken or meant to end.
func (s *scenario) populateNode() event.Baseline {
	s.editNode("a1", func(n *event.Node) { n.Devices, n.BootID = gpus(8), "boot" })
	s.emit(new(etcd), new(cni), new(cniPod),
		&event.Pod{Ref: ref("kube-system", "setup-a1"), Node: "a1", Mirror: true, OneShot: true, Ready: true},
		&event.DaemonSet{Ref: ref("ns", "broken"), Placement: everywhere},
		&event.Pod{Ref: ref("ns", "broken-x"), Node: "a1", Controller: "DaemonSet", DaemonSet: "broken"})
	s.claimNode("a1")
	s.read("a1", event.LiveRead{})
	return event.Baseline{
		Mirrors:    []event.BaselinePod{{Namespace: etcd.Namespace, Name: etcd.Name, Pod: etcd.UID, ReadyAt: 1, Changes: 2, BootID: "boot"}},
		DaemonSets: []event.BaselinePod{{Namespace: cni.Namespace, Name: cni.Name, Pod: cniPod.UID, ReadyAt: 1, BootID: "boot"}},
		Network:    true, Devices: gpus(8),
	}
}

func readyAnew(p event.Pod) *event.Pod {
	p.ReadyAt++
	return &p
}

func ended(p event.Pod) *event.Pod {
	p.Ready, p.Finished = false, true
	return &p
}

// rebootAndRecover reboots a1, and makes everything on it healthy again.
func (s *scenario) rebootAndRecover() {
	s.instruct("a1", "1", s.populateNode())
	s.reboot("a1")
	s.emit(readyAnew(etcd), readyAnew(cniPod), ended(event.Pod{Ref: ref("kube-system", "setup-a1"), Node: "a1", Mirror: true, OneShot: true}))
}

func TestWhatRanBeforeAStepMustBeHealthyAfterIt(t *testing.T) {
	releasedAfter := func(harm func(*scenario)) func(*scenario, bool) uint64 {
		return func(s *scenario, broken bool) uint64 {
			if s.rebootAndRecover(); broken {
				harm(s)
			}
			return s.release("a1")
		}
	}
	seen := func(b event.Body) func(*scenario, bool) uint64 { return releasedAfter(func(s *scenario) { s.emit(b) }) }
	unready := cniPod
	unready.Ready = false
	testRules(t, audit.HealthyFirst, byClaim, []ruleCase{
		{"static pod kube-system/etcd-a1 was missing", seen(gone(etcd))},
		{"static pod kube-system/etcd-a1 had ended", seen(ended(etcd))},
		{"static pod kube-system/etcd-a1 had not been Ready since the node's reboot", seen(new(etcd))},
		{"the pod of DaemonSet kube-system/cni was not Ready", seen(&unready)},
		{"the pod of DaemonSet kube-system/cni had ended", seen(ended(cniPod))},
		{"the pod of DaemonSet kube-system/cni had not been Ready since the node's reboot", seen(new(cniPod))},
		{"the pod of DaemonSet kube-system/cni was missing", releasedAfter(func(s *scenario) {
			s.editNode("a1", func(n *event.Node) { n.Taints = []event.Taint{notReady} })
			s.emit(gone(cniPod))
		})},
		{"the pod of DaemonSet kube-system/cni was not Ready", releasedAfter(func(s *scenario) {
			s.editNode("a1", func(n *event.Node) { n.Taints = []event.Taint{{Key: "dedicated", Effect: "NoSchedule"}} })
			s.emit(&unready)
		})},
		{"its network was unavailable", releasedAfter(func(s *scenario) { s.editNode("a1", func(n *event.Node) { n.NetworkUnavailable = true }) })},
		{"it had 7 of the 8 nvidia.com/gpu", releasedAfter(func(s *scenario) { s.editNode("a1", func(n *event.Node) { n.Devices = gpus(7) }) })},
	})
}

func TestAReleaseCandidateIsNotTheRelease(t *testing.T) {
	reports := func(early, final string) func(*scenario, bool) uint64 {
		return func(s *scenario, broken bool) uint64 {
			list, step := s.populateNode(), event.Step{Task: event.NodeTask{ID: "1"}, Version: "v1.34.3", Verify: event.ByKubelet, BootID: "boot"}
			s.writeClaim("a1", event.Holder{State: event.StateChanged, Step: new(step), Baseline: &list})
			s.editNode("a1", func(n *event.Node) { n.Version = map[bool]string{true: early, false: final}[broken] })
			step.Task.Done = true
			return s.writeClaim("a1", event.Holder{State: event.StateChanged, Step: &step, Baseline: &list})
		}
	}
	testRules(t, audit.HealthyFirst, byProcess, []ruleCase{
		{"the kubelet was at v1.34.3-rc.1", reports("v1.34.3-rc.1", "v1.34.3-eks-113cf36")},
		{"the kubelet was at v1.34.3-rc1+k3s1", reports("v1.34.3-rc1+k3s1", "v1.34.3+k3s1")},
	})
}

func TestWhatCountsAsHealthyAgain(t *testing.T) {
	restarted, successor := etcd, cniPod
	restarted.Restarts++
	successor.Ref = ref("kube-system", "cni-y")
	for name, bodies := range map[string][]event.Body{
		"a restart that never showed as not Ready": {&restarted},
		"a new pod beside the one that ended":      {ended(cniPod), &successor},
		"a DaemonSet that is gone":                 {gone(cniPod), &event.Gone{Kind: event.DaemonSets, Ref: cni.Ref}},
		"a DaemonSet that is for other nodes now":  {gone(cniPod), &event.DaemonSet{Ref: cni.Ref}},
	} {
		s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
		s.rebootAndRecover()
		s.emit(bodies...)
		s.release("a1")
		report := s.auditor.Report()
		assert.Empty(t, report.Findings, name)
		assert.Equal(t, audit.Upgraded, report.Upgrades[0].Outcome, name)
	}
}

func TestTheClaimListsAllThatWasHealthy(t *testing.T) {
	omits := func(omit func(*event.Baseline)) func(*scenario, bool) uint64 {
		return func(s *scenario, broken bool) uint64 {
			list := s.populateNode()
			if broken {
				omit(&list)
			}
			return s.instruct("a1", "1", list)
		}
	}
	testRules(t, audit.HealthyFirst, byClaim, []ruleCase{
		{"leaves out static pod kube-system/etcd-a1", omits(func(b *event.Baseline) { b.Mirrors = nil })},
		{"leaves out the status of static pod kube-system/etcd-a1", omits(func(b *event.Baseline) { b.Mirrors[0].Changes = 0 })},
		{"leaves out pod kube-system/cni-x of DaemonSet kube-system/cni", omits(func(b *event.Baseline) { b.DaemonSets = nil })},
		{"leaves out the status of pod kube-system/cni-x", omits(func(b *event.Baseline) { b.DaemonSets[0].ReadyAt = 0 })},
		{"leaves out the node's network", omits(func(b *event.Baseline) { b.Network = false })},
		{"leaves out 2 of the node's 8 nvidia.com/gpu", omits(func(b *event.Baseline) { b.Devices = gpus(6) })},
		{"DaemonSet kube-system/cni was dropped from the claim's list", func(s *scenario, broken bool) uint64 {
			list := s.populateNode()
			s.instruct("a1", "1", list)
			s.emit(ended(cniPod))
			if s.read("a1", event.LiveRead{}); broken {
				list.DaemonSets = nil
			}
			return s.instruct("a1", "2", list)
		}},
		{"leaves out static pod kube-system/late-a1", func(s *scenario, broken bool) uint64 {
			list := s.populateNode()
			task := event.NodeTask{ID: "1", Template: "job", Job: "job"}
			s.writeClaim("a1", event.Holder{State: event.StateChanged, Step: &event.Step{Task: task}, Baseline: &list})
			s.emit(&event.Pod{Ref: ref("kube-system", "late-a1"), Node: "a1", Mirror: true, Ready: broken})
			read := s.read("a1", event.LiveRead{})
			s.emit(&event.Command{
				Action: event.ResumeJob, Rollout: "os", Node: s.nodes["a1"].Ref, Holder: "os",
				Object: event.Ref{Name: task.JobName(), UID: task.Job}, Confirmation: read,
			})
			return s.last.Sequence
		}},
	})
}

func TestAControlPlaneNodeIsDownUntilItsStaticPodsAreBack(t *testing.T) {
	promote := func(s *scenario, name string) { s.editNode(name, func(n *event.Node) { n.ControlPlane = true }) }
	// This control plane is always cordoned, so only a1's static pods can block a2.
	cordonedStartAfter := func(harm event.Body) func(*scenario, bool) uint64 {
		return func(s *scenario, broken bool) uint64 {
			promote(s, "a1")
			s.rebootAndRecover()
			s.editNode("a1", func(n *event.Node) {
				n.Marks.Claim = new(*n.Marks.Claim)
				n.Marks.Claim.Cordon = event.CordonTheirs
			})
			s.editNode("a2", func(n *event.Node) { n.ControlPlane, n.Marks.Cordoned = true, true })
			if broken {
				s.emit(harm)
			}
			marks := claim("a2", event.Holder{State: event.StateClaimed, Rules: s.rules})
			marks.Claim.Cordon = event.CordonTheirs
			return s.patch("a2", marks)
		}
	}
	testRules(t, audit.Quorum, byClaim, []ruleCase{
		{"a1 was down: static pod kube-system/etcd-a1 was missing", cordonedStartAfter(gone(etcd))},
		{"a1 was down: static pod kube-system/etcd-a1 had not been Ready since", cordonedStartAfter(new(etcd))},
	})
	testRules(t, audit.Quorum, byProcess, []ruleCase{
		{"control-plane node a2 was down", func(s *scenario, broken bool) uint64 {
			promote(s, "a1")
			promote(s, "a2")
			s.claimNode("a1")
			s.emit(ended(event.Pod{Ref: ref("kube-system", "etcd-a2"), Node: "a2", Mirror: true, OneShot: !broken}))
			return s.step(event.LiveRead{})
		}},
	})
}
