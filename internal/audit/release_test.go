package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func TestAReplacedPodThatHasEndedMustAlsoBeGone(t *testing.T) {
	testRules(t, audit.HealthyFirst, byClaim, []ruleCase{
		{"pod gpu/old was to be replaced, and had ended but was still there", func(s *scenario, broken bool) uint64 {
			s.rollDriver()
			s.claimNode("a1")
			old := event.Pod{Ref: ref("gpu", "old"), Node: "a1", Finished: true, Terminating: true}
			s.emit(&old)
			s.writeClaim("a1", event.Holder{State: event.StateChanged, Replacing: []event.Replacement{{Pod: old.UID}}})
			if !broken {
				s.emit(gone(old))
			}
			return s.release("a1")
		}},
	})
}

func TestAPodIsCurrentByItsTemplateOrItsGeneration(t *testing.T) {
	rewritten := event.Revision{Template: event.Template{Digest: "v2 as it was written before"}, Images: driver.Images, Created: driver.Created}
	adopted, otherImage := rewritten, rewritten
	adopted.Created--
	otherImage.Images = []string{"driver:1"}
	for name, c := range map[string]struct {
		rules      event.Rules
		revision   event.Revision
		generation string
		current    bool
	}{
		"an earlier revision of the template":  {event.KubeletRules, event.Revision{Template: driver.Template}, "1", true},
		"the generation":                       {event.KubeletRules, rewritten, "2", true},
		"neither":                              {event.KubeletRules, rewritten, "1", false},
		"the generation of another DaemonSet":  {event.KubeletRules, adopted, "2", false},
		"the generation, with another image":   {event.KubeletRules, otherImage, "2", false},
		"the generation, in the first release": {0, rewritten, "2", false},
	} {
		s := scenarioWithRules(c.rules, c.rules)
		s.rollDriver()
		c.revision.Ref, c.revision.DaemonSet, c.revision.Hash = ref("gpu", "driver-a"), driver.UID, "a"
		pod := driverPod("a1")
		pod.Revision, pod.Labels = "a", event.Labels{{Key: "pod-template-generation", Value: c.generation}}
		s.emit(&c.revision, &event.Revision{Ref: ref("gpu", "driver-b"), DaemonSet: driver.UID, Hash: "b", Number: 2, Template: driver.Template}, &pod)
		s.claimNode("a1")
		s.writeClaim("a1", event.Holder{State: event.StateChanged, Replacing: []event.Replacement{{Pod: "old"}}})
		s.release("a1")

		if findings := s.auditor.Report().Findings; c.current {
			assert.Empty(t, findings, name)
		} else if assert.Len(t, findings, 1, name) {
			assert.Contains(t, findings[0].Detail, "pod gpu/driver-a1 was not of the DaemonSet's template", name)
		}
	}
}
