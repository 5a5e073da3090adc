package audit_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var (
	byAnnotation = event.Hold{Annotation: true}
	byRequest    = event.Hold{Requests: []event.UID{"nic"}}
	byBoth       = event.Hold{Annotation: true, Requests: []event.UID{"nic"}}

	wholeNode = event.DrainRequest{Pods: &event.Selector{}}
	onlyTrain = event.DrainRequest{Pods: appIs("train")}
)

func maintenance(spec *event.Spec) {
	spec.Version, spec.Maintenance = nil, &event.MaintenanceSpec{NodeMaintenance: true}
}

func maintenanceAnd(edit func(*event.Spec)) func(*event.Spec) {
	return func(spec *event.Spec) { maintenance(spec); edit(spec) }
}

// request returns a NodeMaintenance for a1.
func request(name string, asks event.DrainRequest) *event.NodeMaintenance {
	return &event.NodeMaintenance{Ref: ref("ops", name), Node: "a1", Requestor: name + ".example.com", Asks: asks}
}

func annotate(n *event.Node) { n.Marks.Hold = "memory" }

func removeAnnotation(n *event.Node) { n.Marks.Hold = "" }

// editMarks patches a1. edit gets a copy of its marks and its claim.
func (s *scenario) editMarks(edit func(*event.Marks)) {
	to := s.nodes["a1"].Marks
	to.Claim = new(*to.Claim)
	to.Claim.Holders = append([]event.Holder{}, to.Claim.Holders...)
	edit(&to)
	s.patch("a1", to)
}

// askAndClaim annotates a1, and claims it.
func (s *scenario) askAndClaim() { s.editNode("a1", annotate); s.claimNode("a1") }

// setHold writes the hold into a1's claim, with no live read.
func (s *scenario) setHold(hold event.Hold) {
	s.editMarks(func(m *event.Marks) {
		h := &m.Claim.Holders[0]
		h.State, h.Hold, h.Baseline = event.StateChanged, &hold, cmp.Or(h.Baseline, &event.Baseline{Network: true})
	})
}

func (s *scenario) handOver(hold event.Hold) { s.read("a1", event.LiveRead{}); s.setHold(hold) }

func (s *scenario) holdByAnnotation() { s.askAndClaim(); s.handOver(byAnnotation) }

func (s *scenario) holdByRequest(asks event.DrainRequest) {
	s.emit(request("nic", asks))
	s.claimNode("a1")
	s.handOver(byRequest)
}

// claimWithoutCordon claims a1 as for a request that has cordon: false, and reads it.
func (s *scenario) claimWithoutCordon() {
	to := claim("a1", event.Holder{State: event.StateClaimed, Rules: s.claimRules})
	to.Cordoned, to.Hold, to.Claim.Cordon, to.Claim.Holders[0].Mode = false, s.nodes["a1"].Marks.Hold, event.CordonNone, event.Replace
	s.patch("a1", to)
	c := &event.Command{Action: event.Confirm, Rollout: "os", Node: s.nodes["a1"].Ref, Claim: "a1", Holder: "os"}
	s.emit(c)
	s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.Done, LiveRead: &event.LiveRead{}, At: s.last.Time})
}

func (s *scenario) endAnnotation() { s.editNode("a1", removeAnnotation); s.setHold(event.Hold{}) }

func TestHandOverNeedsADrainedNode(t *testing.T) {
	const (
		toAnnotation = "before the hand-over to the annotation rollbook.dev/hold"
		toRequest    = "before the hand-over to NodeMaintenance ops/nic"
	)
	leaving, user := replica("web-1", "a1"), replica("web-1", "a1")
	leaving.Terminating, user.Resources = true, []string{"nvidia.com/rdma"}
	exceptWeb := maintenanceAnd(func(spec *event.Spec) { spec.Drain.Except = appIs("web") })
	annotated := func(facts ...event.Body) func(*scenario) {
		return func(s *scenario) { s.emit(facts...); s.holdByAnnotation() }
	}
	requested := func(asks event.DrainRequest, facts ...event.Body) func(*scenario) {
		return func(s *scenario) { s.emit(facts...); s.holdByRequest(asks) }
	}
	down := func(play func(*scenario)) func(*scenario) {
		return func(s *scenario) { s.editNode("a1", powerOff); play(s) }
	}
	withVolume := func(s *scenario) {
		s.askAndClaim()
		s.read("a1", event.LiveRead{Volumes: []string{"db"}})
		s.setHold(byAnnotation)
	}
	addedLater := func(edit func(*event.NodeMaintenance)) func(*scenario) {
		return func(s *scenario) {
			s.holdByAnnotation()
			m := request("nic", onlyTrain)
			edit(m)
			s.emit(m)
			s.handOver(byBoth)
		}
	}
	web, rdma := new(replica("web-1", "a1")), event.DrainRequest{Pods: &event.Selector{}, Resources: []string{"rdma"}}
	movable, withEmptyDir, losesEmptyDir := &event.OwnPlacement{Pod: everywhere}, ownPod, wholeNode
	withEmptyDir.EmptyDir, losesEmptyDir.DeleteEmptyDirData = true, true
	specLosesEmptyDir := maintenanceAnd(func(spec *event.Spec) { spec.Drain.DeleteEmptyDirData = true })
	testCasesUnder(t, event.BudgetRules, audit.DrainedFirst, true, []workloadCase{
		{"drained", "", maintenance, func(s *scenario) { p := s.run("web-1", "a1"); s.askAndClaim(); s.evict(p); s.handOver(byAnnotation) }},
		{"a pod has stayed", "pod shop/web-1 had to leave, and was still there " + toAnnotation, maintenance, annotated(web)},
		{"the rollout leaves it", "", exceptWeb, annotated(web)},
		{"no live read", "followed no live read", maintenance, func(s *scenario) { s.askAndClaim(); s.setHold(byAnnotation) }},
		{"a pod that the watch has not shown", "not accounted for", maintenance, func(s *scenario) {
			s.askAndClaim()
			s.read("a1", event.LiveRead{Running: []event.UID{"new"}})
			s.setHold(byAnnotation)
		}},
		{"no cordon", "not cordoned " + toAnnotation, maintenance, func(s *scenario) { s.editNode("a1", annotate); s.claimWithoutCordon(); s.setHold(byAnnotation) }},
		{"in the patch that claims the node", "before a rollout with maintenance had claimed it", maintenance, func(s *scenario) {
			s.editNode("a1", annotate)
			s.writeClaim("a1", event.Holder{State: event.StateChanged, Hold: &byAnnotation})
		}},
		{"a pod is terminating", toAnnotation, maintenance, annotated(&leaving)},
		{"on a node that is down", "", maintenance, down(annotated(&leaving))},
		{"a pod there was never evicted", toAnnotation, maintenance, down(annotated(web))},
		{"a volume is in use", "volume db was still in use " + toAnnotation, maintenance, withVolume},
		{"a volume on a node that is down", "", maintenance, down(withVolume)},
		{"rollbook's pod cannot leave", "with rollbook's own pod on it", maintenance, annotated(new(ownPod))},

		{"a request names the pod", "pod shop/web-1 had to leave, and was still there " + toRequest, maintenance, requested(wholeNode, web)},
		{"the rollout's except does not apply", toRequest, exceptWeb, requested(wholeNode, web)},
		{"it names other pods", "", maintenance, requested(onlyTrain, web)},
		{"it names a resource", "", maintenance, requested(rdma, web)},
		{"that the pod uses", toRequest, maintenance, requested(rdma, &user)},
		{"it has no drainSpec", "", maintenance, requested(event.DrainRequest{}, web)},
		{"it leaves rollbook's pod", "", maintenance, requested(onlyTrain, movable, new(ownPod))},
		{"it names rollbook's pod", "could move to b2, and was still there " + toRequest, maintenance, requested(wholeNode, movable, new(ownPod))},
		{"only the rollout may delete that pod's emptyDir", "", specLosesEmptyDir, requested(wholeNode, movable, &withEmptyDir)},
		{"the request may", "could move to b2", maintenance, requested(losesEmptyDir, movable, &withEmptyDir)},
		{"cordon: false", "", maintenance, func(s *scenario) {
			s.emit(web, request("nic", event.DrainRequest{NoCordon: true}))
			s.claimWithoutCordon()
			s.setHold(byRequest)
		}},
		{"cordon: true", "not cordoned " + toRequest, maintenance, func(s *scenario) {
			s.emit(request("nic", event.DrainRequest{}))
			s.claimWithoutCordon()
			s.setHold(byRequest)
		}},

		{"a second asker gets only its own drain", "", maintenance, func(s *scenario) {
			s.holdByAnnotation()
			s.emit(web, request("nic", onlyTrain))
			s.handOver(byBoth)
		}},
		{"and needs that", "pod shop/web-1 had to leave", maintenance, func(s *scenario) {
			requested(onlyTrain, web)(s)
			s.editNode("a1", annotate)
			s.handOver(byBoth)
		}},
		{"and a new live read", toRequest + " was 1h0m0s old", maintenance, func(s *scenario) {
			s.holdByAnnotation()
			s.wait(time.Hour)
			s.emit(request("nic", onlyTrain))
			s.setHold(byBoth)
		}},
		{"a request for another node", "did not ask for it, with UID nic", maintenance, addedLater(func(m *event.NodeMaintenance) { m.Node = "b1" })},
		{"an invalid request", "ops/nic, which was invalid", maintenance, addedLater(func(m *event.NodeMaintenance) { m.Invalid = "no" })},
		{"no annotation", "an annotation that it did not have", maintenance, func(s *scenario) { s.holdByRequest(wholeNode); s.handOver(byBoth) }},
	})
}

func TestARequestIsReadyOnlyAfterTheHandOver(t *testing.T) {
	const early = "NodeMaintenance ops/nic was answered Ready before the node was handed over"
	asked, ready := request("nic", wholeNode), request("nic", wholeNode)
	ready.Answer = "Ready"
	testCasesUnder(t, event.BudgetRules, audit.DrainedFirst, true, []workloadCase{
		{"handed over", "", maintenance, func(s *scenario) { s.holdByRequest(wholeNode); s.emit(ready) }},
		{"only claimed", early, maintenance, func(s *scenario) { s.emit(asked); s.claimNode("a1"); s.emit(ready, ready) }},
		{"handed over to someone else", early, maintenance, func(s *scenario) { s.holdByAnnotation(); s.emit(asked, ready) }},
		{"the answer is seen after an uncordon", "", maintenance, func(s *scenario) { s.holdByRequest(wholeNode); s.recordon(); s.emit(ready) }},
		{"Ready when it is first seen", "", maintenance, func(s *scenario) { s.emit(ready) }},
		{"older than the snapshot", "", maintenance, func(s *scenario) { s.beginAtSnapshot(asked); s.emit(ready) }},
		{"newer than the snapshot", early, maintenance, func(s *scenario) { s.beginAtSnapshot(); s.emit(asked, ready) }},
		{"from before lost events", "", maintenance, func(s *scenario) { s.emit(asked); s.boot(&event.JournalGap{Sequence: 900}); s.emit(ready) }},
		{"listed after them", "", maintenance, func(s *scenario) { s.boot(&event.JournalGap{Sequence: 900}, asked); s.emit(ready) }},
		{"created after them", early, maintenance, func(s *scenario) { s.boot(&event.JournalGap{Sequence: 900}); s.emit(asked, ready) }},
		{"another operator answers", "", anySpec, func(s *scenario) { s.emit(asked, ready) }},
	})
}

func TestAHoldHasARowThatNamesItsAskers(t *testing.T) {
	s := scenarioWithRules(event.BudgetRules, event.BudgetRules)
	s.editSpec(maintenance)
	s.holdByRequest(wholeNode)
	s.editNode("a1", annotate)
	s.handOver(byBoth)
	assert.Equal(t, audit.InProgress, s.auditor.Report().Upgrades[0].Outcome)
	s.emit(&event.Gone{Kind: event.NodeMaintenances, Ref: ref("ops", "nic")})
	s.endAnnotation()
	s.release("a1")

	report := s.auditor.Report()
	assert.Empty(t, report.Findings)
	require.Len(t, report.Upgrades, 1)
	row := report.Upgrades[0]
	assert.Equal(t, []string{"", "nic.example.com rollbook.dev/hold", "Upgraded"}, []string{row.From, row.AskedBy, string(row.Outcome)})
}
