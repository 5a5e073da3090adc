package audit_test

import (
	"testing"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var lbOff = &event.WhileClaimed{Labels: event.Labels{{Key: "lb", Value: "off"}}, Annotations: event.Labels{{Key: "note", Value: "busy"}}}

func withWhileClaimed(spec *event.Spec) { spec.WhileClaimed = lbOff }

// setLB gives a1 the label lb in its next fact. An empty value removes the label.
func (s *scenario) setLB(value string) {
	n := s.nodes["a1"]
	if n.Labels = nil; value != "" {
		n.Labels = event.Labels{{Key: "lb", Value: value}}
	}
	s.nodes["a1"] = n
}

func (s *scenario) someoneSetsLB(value string) {
	s.setLB(value)
	s.emit(new(s.nodes["a1"]))
}

// claimWith claims a1 by a patch that sets these labels and annotations, and leaves the label lb with this value.
func (s *scenario) claimWith(set *event.WhileClaimed, value string) {
	marks := claim("a1", event.Holder{State: event.StateClaimed, Rules: s.claimRules, WhileClaimed: lbOff})
	marks.WhileClaimed = set
	s.setLB(value)
	s.patch("a1", marks)
}

func TestWhileClaimedComesAndGoesWithTheClaim(t *testing.T) {
	// goes claims a node whose label is from, lets something happen, and releases it with the label to.
	goes := func(from string, meanwhile func(*scenario), to string) func(*scenario) {
		return func(s *scenario) {
			s.someoneSetsLB(from)
			s.claimWith(lbOff, "off")
			meanwhile(s)
			s.setLB(to)
			s.release("a1")
		}
	}
	nothing, edits := func(*scenario) {}, func(s *scenario) { s.someoneSetsLB("theirs") }
	testHookCases(t, audit.Undone, []workloadCase{
		{"a new label goes", "", withWhileClaimed, goes("", nothing, "")},
		{"a new label stays", `was not put back: it is "off", and should be absent`, withWhileClaimed, goes("", nothing, "off")},
		{"the old value returns", "", withWhileClaimed, goes("on", nothing, "on")},
		{"the old value was the same", "", withWhileClaimed, goes("off", nothing, "off")},
		{"the old value is lost", `it is absent, and should be "on"`, withWhileClaimed, goes("on", nothing, "")},
		{"someone's edit is kept", "", withWhileClaimed, goes("on", edits, "theirs")},
		{"someone's edit is undone", `it is "on", and should be "theirs"`, withWhileClaimed, goes("on", edits, "on")},
		{"the old value is from a lost journal", "", withWhileClaimed, goes("on", (*scenario).beginAtLostJournal, "on")},
		{"the label is not set", "the label lb of whileClaimed was not set", withWhileClaimed, func(s *scenario) { s.claimWith(lbOff, "") }},
		{"the patch lacks an annotation", "without the annotation note", withWhileClaimed, func(s *scenario) { s.claimWith(&event.WhileClaimed{Labels: lbOff.Labels}, "off") }},
		{"the claim lacks it", "another whileClaimed than the rollout's", withWhileClaimed, func(s *scenario) { s.claimNode("a1") }},
		{"the release keeps it", "the label lb of whileClaimed was left on the node", withWhileClaimed, func(s *scenario) {
			s.claimWith(lbOff, "off")
			s.beginAtSnapshot()
			s.patch("a1", event.Marks{WhileClaimed: lbOff})
		}},
	})
}

func TestWhatWhileClaimedSendsAwayIsNotWaitedFor(t *testing.T) {
	// releases a node that lacks something, beside a DaemonSet that needs each of these labels to be "on".
	releases := func(list *event.Baseline, keys ...string) func(*scenario) {
		return func(s *scenario) {
			var needs event.Term
			for _, key := range keys {
				needs.Labels.Requirements = append(needs.Labels.Requirements, event.Requirement{Key: key, Operator: event.In, Values: []string{"on"}})
			}
			s.emit(&event.DaemonSet{
				Ref: ref("shop", "check"), Placement: event.Placement{Terms: []event.Term{needs}}, Template: event.Template{Labels: event.Labels{{Key: "app", Value: "check"}}},
			})
			s.claimWith(lbOff, "off")
			changed := claim("a1", event.Holder{State: event.StateChanged, Rules: s.claimRules, WhileClaimed: lbOff, Baseline: list})
			changed.WhileClaimed = lbOff
			s.patch("a1", changed)
			s.setLB("")
			s.release("a1")
		}
	}
	validated := func(spec *event.Spec) {
		spec.WhileClaimed, spec.Validation = lbOff, &event.PodSet{Namespace: "shop", Selector: appIs("check")}
	}
	devices := &event.Baseline{Devices: gpus(8)}
	testCasesUnder(t, event.HookRules, audit.HealthyFirst, false, []workloadCase{
		{"devices", "", withWhileClaimed, releases(devices, "lb")},
		{"devices, with no DaemonSet sent away", "it had 0 of the 8", withWhileClaimed, releases(devices, "other")},
		{"devices, with a DaemonSet that never ran there", "it had 0 of the 8", withWhileClaimed, releases(devices, "lb", "other")},
		{"validation pods", "", validated, releases(nil, "lb")},
		{"validation pods that another label keeps away", "it had no validation pod", validated, releases(nil, "other")},
	})
}
