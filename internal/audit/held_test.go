package audit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// recordon has someone uncordon a1. rollbook cordons it again, and empties its hold.
func (s *scenario) recordon() {
	s.editNode("a1", uncordon)
	s.editMarks(func(m *event.Marks) { m.Cordoned, m.Claim.Holders[0].Hold = true, &event.Hold{} })
}

func (s *scenario) failHold() {
	s.editMarks(func(m *event.Marks) {
		m.Claim.Holders[0].State, m.Claim.Holders[0].Hold = event.StateFailed, &event.Hold{}
	})
}

func (s *scenario) startDeletion() { s.rollout.Deleting = true; s.emit(new(s.rollout)) }

func (s *scenario) abandonHold() {
	s.startDeletion()
	s.editMarks(func(m *event.Marks) { m.Claim.Holders, m.Claim.Abandoned = nil, m.Claim.Holders })
	s.emit(&event.Gone{Kind: event.Rollouts, Ref: s.rollout.Ref})
}

func (s *scenario) join(h event.Holder) {
	s.editMarks(func(m *event.Marks) { m.Claim.Holders = append(m.Claim.Holders, h) })
}

func (s *scenario) abort() {
	s.ask(event.ControlRequests{Abort: event.ControlRequest{Stamp: "1", Target: s.status.Target.Name}})
	s.status.Controls.Abort = "1"
	s.emit(new(s.status))
}

// held plays the rest of a journal in which a1 is held for its annotation.
func held(then func(*scenario)) func(*scenario) {
	return func(s *scenario) { s.holdByAnnotation(); then(s) }
}

func TestAHeldNodeStaysOut(t *testing.T) {
	const uncordoned, ended = "uncordoned while the annotation rollbook.dev/hold held it", "was ended while it was still there"
	release := func(s *scenario) { s.release("a1") }
	requestEnds := func(facts ...event.Body) func(*scenario) {
		return func(s *scenario) { s.holdByRequest(wholeNode); s.emit(facts...); s.setHold(event.Hold{}) }
	}
	deleted, shared := request("nic", wholeNode), request("nic", wholeNode)
	deleted.Deleting, shared.Deleting, shared.OtherRequestors = true, true, []string{"gpu.example.com"}
	unseen := func(view event.View) func(*scenario) {
		return func(s *scenario) { s.holdByRequest(wholeNode); s.beginAtSnapshot(&view); s.setHold(event.Hold{}) }
	}
	noCordon := func(s *scenario) {
		s.emit(request("nic", event.DrainRequest{NoCordon: true}))
		s.claimWithoutCordon()
		s.setHold(byRequest)
	}
	testCasesUnder(t, event.BudgetRules, audit.Held, true, []workloadCase{
		{"released when the annotation is gone", "", maintenance, held(func(s *scenario) { s.endAnnotation(); release(s) })},
		{"released before", uncordoned, maintenance, held(release)},
		{"by an abort", uncordoned, maintenance, held(func(s *scenario) { s.abort(); release(s) })},
		{"by the rollout's deletion", uncordoned, maintenance, held(func(s *scenario) { s.startDeletion(); release(s) })},
		{"in a journal that begins later", uncordoned, maintenance, held(func(s *scenario) { s.beginAtSnapshot(); release(s) })},
		{"uncordoned under its claim", uncordoned, maintenance, held(func(s *scenario) { s.editMarks(func(m *event.Marks) { m.Cordoned = false }) })},
		{"released with someone else's cordon", "released while the annotation", maintenance, held(func(s *scenario) {
			s.editMarks(func(m *event.Marks) { m.Claim.Cordon = event.CordonTheirs })
			s.patch("a1", event.Marks{Cordoned: true})
		})},
		{"taken out of the hold", "the annotation rollbook.dev/hold " + ended, maintenance, held(func(s *scenario) { s.setHold(event.Hold{}) })},
		{"someone uncordons it", "", maintenance, held(func(s *scenario) { s.recordon(); s.handOver(byAnnotation) })},
		{"and it is released", uncordoned, maintenance, held(func(s *scenario) { s.recordon(); release(s) })},
		{"it fails", "", maintenance, held(func(s *scenario) { s.failHold() })},
		{"it fails and is released", uncordoned, maintenance, held(func(s *scenario) { s.failHold(); release(s) })},
		{"it is asked for again, and not yet handed over", "", maintenance, held(func(s *scenario) { s.endAnnotation(); s.editNode("a1", annotate); release(s) })},
		{"abandoned", "", maintenance, held(func(s *scenario) { s.abandonHold() })},
		{"a person takes it back", "", maintenance, held(func(s *scenario) { s.abandonHold(); s.editNode("a1", uncordon); release(s) })},
		{"an after is due", "outcome Upgraded while the node was held", maintenance, held(func(s *scenario) {
			s.editMarks(func(m *event.Marks) { m.Claim.Holders[0].Outcome = event.HookUpgraded })
		})},

		{"the request is gone", "", maintenance, requestEnds(&event.Gone{Kind: event.NodeMaintenances, Ref: deleted.Ref})},
		{"it is being deleted", "", maintenance, requestEnds(deleted)},
		{"it is still there", "NodeMaintenance ops/nic " + ended, maintenance, requestEnds()},
		{"another requestor is on its list", ended, maintenance, requestEnds(shared)},
		{"it is missing from a synced view", "", maintenance, unseen(event.View{Kind: event.NodeMaintenances, Synced: true})},
		{"there is no view", "that rollbook could not see", maintenance, unseen(event.View{Kind: event.NodeMaintenances})},
		{"one of two is done", "", maintenance, func(s *scenario) {
			s.holdByRequest(wholeNode)
			s.editNode("a1", annotate)
			s.handOver(byBoth)
			s.emit(deleted)
			s.setHold(byAnnotation)
		}},
		{"a hold without a cordon", "released while NodeMaintenance ops/nic held it", maintenance, func(s *scenario) { noCordon(s); release(s) }},
		{"its rollout's deletion has to wait", "released while", maintenance, func(s *scenario) { noCordon(s); s.startDeletion(); release(s) }},
		{"its rollout is gone", "", maintenance, func(s *scenario) {
			noCordon(s)
			s.emit(&event.Gone{Kind: event.Rollouts, Ref: s.rollout.Ref})
			release(s)
		}},
	})
}

func TestAHeldNodeIsLeftAlone(t *testing.T) {
	// besideFailed holds a1 although rollout nic has failed there.
	besideFailed := func(then func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			nic := s.addRollout("nic")
			nic.State = event.StateFailed
			s.askAndClaim()
			s.join(nic)
			s.handOver(byAnnotation)
			then(s)
		}
	}
	evictsWeb := func(asks event.DrainRequest) func(*scenario) {
		return held(func(s *scenario) { s.emit(request("nic", asks)); s.evict(s.run("web-1", "a1")) })
	}
	testCasesUnder(t, event.BudgetRules, audit.Held, true, []workloadCase{
		{"another rollout starts", "started while it was held", maintenance, held(func(s *scenario) { s.join(s.addRollout("nic")) })},
		{"on an abandoned node", "started while it was held", maintenance, held(func(s *scenario) { s.abandonHold(); s.join(s.addRollout("nic")) })},
		{"another rollout is at work", "while rollout nic was at work on it", maintenance, func(s *scenario) {
			s.askAndClaim()
			s.join(s.addRollout("nic"))
			s.handOver(byAnnotation)
		}},
		{"it has failed, and leaves", "", maintenance, besideFailed(func(s *scenario) { s.editMarks(func(m *event.Marks) { m.Claim.Holders = m.Claim.Holders[:1] }) })},
		{"it repairs the node", "started while it was held", maintenance, besideFailed(func(s *scenario) {
			s.editMarks(func(m *event.Marks) { m.Claim.Holders[1].State, m.Claim.Holders[1].Repair = event.StateClaimed, true })
		})},
		{"it evicts a pod", "pod shop/web-1 was evicted while the node was held", maintenance, besideFailed(func(s *scenario) {
			s.emit(&event.Command{Action: event.Evict, Rollout: "nic", Holder: "nic", Node: s.nodes["a1"].Ref, Object: s.run("web-1", "a1").Ref})
		})},
		{"it changes the node", "changed while it was held", maintenance, held(func(s *scenario) {
			nic := s.addRollout("nic")
			s.editNode("a1", func(n *event.Node) {
				n.Marks.Claim = &event.Claim{ID: "a1", Cordon: event.CordonOurs, Holders: []event.Holder{s.holder(), nic}}
			})
			s.editMarks(func(m *event.Marks) { m.Claim.Holders[1].State = event.StateChanged })
		})},
		{"it resumes a prepare.job", "was resumed while the node was held", maintenanceAnd(withPrepareJob), func(s *scenario) {
			s.passPrepareJob()
			s.holdByAnnotation()
			s.decide("a1", event.Progress{})
			s.passPrepareJob()
		}},
		{"a second drain evicts what it names", "", maintenance, evictsWeb(wholeNode)},
		{"and more", "shop/web-1 was evicted from the held node", maintenance, evictsWeb(onlyTrain)},
		{"a holder has had its drain", "was evicted from the held node", maintenance, func(s *scenario) { s.holdByRequest(wholeNode); s.evict(s.run("web-1", "a1")) }},
		{"a request beyond the node's limit has none yet", "was evicted from the held node", maintenance, func(s *scenario) {
			s.holdByRequest(onlyTrain)
			for i := range event.MaxRequestsOnNode - 1 {
				s.emit(request(fmt.Sprint("earlier-", i), onlyTrain))
			}
			s.emit(request("later", wholeNode))
			s.evict(s.run("web-1", "a1"))
		}},
	})
}

// The promises that are older than holds apply to them too.
func TestOtherPromisesUnderAHold(t *testing.T) {
	test := func(promise audit.Promise, cases ...workloadCase) {
		t.Run(string(promise), func(t *testing.T) { testCasesUnder(t, event.BudgetRules, promise, false, cases) })
	}
	holdNext := func(s *scenario) { s.editNode("a2", annotate); s.claimNode("a2") }
	oneAtATime := maintenanceAnd(func(spec *event.Spec) { spec.MaxParallel = event.Amount{Value: 1} })
	halfOut := maintenanceAnd(func(spec *event.Spec) { spec.MaxUnavailable = event.Amount{Value: 50, Percent: true} })
	test(audit.Budget,
		workloadCase{"a held node takes no slot", "", oneAtATime, held(holdNext)},
		workloadCase{"one that is drained does", "maxParallel is 1", oneAtATime, func(s *scenario) { s.askAndClaim(); holdNext(s) }},
		workloadCase{"a percentage is of all selected nodes", "", halfOut, held(holdNext)},
		workloadCase{"a held node is unavailable", "2 unavailable, and maxUnavailable is 2", halfOut, held(func(s *scenario) { s.editNode("b1", powerOff); holdNext(s) })},
		workloadCase{"also to a NodeBudget", "NodeBudget fleet allows 1", maintenance, held(func(s *scenario) { s.emit(fleetOf(1)); holdNext(s) })},
		workloadCase{"skip does not excuse a failure", "maxFailed is 0", maintenance, held(func(s *scenario) {
			s.editNode("a1", func(n *event.Node) { n.Marks.Skip = true })
			s.failHold()
			holdNext(s)
		})},
		workloadCase{"an adoption is no start", "", maintenance, held(func(s *scenario) {
			s.abandonHold()
			s.emit(&event.Rollout{Ref: ref("", "next"), Spec: s.rollout.Spec}, fleetOf(0), &event.FreezeState{Budget: fleetRef, Frozen: true})
			s.editMarks(func(m *event.Marks) {
				m.Claim.Holders, m.Claim.Abandoned = append(m.Claim.Holders, m.Claim.Abandoned...), nil
				m.Claim.Holders[0].Rollout, m.Claim.Holders[0].UID = "next", "next"
			})
		})})
	test(audit.Once, workloadCase{"nobody has asked", "nobody had asked to hold it", maintenance, func(s *scenario) { s.claimNode("a1") }})
	test(audit.Controls,
		workloadCase{"a hand-over after an abort", "after the run was aborted", maintenance, func(s *scenario) { s.askAndClaim(); s.abort(); s.handOver(byAnnotation) }},
		workloadCase{"an abort lasts until a resume", "with no resume since", maintenance, func(s *scenario) {
			s.abort()
			s.status.Target.Name = "hold-2"
			s.emit(new(s.status))
			s.askAndClaim()
		}})

	controlPlane := func(then func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			s.editNode("a1", func(n *event.Node) { n.ControlPlane = true })
			s.editNode("a2", func(n *event.Node) { n.ControlPlane = true })
			then(s)
		}
	}
	test(audit.Quorum,
		workloadCase{"one control-plane node", "", maintenance, controlPlane((*scenario).holdByAnnotation)},
		workloadCase{"another goes down in the drain", "control-plane node a2 was down", maintenance, controlPlane(func(s *scenario) {
			s.askAndClaim()
			s.editNode("a2", powerOff)
			s.handOver(byAnnotation)
		})},
		workloadCase{"another is held without a cordon", "control-plane node a1 was held", maintenance, controlPlane(func(s *scenario) {
			s.emit(request("nic", event.DrainRequest{NoCordon: true}))
			s.claimWithoutCordon()
			s.setHold(byRequest)
			holdNext(s)
		})})

	// comesBack holds a1 with what is healthy on it, and releases it after the hold.
	comesBack := func(meanwhile func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			s.editNode("a1", annotate)
			list := s.populateNode()
			s.writeClaim("a1", event.Holder{State: event.StateChanged, Hold: &byAnnotation, Baseline: &list})
			s.endAnnotation()
			meanwhile(s)
			s.release("a1")
		}
	}
	test(audit.HealthyFirst,
		workloadCase{"all is back", "", maintenance, comesBack(func(*scenario) {})},
		workloadCase{"the node is down", "it was not Ready", maintenance, comesBack(func(s *scenario) { s.editNode("a1", powerOff) })},
		workloadCase{"a device is missing", "7 of the 8 nvidia.com/gpu", maintenance, comesBack(func(s *scenario) { s.editNode("a1", func(n *event.Node) { n.Devices = gpus(7) }) })},
		workloadCase{"a pod is missing after a failure", "kube-system/cni was missing", maintenance, comesBack(func(s *scenario) { s.emit(gone(cniPod)); s.failHold() })},
		workloadCase{"the list is short", "leaves out static pod", maintenance, func(s *scenario) { s.editNode("a1", annotate); s.populateNode(); s.setHold(byAnnotation) }})

	hooked := maintenanceAnd(withHooks)
	withBefores := func(then func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			s.editNode("a1", annotate)
			s.claimAndRunBefore("lb", "ceph")
			s.handOver(byAnnotation)
			then(s)
		}
	}
	test(audit.Undone,
		workloadCase{"a hand-over before the hooks", "handed over though hook lb had not begun", hooked, (*scenario).holdByAnnotation},
		workloadCase{"the hooks stay with an abandoned hold", "", hooked, withBefores((*scenario).abandonHold)},
		workloadCase{"the after follows the hold", "", hooked, withBefores(func(s *scenario) {
			s.endAnnotation()
			s.endWork(event.HookUpgraded)
			s.runAfter("ceph", "lb")
			s.release("a1")
		})})

	retries := func(meanwhile ...event.Body) func(*scenario) {
		return func(s *scenario) {
			s.emit(request("nic", wholeNode))
			web := s.run("web-1", "a1")
			s.claimNode("a1")
			s.setAside(event.Reason{Code: event.DrainTimeout, Cause: event.Refused, Object: web.Ref})
			s.release("a1")
			s.emit(meanwhile...)
			s.claimNode("a1")
		}
	}
	test(audit.Patience,
		workloadCase{"the same drain", "though nothing had changed", maintenance, retries()},
		workloadCase{"the request no longer names the pod", "", maintenance, retries(request("nic", onlyTrain))})

	gang := func(editOther func(*event.Node)) func(*scenario) {
		return func(s *scenario) { p := s.train(); s.editNode("b1", editOther); s.askAndClaim(); s.evict(p) }
	}
	test(audit.Together,
		workloadCase{"the gang's other node is wanted too", "before node b1", maintenanceAnd(byApp), gang(annotate)},
		workloadCase{"it is not", "", maintenanceAnd(byApp), gang(removeAnnotation)})
}

func TestUncordonOfAnAbandonedHoldBreaksTwoPromises(t *testing.T) {
	s := scenarioWithRules(event.BudgetRules, event.BudgetRules)
	s.editSpec(maintenance)
	s.holdByAnnotation()
	s.abandonHold()
	s.release("a1")
	details := map[audit.Promise]string{}
	for _, f := range s.auditor.Report().Findings {
		details[f.Promise] = f.Detail
	}
	assert.Equal(t, map[audit.Promise]string{
		audit.Held:         "the node was uncordoned while the annotation rollbook.dev/hold held it",
		audit.HealthyFirst: "a node that a deleted rollout had left held was uncordoned",
	}, details)
}
